"""The Python API against scikit-learn and River, on one thread, in processor time."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import river.naive_bayes
import sklearn.naive_bayes
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

import tinybayes
from benchmarks.common import markdown

KINDS = ("GaussianNB", "CategoricalNB", "BernoulliNB", "MultinomialNB", "ComplementNB")
SIZES = (100, 10_000, 300_000)
# Rows, columns, classes and type.
SHAPES = (
    (200_000, 3, 2, "f8"),
    (100_000, 16, 10, "f4"),
    (50_000, 64, 10, "i8"),
    (20_000, 100, 2, "f8"),
    (20_000, 100, 200, "f8"),
    (2000, 2000, 2, "f8"),
    (2000, 2000, 10, "f4"),
    (2000, 2000, 50, "f8"),
)


def seconds(work: Callable[[], Any]) -> float:
    """The best of three timings, or the only one if it is long."""
    timings: list[float] = []
    while len(timings) < 3 and sum(timings) < 1:
        calls, start = 0, time.process_time()
        while (spent := time.process_time() - start) < 0.02 or not calls:
            work()
            calls += 1
        timings.append(spent / calls)
    return min(timings)


def duration(value: float) -> str:
    scale, unit = (1e6, "µs") if value < 999e-6 else (1e3, "ms") if value < 0.999 else (1, "s")
    return f"{value * scale:.3g} {unit}"


def versus(ours: Callable[[], Any], theirs: Callable[[], Any], rows: int = 1) -> str:
    mine, peer = seconds(ours) / rows, seconds(theirs) / rows
    return f"{duration(mine)} (**{peer / mine:.1f}×**)"


def table(title: str, header: str, rows: Iterator[list[str]]) -> None:
    print(f"{title}:\n")
    markdown(header.split(" | "), rows)


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.read_csv(path)
    return frame.drop(columns="label").to_numpy(np.float64), pd.factorize(frame.label)[0]


def resampled(X: Any, y: np.ndarray, rows: int) -> tuple[Any, np.ndarray]:
    chosen = np.random.default_rng(0).integers(len(y), size=rows)
    return X[chosen], y[chosen]


def suited(kind: str, X: np.ndarray) -> np.ndarray:
    """Sensor readings in the form that a kind expects."""
    if kind == "CategoricalNB":
        return (X // 13).astype(np.int64)
    return (X > 50).astype(np.float64) if kind == "BernoulliNB" else X


def batch_row(kind: str, X: Any, y: np.ndarray) -> list[str]:
    both = [getattr(home, kind)().fit(X, y) for home in (tinybayes, sklearn.naive_bayes)]
    return [
        kind,
        f"{len(y):,}",
        versus(*(partial(model.fit, X, y) for model in both)),
        versus(*(partial(model.partial_fit, X, y) for model in both)),
        versus(*(partial(model.predict, X) for model in both)),
        versus(*(partial(model.predict_proba, X) for model in both)),
    ]


def gaussian_row(rows: int, width: int, classes: int, dtype: str) -> list[str]:
    random = np.random.default_rng(0)
    X, y = random.normal(0, 9, (rows, width)).astype(dtype), random.integers(classes, size=rows)
    fits = (partial(home.GaussianNB().fit, X, y) for home in (tinybayes, sklearn.naive_bayes))
    return [f"{rows:,} × {width:,}, {X.dtype}", str(classes), versus(*fits)]


def saved_row(name: str, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> list[str]:
    """How often a saved GaussianNB agrees with its float self on new rows, and its size."""
    cells = [name]
    theirs = sklearn.naive_bayes.GaussianNB().fit(X, y)
    for estimator in (tinybayes.GaussianNB().fit(X, y), tinybayes.from_sklearn(theirs)):
        with warnings.catch_warnings(action="ignore"):  # A converted model has no unknown flag.
            saved = tinybayes.Classifier.from_model(estimator.to_model())
        agreement = np.mean(saved.predict(new) == estimator.predict(new))
        cells.append(f"{agreement:.1%} in {saved.model_bytes_ / 1024:.0f} kB")
    return cells


def saved_rows(data: Path) -> Iterator[list[str]]:
    for folder in sorted((data / "tables").iterdir()):
        new = read_table(folder / "test.csv")[0]
        yield saved_row(folder.name, *read_table(folder / "train.csv"), new)
    X, y = load_digits(return_X_y=True)
    yield saved_row("digits", X[::2], y[::2], X[1::2])


def product_row(name: str, X: Any, y: np.ndarray) -> list[str]:
    """Multinomial prediction is one matrix product, which neither library can avoid."""
    ours, theirs = (home.MultinomialNB().fit(X, y) for home in (tinybayes, sklearn.naive_bayes))
    slopes = theirs.feature_log_prob_.T
    work = (lambda: X @ slopes, lambda: ours.predict(X), lambda: theirs.predict(X))
    return [name, *(duration(seconds(each)) for each in work)]


def learn_all(make: Callable[[], Any], stream: list[tuple[Any, Any]]) -> Any:
    model = make()
    for x, y in stream:
        model.learn_one(x, y)
    getattr(model, "class_count_", None)  # Counts the rows that tinybayes still has queued.
    return model


def predict_all(model: Any, stream: list[tuple[Any, Any]]) -> None:
    for x, _ in stream:
        model.predict_one(x)


def alternate(model: Any, stream: list[tuple[Any, Any]]) -> None:
    for x, y in stream:
        model.predict_one(x)
        model.learn_one(x, y)


def stream_row(kind: str, name: str, stream: list[tuple[Any, Any]], few: int) -> list[str]:
    makers = [getattr(home, kind) for home in (tinybayes, river.naive_bayes)]
    both = [learn_all(make, stream) for make in makers]
    return [
        kind,
        name,
        versus(*(partial(learn_all, make, stream) for make in makers), len(stream)),
        versus(*(partial(predict_all, model, stream[:few]) for model in both), few),
        versus(*(partial(alternate, model, stream[:few]) for model in both), few),
    ]


def streams(X: np.ndarray, y: np.ndarray, messages: pd.DataFrame) -> Iterator[list[str]]:
    words = CountVectorizer().build_analyzer()
    bags = [
        ({word: words(text).count(word) for word in words(text)}, label)
        for text, label in messages.itertuples(index=False)
    ]
    for kind in KINDS:
        if kind == "CategoricalNB":
            continue  # River has none.
        for width, classes in ((4, 3), (16, 10)):
            rows = suited(kind, X[:, :width])
            dicts = pd.DataFrame(rows).add_prefix("x").to_dict("records")
            stream = list(zip(dicts, (y % classes).tolist(), strict=True))
            yield stream_row(kind, f"{width} columns, {classes} classes", stream, 100)
        if kind != "GaussianNB":
            yield stream_row(kind, "words", bags, 20)


def default_model(folder: Path) -> list[str]:
    X, y = read_table(folder / "train.csv")
    ours, forest = tinybayes.Classifier(), RandomForestClassifier(100, random_state=0)
    cells = [folder.name, versus(partial(ours.fit, X, y), partial(forest.fit, X, y))]
    test = read_table(folder / "test.csv")
    cells.append(versus(partial(ours.predict_one, X[0].tolist()), partial(forest.predict, X[:1])))
    for rows in SIZES:
        unseen = resampled(*test, rows)[0]
        cells.append(versus(partial(ours.predict, unseen), partial(forest.predict, unseen)))
    return cells


@threadpool_limits.wrap(limits=1)
def main(data: Path) -> None:
    X, y = read_table(data / "tables/penbased/train.csv")
    messages = pd.read_csv(data / "text/sms/train.csv")
    words = CountVectorizer().fit_transform(messages.iloc[:, 0]), pd.factorize(messages.label)[0]
    header = "Kind | Rows | fit | partial_fit | predict | predict_proba"
    table(
        "Against scikit-learn: pen digits, 16 columns, 10 classes",
        header,
        (batch_row(kind, *resampled(suited(kind, X), y, n)) for kind in KINDS for n in SIZES),
    )
    table(
        "The Gaussian fit against scikit-learn's, by shape",
        "Rows | Classes | fit",
        (gaussian_row(*shape) for shape in SHAPES),
    )
    table("A saved GaussianNB", "Data | Fitted here | From scikit-learn", saved_rows(data))
    table(
        f"Against scikit-learn: SMS word counts, sparse, {words[0].shape[1]:,} columns, 2 classes",
        header,
        (batch_row(kind, *resampled(*words, n)) for kind in KINDS[2:] for n in SIZES),
    )
    table(
        f"The matrix product inside multinomial `predict`, {SIZES[-1]:,} rows",
        "Data | The product alone | tinybayes | scikit-learn",
        (
            product_row(name, *resampled(*rows, SIZES[-1]))
            for name, rows in (("pen digits", (X, y)), ("SMS word counts", words))
        ),
    )
    table(
        "Against River, per row",
        "Kind | Rows | learn_one | predict_one | both in turn",
        streams(X, y, messages),
    )
    table(
        "The default model against a forest of 100 trees",
        "Data | fit | predict_one | " + " | ".join(f"predict {rows:,}" for rows in SIZES),
        map(default_model, sorted((data / "tables").iterdir())),
    )
