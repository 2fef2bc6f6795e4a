"""Splits scores among features. Evidence is in bits: each one doubles the odds."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.inspect.explain import naming
from tinybayes.inspect.explain.patterns import Patterns
from tinybayes.inspect.explain.tables import Table
from tinybayes.model import Model, Predictions, bag, taught
from tinybayes.signal.plan import Layout
from tinybayes.train import plain
from ubayes.format import LIVE


@dataclass(frozen=True)
class Share:
    name: str
    value: str
    bits: float


@dataclass(frozen=True)
class Decision:
    best: int
    # None if no other class has rows.
    rival: int | None
    confidence: int
    unknown: bool
    # Evidence for `best` against `rival`, strongest first. It adds up to their log odds.
    shares: list[Share]
    # Why `rival` lost, if it is the likelier.
    overruled: str = ""


class Explainer(ABC):
    """What every family of models shares. `explainer_for` picks the subclass."""

    kind: str  # As --kind names it
    rest_name: str  # For the evidence that is no feature's
    first_tables: int  # How many to print unasked

    def __init__(self, model: Model) -> None:
        self.model = model
        self.features = naming.features(model)
        self.patterns = Patterns.of(model)
        self.live = model.bias >= LIVE
        self.bits_per_unit = model.nats_per_unit / math.log(2)
        values = model.values * self.bits_per_unit
        # Only differences between classes matter.
        self.values = values - values[:, self.live].sum(axis=1, keepdims=True) / max(
            1, self.live.sum()
        )
        # For each table, by feature, what that feature adds to each cell, as cells by classes.
        self.parts = [
            self.split(t, self.values[start:end])
            for t, (start, end) in enumerate(pairwise(model.starts))
        ]

    @abstractmethod
    def split(self, t: int, values: np.ndarray) -> dict[int, np.ndarray]:
        """Share out the values of table `t` among the features that it reads."""

    @abstractmethod
    def tables(self, rows: Dataset | None = None) -> Iterator[Table]:
        """Every table. `rows` supply the words and the counts that the model does not keep."""

    def feature_tables(self, rows: Dataset | None) -> dict[int, Table]:
        """The tables that are about one feature alone, by that feature."""
        return {}

    def decision(
        self, predictions: Predictions, rows: Dataset, i: int, rival: int | None = None
    ) -> Decision:
        """Why row `i` got its class rather than `rival`, by default the likeliest other."""
        model, scores, best = self.model, predictions.scores[i], int(predictions.best[i])
        facts = int(predictions.confidence[i]), bool(predictions.unknown[i])
        rivals = [int(k) for k in np.argsort(-scores, kind="stable") if k != best and self.live[k]]
        if not rivals:
            return Decision(best, None, *facts, [])
        rival = rivals[0] if rival is None else rival
        totals: dict[int, float] = {}
        cells = model.cells(predictions.encoded.codes[:, [i]]).ravel() - model.starts[:-1]
        for parts, cell in zip(self.parts, cells.astype(int), strict=True):
            for column, part in parts.items():
                totals[column] = totals.get(column, 0) + part[cell, best] - part[cell, rival]
        if self.patterns:
            totals = self.patterns.evidence(totals, rows.values[i])
        shares = [
            Share(
                self.features[j].name, naming.value_name(self.features[j], rows.values[i, j]), bits
            )
            for j, bits in totals.items()
        ]
        for name, cell, amount in bag.terms(model, rows, i) if model.section("BAGS") else ():
            bits = amount * (self.values[cell, best] - self.values[cell, rival])
            shares.append(Share(name, f"×{naming.number(amount)}", bits))
        rest = (scores[best] - scores[rival]) * self.bits_per_unit - sum(s.bits for s in shares)
        claims = model.section("TAUG")
        near = claims and taught.measured(claims)[[best, rival]].any()
        shares.append(Share("(nearness to the lessons)" if near else self.rest_name, "", rest))
        shares.sort(key=lambda share: -abs(share.bits))
        overruled = self.overruling(rival) if scores[rival] > scores[best] else ""
        return Decision(best, rival, *facts, shares, overruled)

    def overruling(self, k: int) -> str:
        """What can keep class `k` from being the answer when it is the likeliest."""
        least = self.model.thresholds
        causes = [f"it must reach its threshold of {t / 10:g}%" for t in least[k : k + 1] if t]
        if self.model.section("WNDW"):
            causes += ["recent windows have a vote"] * (Layout.of(self.model.device).smooth > 1)
        return " and ".join(causes)

    def usage(self, rows: Dataset | None) -> np.ndarray:
        """How often each cell is used: by the model's counts, else by `rows`, else evenly."""
        model = self.model
        if model.section("CNTS"):
            counts, class_rows = plain.read_counts(model)
            return counts.sum(axis=1) / (class_rows.sum() or 1)
        usage = np.ones(len(self.values))
        for text in bag.texts(model):
            usage[text.first : text.first + text.cells] = 1 / text.cells
        if rows is not None and self.parts:
            cells = model.cells(model.predict(rows).encoded.codes).ravel()
            usage[: model.starts[-1]] = np.bincount(cells, minlength=model.starts[-1])
        return usage

    def importance(self, rows: Dataset | None = None) -> list[tuple[int, float]]:
        """Features by index, with their shares of how far rows move the scores, largest first."""
        model, usage = self.model, self.usage(rows)
        totals: Counter[int] = Counter()
        for start, end, parts in zip(model.starts, model.starts[1:], self.parts, strict=False):
            weights = usage[start:end] / (usage[start:end].sum() or 1)
            for column, part in parts.items():
                totals[column] += weights @ self.spread(part - weights @ part)
        if model.section("BAGS"):
            moved = usage * self.spread(self.values)
            for cell, spec in enumerate(model.inputs[len(self.parts) :], model.device.bag.first):
                totals[spec.column] += moved[cell]
            for text in bag.texts(model):
                totals[text.column] += moved[text.first : text.first + text.cells].sum()
        if self.patterns:
            totals = Counter(self.patterns.importance(dict(totals)))
        whole = totals.total() or 1
        return [(column, float(total / whole)) for column, total in totals.most_common()]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """For each cell, how far its values part the classes."""
        return np.sqrt((values[:, self.live] ** 2).sum(axis=1))
