"""This checkout beside the last release, on the emulated Pico.

Both run the models that the release trains, so that only the runtimes differ.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.common import markdown
from benchmarks.streams import COUNTS, HOP, WINDOW
from tests.beds import run_on_pico
from tinybayes_board.compiler import compile_source

RELEASE = "cf84a24"
ROOT = Path(__file__).parent.parent
PACKAGES = ("device", "firmware_tools", "host")
SCRIPT = compile_source((ROOT / "benchmarks/on_board/releases.py").read_text(), "releases", None)
TIMED_ROWS = 20
Files = dict[str, bytes]


def run(tree: Path, *arguments: object) -> None:
    """A command of the tinybayes whose source is in `tree`."""
    path = os.pathsep.join(str(tree / package) for package in PACKAGES)
    command = [sys.executable, "-m", "tinybayes", *map(str, arguments)]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True, capture_output=True)


def built(tree: Path, model: Path) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        run(tree, "build", model, "-o", folder)
        paths = (path for path in Path(folder).rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    del files["main.py"]
    return files


def without_kernel(files: Files) -> Files:
    return {path: content for path, content in files.items() if "kernel" not in path}


def on_pico(files: Files, job: str, rows: pl.DataFrame, label: str) -> dict[str, float]:
    values = rows.drop(label, "recording", "subject", strict=False)
    type_code = "h" if all(kind.is_integer() for kind in values.dtypes) else "f"
    listed = json.dumps([values.rows(), rows[label].cast(pl.String).to_list()])
    files = {**files, "releases.mpy": SCRIPT, "rows.json": listed.encode()}
    call = f"import releases\nreleases.measure(releases.{job}, {type_code!r})"
    return json.loads(run_on_pico(files, call).splitlines()[-1])


def table_figures(files: Files, rows: pl.DataFrame) -> Iterator[tuple[str, float]]:
    for name, version in (("with the kernel", files), ("no kernel", without_kernel(files))):
        predicting = on_pico(version, "predicting", rows, rows.columns[-1])
        learning = on_pico(version, "learning", rows, rows.columns[-1])
        yield f"a row, {name}, µs", predicting["row"]
        yield f"a lesson, {name}, µs", learning["lesson"]
        yield f"heap to predict, {name}, kB", predicting["heap"] / 1000
        yield f"heap to learn, {name}, kB", learning["heap"] / 1000
        yield f"import and load, {name}, ms", predicting["load"]
        yield f"the same with learning, {name}, ms", learning["load"]
        yield f"and the first lesson, {name}, ms", learning["first"]


def stream_figures(files: Files, samples: pl.DataFrame) -> Iterator[tuple[str, float]]:
    floats = samples.with_columns(pl.selectors.numeric().cast(pl.Float64))
    yield f"{HOP} pushes of ints, µs", on_pico(files, "pushing", samples, "label")["hop"]
    yield f"{HOP} pushes of floats, µs", on_pico(files, "pushing", floats, "label")["hop"]
    for name, version in (("with the kernel", files), ("no kernel", without_kernel(files))):
        heap = on_pico(version, "serving", samples, "label")["heap"]
        yield f"heap with learning and the server, {name}, kB", heap / 1000


def compared(release: Path, data: Path) -> Iterator[list[str]]:
    model, counts = release / "model.bayes", release / "counts.csv"
    for name in ("tables/penbased", "streams/gestures", "streams/shoulder"):
        if name.startswith("tables"):
            run(release, "train", data / name / "train.csv", "-o", model)
            figures, rows = table_figures, pl.read_csv(data / name / "test.csv", n_rows=TIMED_ROWS)
        else:
            samples = pl.read_csv(data / name / "train.csv")
            samples = samples.with_columns((pl.selectors.float() * COUNTS).round().cast(int))
            samples.write_csv(counts)
            run(release, "train", counts, "--window", WINDOW, "--hop", HOP, "-o", model)
            figures, rows = stream_figures, samples.head(WINDOW + HOP)
        both = (figures(built(tree, model), rows) for tree in (release, ROOT))
        for (what, then), (_, now) in zip(*both, strict=True):
            yield [f"{Path(name).name}: {what}", f"{then:,.1f}", f"{now:,.1f}", f"{now / then:.2f}"]
        model.unlink()


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE, *PACKAGES], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        markdown(["Emulated Pico", RELEASE, "Now", "Ratio"], compared(Path(release), data))
