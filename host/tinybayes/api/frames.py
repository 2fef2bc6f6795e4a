"""Turns whatever `Classifier` is given into a Dataset, by the rules that the command line uses."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from tinybayes import data
from tinybayes.api import arguments
from tinybayes.data.cells import NO_NAME, bare_name
from tinybayes.data.header import Header
from tinybayes.data.sources import Source
from tinybayes.data.table import FrameTable, default_name, unused_name
from tinybayes.dataset import UNLABELLED, Column, ColumnKind, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_COLUMNS
from tinybayes.wording import listed
from tinybayes_board.values import is_missing, native
from ubayes.rows import category_name

# As in Python, and on the board, "Red" is not "red".
EXACT = data.Options(keep_case=True)


def tabular(X: Any) -> Any:
    """X as a data frame or a two-dimensional array. A sequence of strings is one column."""
    if hasattr(X, "column_names"):
        return pl.from_arrow(X)
    if sparse.issparse(X):
        if X.shape[-1] > MAX_COLUMNS:
            raise TinybayesError(f"{X.shape[-1]} columns is past the limit of {MAX_COLUMNS}")
        X = X.toarray()
    if hasattr(X, "columns") and all(X.shape):
        return X
    if type(X) is not np.ndarray and not isinstance(X, str):
        # Left to itself, numpy turns the numbers beside a name into text.
        X = np.array(X, object) if isinstance(X, list | tuple) else np.asanyarray(X)
    if np.ndim(X) == 1 and any(isinstance(value, str) for value in X[:100]):
        X = X[:, None]
    return arguments.matrix(X, accept_names=True)


def spelled(column: pl.Series, known: list[str]) -> pl.Series:
    if not known or column.dtype != pl.Boolean:
        return column
    return column.replace_strict({truth: category_name(truth, known) for truth in (False, True)})


def series(name: str, column: Any, categories: Sequence[str] = ()) -> pl.Series:
    """A bool takes the spelling that it has among `categories`, as on a board."""
    known = list(categories)
    if isinstance(column, pl.Series):
        return spelled(column.alias(name), known)
    declared = column.dtype.name == "category"
    values = np.asarray(column)
    if values.dtype.kind in "fiub" and not declared:
        # Polars would share the caller's memory.
        return spelled(pl.Series(name, values.copy()), known)
    objects = values.astype(str) if values.dtype.kind in "MS" else values
    cells = [None if is_missing(v) else category_name(native(v), known) for v in objects.tolist()]
    return pl.Series(name, cells, pl.Categorical if declared else pl.String)


def to_frame(
    table: Any, names: Sequence[str] | None = None, categories: Sequence[Sequence[str]] = ()
) -> pl.DataFrame:
    """What `tabular` returned, with these column names in place of any of its own."""
    names = names or arguments.column_names(table) or [*map(default_name, range(table.shape[1]))]
    if isinstance(table, pl.DataFrame):
        columns: Any = table.get_columns()
    else:
        columns = table.T if isinstance(table, np.ndarray) else [c for _, c in table.items()]
    return pl.DataFrame([*map(series, map(str, names), columns, categories or repeat(()))])


def numeric_columns(width: int) -> tuple[Column, ...]:
    return tuple(Column(default_name(j)) for j in range(width))


def typed_columns(frame: pl.DataFrame, types: Mapping[str, ColumnKind]) -> tuple[Column, ...]:
    """Each column's type and categories. Every one is an input, and keeps its place."""
    label = unused_name("label", [name.casefold().strip() for name in frame.columns])
    options = replace(EXACT, label=label, columns=tuple(frame.columns), types=types)
    found = data.from_frame(frame.with_columns(pl.lit("any").alias(label)), options)
    by_name = {column.name: column for column in found.dataset.columns}
    return tuple(by_name.get(bare_name(name), Column(name)) for name in frame.columns)


def dataset(
    table: Any, columns: tuple[Column, ...], grow: bool = False, classes: tuple[str, ...] = ()
) -> Dataset:
    """Unlabelled rows. With `grow`, a new category joins its column; else it is missing."""
    if all(column.kind == "numeric" for column in columns):
        values = np.asarray(table)
        if values.dtype.kind in "fiub":
            with np.errstate(over="ignore"):
                values = values.astype(np.float32, order="F")
            return Dataset(columns, values, np.full(len(values), UNLABELLED, np.int32), classes)
    frame = to_frame(table, [c.name for c in columns], [c.categories for c in columns])
    reader = data.Reader(columns, [Source(FrameTable("X", frame), "")], EXACT, grow=grow)
    rows = reader.all()
    for place in reader.converter.first_bad.values():
        warnings.warn(f"{place} is not a number, so it counts as missing", stacklevel=2)
    return replace(rows, classes=classes)


def exact_numbers(table: Any, columns: tuple[Column, ...]) -> Iterator[tuple[int, np.ndarray]]:
    """Each numeric column's place, and its values before they are rounded to float32."""
    plain = isinstance(table, np.ndarray) and table.dtype.kind in "fiub"
    table = table if plain else to_frame(table)
    for j, column in enumerate(columns):
        if column.kind == "numeric":
            values = table[:, j]
            yield j, values if plain else values.cast(pl.Float64, strict=False).to_numpy()


def check_keys(row: Mapping[Any, Any], names: Sequence[str]) -> None:
    """An absent key is a missing value, so a misspelt one would pass for that."""
    others = row.keys() - names
    if not others:
        return
    if misspelt := Header(map(str, others)).match(name for name in names if name not in row):
        name, key = misspelt.popitem()
        raise TinybayesError(f"the row has the key {key!r}, but the column is called {name!r}")
    if len(others) == len(row):
        raise TinybayesError(f"no key of the row is a column; there are {listed(names)}")


def board_value(value: Any, column: Column) -> Any:
    """One value of a single row, as `dataset` would read it, in the form that a board takes."""
    if column.kind == "categorical" and isinstance(value, str):
        return None if value.strip() in NO_NAME else bare_name(value)
    return native(value)
