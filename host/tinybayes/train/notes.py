"""What a user should be told about the rows that a model was trained on."""

import numpy as np

from tinybayes.dataset import Dataset
from tinybayes.metrics import precision_recall
from tinybayes.settings import Settings
from tinybayes.train.sampling import class_counts
from tinybayes.wording import some

# A class is rare if the commonest has this many times its rows.
RARE_RATIO = 15
MOST_NAMED = 5


def unlabelled_rows(dataset: Dataset, settings: Settings, used: bool) -> list[str]:
    count = len(dataset) - int(class_counts(dataset).sum())
    rows = f"{count:,} rows with no label were" if count > 1 else "1 row with no label was"
    if not count:
        return []
    if not settings.em:
        return [f"{rows} left out; --em uses such rows"]
    if not used:
        return [f"{rows} left out: for --em to use them, name a --kind such as gaussian"]
    return [f"{rows} used by EM"]


def rare_classes(dataset: Dataset, settings: Settings, matrix: np.ndarray | None) -> list[str]:
    """Name the classes that accuracy alone would hide. `matrix` is the held-out confusion."""
    counts = class_counts(dataset)
    rare = [k for k in counts.argsort(kind="stable") if 0 < counts[k] * RARE_RATIO <= counts.max()]
    if not rare or settings.priors != "learned":
        return []
    recall = np.full(len(counts), np.nan) if matrix is None else precision_recall(matrix)[1]
    named = [
        f"{dataset.classes[k]!r} ({100 * counts[k] / counts.sum():.2g}% of the rows"
        + (")" if np.isnan(recall[k]) else f", {recall[k]:.0%} of them recognized)")
        for k in rare
    ]
    shown = some(named, MOST_NAMED)
    return [f"too rare to show in the accuracy: {shown}; --priors uniform balances the classes"]
