"""Why a row is strange: which inputs differ from the nearest kept row, in the user's units."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.inspect.evaluation import scored
from tinybayes.inspect.explain import naming
from tinybayes.inspect.explain.measures import Ignored
from tinybayes.inspect.explain.patterns import Patterns
from tinybayes.inspect.explain.picking import noun, picked
from tinybayes.model import Model, Predictions
from tinybayes.terminal import columns, printable
from tinybayes.wording import counted
from ubayes.format import CATEGORY
from ubayes.kept import UNKNOWN

STRANGEST_ROWS = 3
MOST_INPUTS = 6
BAR_WIDTH = 20


@dataclass(frozen=True)
class Difference:
    name: str
    value: str
    usual: str
    share: float  # Of the weighted gaps


@dataclass(frozen=True)
class Finding:
    number: int  # Of the row, from 1
    best: int
    anomaly: int
    differences: list[Difference]  # Largest first


class Comparer:
    def __init__(self, model: Model) -> None:
        self.model, self.kept = model, model.kept
        self.features = naming.features(model)
        self.patterns = Patterns.of(model)
        self.shown = {j for j, each in enumerate(self.features) if not isinstance(each, Ignored)}

    def value_name(self, column: int, value: float) -> str:
        return naming.value_name(self.features[column], value)

    def code_name(self, j: int, code: int) -> str:
        """The value in the middle of one of input j's codes."""
        spec = self.model.inputs[j]
        if code > spec.top:
            return "missing"
        if spec.reach == CATEGORY:
            return self.value_name(spec.column, code)
        if spec.edges:
            return naming.bin_name(self.features[spec.column], spec, code, code)
        step = 2.0**spec.exponent
        whole = self.model.meta.get("integral") and step <= 1
        return self.value_name(spec.column, (spec.low + code + 0.5 * (not whole)) * step)

    def finding(self, predictions: Predictions, rows: Dataset, i: int, number: int) -> Finding:
        best, point = int(predictions.best[i]), predictions.points[i]
        kept, metric = self.kept.scored[best], self.kept.metric
        differences = []
        if len(kept):
            nearest = kept[metric.between(point, kept).argmin()]
            differences = self.differences(point, nearest, rows.values[i])
        return Finding(number, best, int(predictions.anomaly[i]), differences)

    def differences(
        self, point: np.ndarray, nearest: np.ndarray, row: np.ndarray
    ) -> list[Difference]:
        costs: Counter[int] = Counter()
        usual, above = {}, np.zeros(len(self.features), bool)
        for j, cost in enumerate(self.kept.metric.costs(point, nearest)[:-1].tolist()):
            column = self.model.inputs[j].column
            if cost and column in self.shown:
                costs[column] += cost
                usual[column], above[column] = (
                    self.code_name(j, int(nearest[j])),
                    point[j] > nearest[j],
                )
        if self.patterns:
            costs = Counter(self.patterns.strangeness(dict(costs), above, row))
            usual = {
                j: self.value_name(j, mean) for j, mean in self.patterns.usual().items()
            } | usual
        return [
            Difference(
                self.features[j].name, self.value_name(j, row[j]), usual[j], cost / costs.total()
            )
            for j, cost in costs.most_common()
        ]

    def strangest(
        self, so_far: list[Finding], predictions: Predictions, rows: Dataset, done: int, count: int
    ) -> list[Finding]:
        """The strangest of these rows, and of the `done` earlier ones that gave `so_far`."""
        worst = np.argsort(-predictions.anomaly, kind="stable")[:count].tolist()
        found = so_far + [self.finding(predictions, rows, i, done + i + 1) for i in worst]
        return sorted(found, key=lambda finding: -finding.anomaly)[:count]

    def ranges(self, k: int) -> list[list[str]]:
        """Each input's name, and the least and the greatest of its values in class k's rows."""
        rows = self.kept.scored[k]
        result = []
        for j, spec in enumerate(self.model.inputs if len(rows) else ()):
            codes = np.unique(rows[:, j]).tolist()
            if spec.reach == CATEGORY:
                span = ", ".join(self.code_name(j, code) for code in codes[:8])
            else:
                ends = dict.fromkeys(self.code_name(j, code) for code in (codes[0], codes[-1]))
                span = " to ".join(ends)
            if spec.column in self.shown:
                result.append([self.features[spec.column].name, span])
        return result


def difference_lines(finding: Finding, heading: str, most: int | None) -> Iterator[str]:
    shown = finding.differences[:most]
    body = [[d.name, d.value, d.usual, f"{d.share:.0%}"] for d in shown]
    first, *lines = columns([["Input", "Value", heading, "Share"], *body])
    if shown:
        yield f"  {first}"
    for line, difference in zip(lines, shown, strict=True):
        yield f"  {line}  {'#' * round(BAR_WIDTH * difference.share)}".rstrip()
    if rest := len(finding.differences) - len(shown):
        yield f"  ... and {rest:,} more that differ less; --all shows them"


def why_unknown(model: Model, predictions: Predictions, rows: Dataset, i: int) -> Iterator[str]:
    comparer = Comparer(model)
    finding = comparer.finding(predictions, rows, i, i + 1)
    heading = "Usual" if comparer.patterns else f"Nearest {model.classes[finding.best]}"
    yield f"  Its anomaly score is {finding.anomaly}, and {UNKNOWN} or more is unknown."
    yield from difference_lines(
        replace(finding, differences=finding.differences[:3]), heading, None
    )


def text_lines(
    model: Model, batches: Iterable[Dataset] | None, numbers: Sequence[int], everything: bool
) -> Iterator[str]:
    """What `explain` prints for a model with no tables: a detector's strangest rows by default."""
    comparer = Comparer(model)
    if batches is None:
        for k, name in enumerate(model.classes):
            count = len(comparer.kept.scored[k])
            yield f"{printable(name)}: {counted(count, f'kept {model.unit}')}"
            yield from (f"  {line}" for line in columns([["Input", "Range"], *comparer.ranges(k)]))
            yield ""
        return
    if numbers or not model.detects:
        findings = [comparer.finding(*each) for each in picked(model, batches, numbers)]
    else:
        findings, done, flagged = [], 0, 0
        for predictions, rows, _ in (scored(model, batch) for batch in batches):
            findings = comparer.strangest(findings, predictions, rows, done, STRANGEST_ROWS)
            done, flagged = done + len(rows), flagged + int(predictions.unknown.sum())
        if done > STRANGEST_ROWS:
            yield f"{flagged:,} of {done:,} {model.unit}s score {UNKNOWN} or more. The strangest:"
            yield ""
    for finding in findings:
        name, strange = printable(model.classes[finding.best]), finding.anomaly >= UNKNOWN
        if model.detects:
            verdict = "strange" if strange else "normal"
        else:
            verdict = name + ", flagged unknown" * strange
        yield f"{noun(model).capitalize()} {finding.number}: {verdict}, anomaly {finding.anomaly}"
        yield from difference_lines(finding, f"Nearest {name}", None if everything else MOST_INPUTS)
        yield ""
