"""Predicting, loading and footprint on the emulated Pico, against emlearn in the same firmware."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import emlearn
import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import markdown, read_split
from tests.beds import run_on_pico
from tinybayes.dataset import Column, Dataset
from tinybayes.model import Model
from tinybayes.settings import Settings
from tinybayes.train.trainer import train
from tinybayes_board.compiler import compile_source
from tinybayes_board.flash.bundle import bundle

TIMED_ROWS = 20
REAL = ("penbased", "satimage", "segment", "phoneme")
SYNTHETIC = ((4, 2), (16, 26), (90, 10))  # features, classes
Figures = dict[str, float]

np.seterr(all="warn", under="ignore")  # NumPy's defaults, which importing emlearn changes.


@dataclass
class Shape:
    name: str
    training: Dataset
    test: Dataset

    def converted(self, convert) -> "Shape":
        parts = (
            replace(d, values=convert(d.values).astype("f4")) for d in (self.training, self.test)
        )
        return Shape(self.name, *parts)

    def as_shorts(self) -> "Shape":
        """As a sensor's raw counts, which are all that emlearn takes."""
        values = self.training.values
        whole = (values == np.round(values)).all()
        scale = 1 if whole else 10000 / np.maximum(np.abs(values).max(axis=0), 1e-9)
        return self.converted(lambda v: np.clip(np.round(v * scale), -32768, 32767))

    def as_floats(self) -> "Shape":
        whole = (self.training.values == np.round(self.training.values)).all()
        return self.converted(lambda v: v / 100) if whole else self

    def rows(self, whole: bool) -> str:
        values = self.test.values[:TIMED_ROWS]
        return json.dumps((values.astype(int) if whole else values).tolist())


def synthetic(features: int, classes: int) -> Shape:
    values, labels = make_classification(
        6000,
        features,
        n_informative=min(features, 12),
        n_redundant=0,
        n_classes=classes,
        class_sep=2,
        random_state=0,
    )
    columns = tuple(Column(f"x{j}") for j in range(features))
    rows = Dataset(columns, values.astype("f4"), labels, tuple(str(k) for k in range(classes)))
    return Shape("synthetic", rows.take(slice(4000)), rows.take(slice(4000, None)))


def on_pico(files: dict, call: str) -> Figures:
    source = (Path(__file__).parent / "on_board" / "predicting.py").read_text()
    files = {**files, "predicting.mpy": compile_source(source, "predicting", None)}
    output = run_on_pico(files, f"import predicting\npredicting.{call}")
    return {w[0]: float(w[1]) for w in map(str.split, output.splitlines()) if len(w) == 2}


def default_model(shape: Shape, **settings) -> Model:
    return train(shape.training, Settings(**settings), validate=False).model


def ours(model: Model, shape: Shape, whole: bool, files: dict | None = None) -> Figures:
    """`files` are the runtime's, if the model is to be copied on alone."""
    files = {**files, "model.bayes": model.data} if files else bundle(model.data, "armv6m")
    return on_pico({**files, "rows.json": shape.rows(whole)}, f"ours({whole})")


def peers(shape: Shape) -> Figures:
    values, labels = shape.training.values, shape.training.labels
    forest = RandomForestClassifier(10, max_depth=10, random_state=0).fit(values, labels)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forest.csv")
        emlearn.convert(forest, method="loadable").save(name="forest", format="csv", file=str(path))
        text = path.read_text()
    nodes, leaves = (sum(line[0] == tag for line in text.splitlines()) for tag in "nl")
    files = {"forest.csv": text, "rows.json": shape.rows(True)}
    call = f"forest({nodes}, {leaves}, {len(forest.classes_)})"
    accuracy = 100 * forest.score(shape.test.values, shape.test.labels)
    return {**on_pico(files, call), "accuracy": accuracy}


def against(time: float, peer: float) -> str:
    return f"{time:,.0f} ({peer / time:.1f}×)"


def main(data: Path) -> None:
    shapes = [Shape(name, *read_split(data / "tables" / name)) for name in REAL]
    shapes += [synthetic(*size) for size in SYNTHETIC]
    speed, footprint, others = [], [], []
    for shape in shapes:
        size = f"{shape.name}, {len(shape.test.columns)} × {len(shape.test.classes)}"
        shorts, floats = shape.as_shorts(), shape.as_floats()
        model, peer = default_model(shorts), peers(shorts)
        whole, alone = ours(model, shorts, True), ours(model, shorts, True, bundle(None, "armv6m"))
        real = ours(default_model(floats), floats, False)
        accuracy = 100 * np.mean(model.predict(shorts.test).best == shorts.test.labels)
        bare = peer["bare"]
        speed.append([
            size, f"{accuracy:.1f} / {peer['accuracy']:.1f}", f"{bare:.0f} / {peer['argmax']:.0f}",
            against(whole["array"], bare), against(real["array"], bare),
            f"{whole['list']:.0f} / {real['list']:.0f}", f"{whole['confidence']:.0f}",
            f"{alone['array']:.0f}",
        ])  # fmt: skip
        footprint.append([
            size, f"{model.model_bytes:,}",
            *(f"{each['ours_heap']:,.0f}" for each in (whole, alone)),
            f"{peer['forest_heap']:,.0f}",
            *(f"{each['ours_load_ms']:.0f}" for each in (whole, alone)),
            f"{peer['forest_load_ms']:,.0f}",
        ])  # fmt: skip
        if shape is shapes[0]:
            for kind in ("gaussian", "binned", "bernoulli", "multinomial"):
                figures = ours(default_model(shorts, kind=kind), shorts, True)
                others.append([f"`--kind {kind}`", against(figures["array"], bare)])
            portable = ours(model, shorts, True, bundle(None, None))
            others.append(["the default, on the portable path", f"{portable['array']:,.0f}"])
    markdown(
        [
            "Columns × classes", "Accuracy, ours / forest", "emlearn, bare / with argmax",
            "`array('h')`", "`array('f')`", "List of ints / floats", "With `confidence()`",
            "No kernel",
        ],
        speed,
    )  # fmt: skip
    markdown(
        [
            "Columns × classes", "`model_bytes`", "Heap", "No kernel", "emlearn",
            "Import and load, ms", "No kernel", "emlearn",
        ],
        footprint,
    )  # fmt: skip
    markdown([f"Other models of {shapes[0].name}", "`array('h')`, µs"], others)
