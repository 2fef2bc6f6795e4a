"""Turning batches of cells into Datasets, once every column has its role."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tinybayes.data.cells import as_numbers, as_text
from tinybayes.data.names import NONE, Names
from tinybayes.data.options import Options
from tinybayes.data.roles import Roles
from tinybayes.data.sound import Sound
from tinybayes.data.sources import Source
from tinybayes.data.table import ROW, Table, without_empty_rows
from tinybayes.data.takes import no_take_numbers, take_numbers
from tinybayes.dataset import UNLABELLED, Dataset, Recording
from tinybayes.precision import Precision
from tinybayes.wording import listed


class Converter:
    """Numbers categories, classes and recordings alike across all the batches that it is given.

    `classes` are a model's, or None for training. There infinity is a bad cell: it would ruin a
    fit, but in a prediction it is just far out.
    """

    def __init__(
        self,
        roles: Roles,
        options: Options,
        label: str,
        classes: Sequence[str] | None = None,
        grow: bool = True,
    ) -> None:
        self.roles = roles
        self.options = options
        self.label = label
        self.training = classes is None
        self.classes = Names(classes, keep_case=options.keep_case)
        self.categories = {
            column.name: Names(
                None if self.training else column.categories, grow, options.keep_case
            )
            for column in roles.inputs
            if column.kind == "categorical"
        }
        self.recordings: list[Recording] = []
        self._group_numbers: dict[tuple[Table | None, tuple[str, ...]], int] = {}
        self.rows = 0
        self.precision = Precision()
        # The latest batch's file, and its rows' numbers there.
        self.latest: tuple[Table, pl.Series]
        # For each numeric column: how many cells were not numbers, and where the first was.
        self.bad: Counter[str] = Counter()
        self.first_bad: dict[str, str] = {}

    def read(
        self, source: Source, found: Mapping[str, str], by_file: bool, as_typed: bool = False
    ) -> Iterator[tuple[pl.DataFrame, Dataset]]:
        """`found` gives the file's own name for each column. One that is not there is missing.

        `as_typed` is for writing the rows out again: cells keep their spelling, and none is lost.
        """
        numeric = {found.get(c.name, "") for c in self.roles.inputs if c.kind == "numeric"}
        table = source.table
        batches: Iterable[pl.DataFrame] = table.batches(() if as_typed else numeric)
        if self.options.stream and (whole := list(batches)):
            # A take must not end where a batch happens to.
            batches = [pl.concat(whole, how="vertical_relaxed")]
        for batch in batches:
            frame = batch if as_typed and not self.options.stream else without_empty_rows(batch)
            rows = self._convert(frame, table, found)
            if by_file:
                rows.labels[:] = self.classes.encode(pl.Series([source.class_name]))
            self.rows += len(rows)
            self.latest = table, frame[ROW]
            yield frame.drop(ROW), rows

    def read_sound(
        self, sound: Sound, class_name: str | None, rate_hz: float
    ) -> Iterator[tuple[pl.DataFrame, Dataset]]:
        label = self.classes.encode(pl.Series([class_name], dtype=pl.String))[0]
        self.recordings.append(Recording(sound.name, sound.subject))
        outline = Dataset(
            tuple(self.roles.inputs), np.empty(0), np.empty(0), (), self.label,
            recordings=self.recordings, rate_hz=rate_hz, sound=True,
        )  # fmt: skip
        for samples in sound.samples(rate_hz):
            self.rows += len(samples)
            self.latest = sound, pl.int_range(1, len(samples) + 1, dtype=pl.UInt32, eager=True)
            rows = with_samples(outline, samples, label, len(self.recordings) - 1)
            yield sound.cells(len(samples), rate_hz), rows

    def _convert(self, frame: pl.DataFrame, table: Table, found: Mapping[str, str]) -> Dataset:
        roles, lines = self.roles, frame[ROW]
        columns = {name: frame[own] for name, own in found.items()}
        # Column by column in memory, which is how they are written here and read by the trainers.
        values = np.empty((len(frame), len(roles.inputs)), np.float32, order="F")
        texts = {}
        labels = np.full(len(frame), UNLABELLED, np.int32)
        if roles.label in columns:
            labels = self.classes.encode(columns[roles.label])
        for place, column in enumerate(roles.inputs):
            name, out = column.name, values[:, place]
            if clock := roles.hours.get(name):
                out[:] = clock.hours(columns[clock.column], table.decimal)
            elif name not in columns:
                out[:] = np.nan
            elif column.kind == "numeric":
                exact = self._numbers(out, columns[name], lines, table)
                if self.training:
                    self.precision.watch(name, exact, labels)
            elif column.kind == "categorical":
                codes = self.categories[name].encode(columns[name])
                out[:] = np.where(codes == NONE, np.nan, codes)
            else:
                out[:] = np.nan
                text = as_text(columns[name]).fill_null("")
                texts[place] = text.str.strip_chars().to_numpy()
        weights = times = groups = None
        if roles.weights:
            weights = _weights(columns[roles.weights], lines, table)
        if roles.time and roles.time.column in columns:
            times = roles.time.seconds(columns[roles.time.column], table.decimal)
            times = np.where(np.isinf(times), np.nan, times)
        keys = {name: columns[name] for name in roles.groups if name in columns}
        if self.options.stream:
            keys[ROW] = take_numbers(lines, table, times)
        if keys or (self.training and not roles.label):
            groups = self._groups(keys or {ROW: no_take_numbers(len(lines))}, table)
        return Dataset(
            tuple(roles.inputs), values, labels, (), self.label, texts, weights, groups, times,
            self.recordings,
        )  # fmt: skip

    def _numbers(
        self, out: np.ndarray, column: pl.Series, lines: pl.Series, table: Table
    ) -> np.ndarray:
        """Fill `out`, and return the numbers in full precision."""
        values, bad = as_numbers(column, table.decimal)
        with np.errstate(over="ignore"):
            out[:] = exact = values.to_numpy()
        if self.training and (infinite := np.isinf(out)).any():
            out[infinite] = np.nan
            bad = np.union1d(bad, np.flatnonzero(infinite))
        if len(bad):
            at, name = int(bad[0]), column.name
            where = f"{table.name}: row {lines[at]}, column {name!r}: {str(column[at])[:40]!r}"
            self.first_bad.setdefault(name, where)
            self.bad[name] += len(bad)
        return exact

    def _groups(self, keys: Mapping[str, pl.Series], table: Table) -> np.ndarray:
        """A number for each row's recording, which the columns in `keys` tell from the others."""
        file = None if self.roles.groups_span_files else table
        # Only the first row of each run is looked up.
        length = len(next(iter(keys.values())))
        if not length:
            return np.empty(0, np.int32)
        changes = [key.ne_missing(key.shift()).arg_true().to_numpy() for key in keys.values()]
        starts = np.unique(np.concatenate([[0], *changes])).astype(np.intp)
        numbers = []
        for cells in zip(*(as_text(key.gather(starts)) for key in keys.values()), strict=True):
            key = tuple((cell or "").strip() for cell in cells)
            if (file, key) not in self._group_numbers:
                self._group_numbers[file, key] = len(self.recordings)
                self.recordings.append(self._recording(table, dict(zip(keys, key, strict=True))))
            numbers.append(self._group_numbers[file, key])
        return np.repeat(np.array(numbers, np.int32), np.diff(starts, append=length))

    def _recording(self, table: Table, keys: Mapping[str, str]) -> Recording:
        where = [f"{'take' if name == ROW else name} {cell}" for name, cell in keys.items() if cell]
        subject = keys.get(self.roles.subject or "", table.subject)
        return Recording(" ".join([table.name, *where]), subject)

    def named(self, rows: Dataset) -> Dataset:
        """`rows` with the names of all the classes and categories met so far."""
        columns = tuple(
            replace(column, categories=tuple(names.numbers))
            if (names := self.categories.get(column.name))
            else column
            for column in rows.columns
        )
        return replace(rows, columns=columns, classes=tuple(self.classes.numbers))

    @property
    def notes(self) -> list[str]:
        notes = [
            f"{self.first_bad[name]} is not a number, so it counts as missing"
            + (f", like {count - 1:,} more in that column" if count > 1 else "")
            for name, count in self.bad.items()
        ]
        notes += [
            f"took {later!r} as {first!r}; --keep-case keeps them apart"
            for names in (self.classes, *self.categories.values())
            for later, first in names.respelled.items()
        ]
        return notes + [
            f"column {name!r}: {listed(names.unseen, 5)} not known to the model, so missing"
            for name, names in self.categories.items()
            if names.unseen
        ]


def with_samples(outline: Dataset, samples: np.ndarray, label: int, group: int) -> Dataset:
    """One recording of sound. Its label and group take no memory, however long it is."""
    labels, groups = (np.broadcast_to(np.int32(each), len(samples)) for each in (label, group))
    return replace(outline, values=samples[:, None], labels=labels, groups=groups)


def _weights(column: pl.Series, lines: pl.Series, table: Table) -> np.ndarray:
    weights = as_numbers(column, table.decimal)[0].to_numpy()
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(wrong):
        row = lines[int(wrong[0])]
        raise table.error(f"row {row}, column {column.name!r}: a weight must be 0 or more")
    return weights


def join(parts: Sequence[Dataset]) -> Dataset:
    """Batches as one Dataset, with the last one's names, which include the others'."""
    last = parts[-1]
    if len(parts) == 1:
        return last

    def joined(name: str) -> np.ndarray | None:
        arrays = [getattr(part, name) for part in parts]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    values = np.empty((sum(map(len, parts)), len(last.columns)), np.float32, order="F")
    return replace(
        last,
        values=np.concatenate([part.values for part in parts], out=values),
        labels=np.concatenate([part.labels for part in parts]),
        texts={
            place: np.concatenate([part.texts[place] for part in parts]) for place in last.texts
        },
        weights=joined("weights"),
        groups=joined("groups"),
        times=joined("times"),
    )


def board_rows(rows: Dataset) -> Iterator[list[Any]]:
    """Rows as a board takes them: categories by name, and None for a missing one."""
    named = {j: c.categories for j, c in enumerate(rows.columns) if c.kind == "categorical"}
    for at, values in enumerate(rows.values):
        row = values.tolist()
        for place, names in named.items():
            row[place] = names[int(row[place])] if 0 <= row[place] < len(names) else None
        for place, texts in rows.texts.items():
            row[place] = texts[at]
        yield row
