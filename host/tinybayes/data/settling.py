"""Giving classes, categories and columns their final form, once all the rows have been read."""

from dataclasses import replace

import numpy as np
import polars as pl

from tinybayes.data.convert import Converter
from tinybayes.data.names import NONE
from tinybayes.data.roles import Roles
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_CATEGORIES
from tinybayes.wording import listed


def _note_spellings(groups: list[list[str]], what: str, notes: list[str]) -> None:
    if merged := [names for names in groups if len(names) > 1]:
        more = f", and so for {len(merged) - 1} more" if len(merged) > 1 else ""
        notes.append(f"{what}: took {listed(merged[0])} as one{more}; --keep-case keeps them apart")


def settle_categories(dataset: Dataset, converter: Converter, notes: list[str]) -> Dataset:
    """Renumber each column's categories, commonest first."""
    columns = list(dataset.columns)
    for place, column in enumerate(columns):
        if names := converter.categories.get(column.name):
            groups = names.spellings()
            _note_spellings(groups, f"column {column.name!r}", notes)
            if len(groups) > MAX_CATEGORIES:
                notes.append(
                    f"column {column.name!r}: its {len(groups) - MAX_CATEGORIES:,} rarest "
                    f"categories are past the limit of {MAX_CATEGORIES}, so they count as missing"
                )
            groups = groups[:MAX_CATEGORIES]
            old = np.nan_to_num(dataset.values[:, place], nan=NONE).astype(np.intp)
            codes = names.renumbering(groups)[old]
            dataset.values[:, place] = np.where(codes == NONE, np.nan, codes)
            columns[place] = replace(column, categories=tuple(group[0] for group in groups))
    return replace(dataset, columns=tuple(columns))


def settle_classes(dataset: Dataset, converter: Converter, notes: list[str]) -> Dataset:
    """Renumber the classes in sorted order, numbers by their value."""
    names = converter.classes
    groups = [group for group in names.spellings() if names.counts[names.numbers[group[0]]]]
    if not groups:
        raise TinybayesError(f"no row has a label in the column {dataset.label!r}; see --label")
    _note_spellings(groups, "labels", notes)
    values = pl.Series([group[0] for group in groups]).cast(pl.Float64, strict=False)
    order = dict(zip((group[0] for group in groups), values.fill_null(np.inf), strict=True))
    groups.sort(key=lambda group: (order[group[0]], group[0]))
    labels = names.renumbering(groups)[dataset.labels]
    return replace(dataset, labels=labels, classes=tuple(group[0] for group in groups))


def without_empty(dataset: Dataset, present: np.ndarray, roles: Roles) -> Dataset:
    keep = [place for place, count in enumerate(present) if count or place in dataset.texts]
    if len(keep) == len(present):
        return dataset
    if not keep:
        raise TinybayesError("every input column is empty")
    roles.left_out.update(
        {c.name: "empty" for at, c in enumerate(dataset.columns) if at not in keep}
    )
    return replace(
        dataset,
        columns=tuple(dataset.columns[place] for place in keep),
        values=dataset.values[:, keep],
        texts={keep.index(place): text for place, text in dataset.texts.items()},
    )


def without_lone_groups(dataset: Dataset) -> Dataset:
    """Holding out whole groups cannot test a class that lies in only one."""
    if dataset.groups is None:
        return dataset
    labelled = dataset.labels != UNLABELLED
    pairs = np.unique(dataset.groups[labelled].astype(np.int64) << 8 | dataset.labels[labelled])
    return dataset if np.bincount(pairs & 255).min() > 1 else replace(dataset, groups=None)
