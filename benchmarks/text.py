"""Spam filtering, its defence against padding, and learning from unlabelled rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import markdown, read_split
from tests.beds import PICO_FIRMWARE, run_on_pico
from tinybayes import learn as learning
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.model import Model
from tinybayes.settings import Settings
from tinybayes.train.trainer import train
from tinybayes_board.flash.bundle import bundle

PADDINGS = (10, 30, 100)
LABELLED_SHARE = 0.02
DRAWS = 3
TIMED_TEXTS = 20
FILTERS = {
    "default": Settings(),
    "--threshold spam=0.95": Settings(thresholds={"spam": 0.95}),
    "--telling 10": Settings(telling=10),
    "--telling 5": Settings(telling=5),
    "--kind multinomial": Settings(kind="multinomial"),
    "--kind multinomial --telling 3": Settings(kind="multinomial", telling=3),
    "--kind bernoulli": Settings(kind="bernoulli"),
}
UNLABELLED_TRIALS = (
    ("text/sms", "multinomial"),
    ("tables/penbased", "gaussian"),
    ("tables/penbased", "binned"),
    ("tables/wdbc", "gaussian"),
)


def trained(rows: Dataset, settings: Settings) -> Model:
    return train(rows, settings, validate=False).model


def accuracy(model: Model, test: Dataset) -> float:
    return float(np.mean(model.predict(test).best == test.labels))


def padded(spam: Dataset, words: list[str], count: int) -> Dataset:
    """Each message, followed by words drawn from good messages."""
    random = np.random.default_rng(count)
    texts = [
        " ".join([text, *(words[i] for i in random.integers(len(words), size=count))])
        for text in spam.texts[0]
    ]
    return replace(spam, texts={0: np.array(texts, object)})


def spam_filters(training: Dataset, test: Dataset) -> None:
    k = training.classes.index("spam")
    good, spam = test.take(test.labels != k), test.take(test.labels == k)
    words = " ".join(training.texts[0][training.labels != k]).split()
    attacks = [spam, *(padded(spam, words, count) for count in PADDINGS)]
    rows = []
    for name, settings in FILTERS.items():
        model = trained(training, settings)
        flagged = np.count_nonzero(model.predict(good).best == k)
        caught = [f"{accuracy(model, attack):.1%}" for attack in attacks]
        rows.append([name, model.model_bytes, f"{accuracy(model, test):.2%}", flagged, *caught])
    header = ["sms", "Bytes", "Accuracy", f"Good flagged, of {len(good):,}", "Spam caught"]
    markdown([*header, *(f"With {count} words of padding" for count in PADDINGS)], rows)


def few_labels(training: Dataset, test: Dataset, kind: str, seed: int) -> list[float]:
    """Accuracy when the other rows are ignored, used by EM, and self-trained on."""
    random = np.random.default_rng(seed)
    labels = np.full(len(training), UNLABELLED)
    for k in range(len(training.classes)):
        own = np.flatnonzero(training.labels == k)
        labels[random.choice(own, max(1, round(LABELLED_SHARE * len(own))), replace=False)] = k
    rows = replace(training, labels=labels)
    ignoring = trained(rows, Settings(kind=kind))
    by_em = trained(rows, Settings(kind=kind, em=True))
    self_trained = learning.learn(ignoring, rows.take(labels == UNLABELLED))
    return [accuracy(model, test) for model in (ignoring, by_em, self_trained)]


def on_pico(training: Dataset, test: Dataset) -> None:
    source = (Path(__file__).parent / "on_board" / "texts.py").read_text("utf-8")
    rows = []
    for budget in (1024, 4096):
        files = bundle(trained(training, Settings(budget=budget)).data, "armv6m")
        lessons = [(test.texts[0][i], test.classes[test.labels[i]]) for i in range(TIMED_TEXTS)]
        output = run_on_pico(files, f"{source}\nmeasure({lessons!r})")
        rows.append([budget, *(f"{int(word):,}" for word in output.split())])
    header = ["sms on the emulated Pico, budget", "`predict`, mean µs", "`learn`, mean µs"]
    markdown([*header, "Longest", "Bytes allocated", "Save, ms", "Heap with code"], rows)


def main(data: Path) -> None:
    messages = read_split(data / "text/sms")
    spam_filters(*messages)
    if PICO_FIRMWARE:
        on_pico(*messages)
    rows = []
    for name, kind in UNLABELLED_TRIALS:
        training, test = read_split(data / name)
        means = np.mean([few_labels(training, test, kind, seed) for seed in range(DRAWS)], axis=0)
        ceiling = accuracy(trained(training, Settings(kind=kind)), test)
        rows.append([name, kind, *(f"{value:.1%}" for value in (*means, ceiling))])
    header = [f"{LABELLED_SHARE:.0%} of labels", "Kind", "Rest ignored", "EM", "Self-training"]
    markdown([*header, "All labels"], rows)
