"""What the page says of an anomaly detector."""

from collections.abc import Iterable, Sequence
from typing import Any

from tinybayes.dataset import Dataset
from tinybayes.inspect.explain.strangeness import Comparer, Finding
from tinybayes.inspect.faults import FaultEvaluation
from tinybayes.inspect.report.timeline import Timeline
from tinybayes.model import Model

MOST_FINDINGS = 8


def facts(model: Model, batches: Iterable[Dataset] | None, normal: Sequence[str]) -> dict[str, Any]:
    comparer = Comparer(model)
    known = {"ranges": comparer.ranges(0), "kept": len(model.kept.scored[0]), "results": None}
    if batches is None:
        return known
    evaluation = FaultEvaluation(model, normal)
    findings: list[Finding] = []
    done = 0
    for batch in batches:
        predictions, rows, _ = evaluation.add(batch)
        findings = comparer.strangest(findings, predictions, rows, done, MOST_FINDINGS)
        done += len(rows)
    scores, labels = evaluation.scores()
    timeline = Timeline.of(scores, evaluation.is_fault(labels))
    return known | {"results": evaluation.results(), "timeline": timeline, "findings": findings}
