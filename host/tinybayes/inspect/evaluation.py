"""Scoring a model on batches of labelled rows, in constant memory."""

from typing import Any, NamedTuple

import numpy as np

from tinybayes import metrics
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.inspect.listening import Listening
from tinybayes.limits import MAX_CLASSES
from tinybayes.model import Model, Predictions

NO_EVENTS = (
    "the model finds no event of its classes in the data, only rest, background or unknown ones"
)


class Scored(NamedTuple):
    predictions: Predictions
    # The rows that the tables scored: for a stream model, a row of features per window.
    rows: Dataset
    # Which of the given rows they stand for: of a window, its last sample.
    places: np.ndarray | slice


def scored(model: Model, rows: Dataset) -> Scored:
    if not model.section("FRAM"):
        return Scored(model.predict(rows), rows, slice(None))
    from tinybayes.signal import windowing

    return Scored(*windowing.predict(model, rows))


def require_taught(model: Model) -> None:
    if model.is_blank:
        raise TinybayesError(
            "the model has learned no rows yet: teach it with `tinybayes learn`, "
            "or fetch what a board has learned with `tinybayes pull`"
        )


def recording_hits(predictions: Predictions, rows: Dataset) -> list[bool]:
    """For each recording, whether most of its windows name its class; of equals, the likelier.

    A recording that has several labels counts once for each.
    """
    known = rows.labels != UNLABELLED
    pairs = np.column_stack([rows.groups, rows.labels])[known]  # type: ignore[list-item]
    recordings, member = np.unique(pairs, axis=0, return_inverse=True)
    votes = np.zeros((len(recordings), len(predictions.model.classes)))
    np.add.at(votes, member, predictions.probabilities[known] / (len(rows) + 1))
    np.add.at(votes, (member, predictions.best[known]), 1)
    return (votes.argmax(axis=1) == recordings[:, 1]).tolist()


class Evaluation:
    """Each batch's classes start with the model's, and extend those of the batch before."""

    def __init__(self, model: Model) -> None:
        require_taught(model)
        self.model = model
        self.classes = model.classes
        self.matrix = np.zeros((2 * MAX_CLASSES, 2 * MAX_CLASSES), np.int64)
        self.bins = np.zeros((3, metrics.CALIBRATION_BINS))
        self.unlabelled = self.unknown = 0
        self.recordings: list[bool] = []  # Whether each one's windows voted for its class
        self.listening = Listening(model) if model.section("EVNT") else None

    def add(self, batch: Dataset) -> Scored:
        self.classes, count = batch.classes, len(batch.classes)
        if count > len(self.matrix):
            raise TinybayesError(
                f"the labels have over {len(self.matrix)} different values; "
                "is --label the right column?"
            )
        if self.listening:
            takes, places = self.listening.add(batch)
            answers = Scored(self.model.predict(takes), takes, places)
        else:
            answers = scored(self.model, batch)
        predictions, rows, _ = answers
        known = rows.labels != UNLABELLED
        truth, best = rows.labels[known], predictions.best[known]
        self.matrix[:count, :count] += metrics.confusion(truth, best, count)
        self.bins += metrics.calibration_bins(predictions.confidence[known] / 100, truth == best)
        self.unlabelled += len(known) - len(truth)
        self.unknown += int(predictions.unknown[known].sum())
        if self.model.section("WNDW"):
            self.recordings += recording_hits(predictions, rows)
        return answers

    def results(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        matrix = self.matrix[: len(self.classes), : len(self.classes)]
        total = int(matrix.sum())
        heard = self.listening.results() if self.listening else {}
        if heard and not total:
            return {"rows": 0, "model_bytes": self.model.model_bytes, **heard}
        if not total:
            raise TinybayesError("no row has a label, so there is nothing to measure")
        precision, recall = (
            [None if np.isnan(share) else share for share in shares.tolist()]
            for shares in metrics.precision_recall(matrix)
        )
        if self.recordings:
            count = len(self.recordings)
            heard = {"recording_accuracy": sum(self.recordings) / count, "recordings": count}
        return {
            "accuracy": int(matrix.trace()) / total,
            "rows": total,
            "model_bytes": self.model.model_bytes,
            "majority_accuracy": int(matrix.sum(axis=1).max()) / total,
            "calibration_error": metrics.calibration_gap(self.bins),
            "unknown": self.unknown / total,
            "unlabelled": self.unlabelled,
            "classes": list(self.classes),
            "precision": precision,
            "recall": recall,
            "confusion": matrix.tolist(),
            **heard,
        }
