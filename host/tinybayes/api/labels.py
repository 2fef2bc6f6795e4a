"""Between Python's labels and the class names, always text, that a model file holds."""

import json
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from tinybayes.data.names import Names
from tinybayes.model import Model
from tinybayes.model.blueprint import assemble
from tinybayes.wording import listed

TRUTHS = {"false": False, "true": True}


def parsed(names: Sequence[str]) -> list[Any]:
    """The labels that a CSV reader would make of these names."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return [int(name) for name in names]
    truths = [TRUTHS.get(name.lower()) for name in names]
    return list(names) if None in truths or len({*truths}) < len(names) else truths


def of_model(model: Model) -> list[Any]:
    """The label of each of a model's classes."""
    return list(model.classes) if model.meta.get("text_labels") else parsed(model.classes)


def recorded(model: Model, labels: Iterable[Any]) -> Model:
    """A newly trained model, noting if its labels are text that would pass for numbers."""
    if of_model(model) == list(labels):
        return model
    meta = json.dumps({**model.meta, "text_labels": True}, sort_keys=True, separators=(",", ":"))
    return Model(assemble({**model.sections, "META": meta.encode()}))


def warn_of_lookalikes(names: Iterable[str]) -> None:
    """`train` would merge them, but scikit-learn's tools need `classes_` to be the values of y."""
    if alike := [group for group in Names(names).spellings() if len(group) > 1]:
        warnings.warn(
            f"the labels {listed(alike[0])} differ only in case or spacing, "
            "and are separate classes",
            stacklevel=2,
        )
