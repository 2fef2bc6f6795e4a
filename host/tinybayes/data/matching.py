"""Reading rows for a model that exists, by matching their columns to its own."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from tinybayes.data.convert import Converter, join
from tinybayes.data.filenames import is_generic
from tinybayes.data.header import Header, folded
from tinybayes.data.options import DEFAULTS, Options
from tinybayes.data.profile import PROFILE_ROWS, profiles_of
from tinybayes.data.roles import HOUR_OF_DAY, Roles, bookkeeping, hour_source
from tinybayes.data.sound import CHANNEL, Sound
from tinybayes.data.sources import Paths, Source, notes_of, open_sources
from tinybayes.data.table import LABEL_NAMES, FrameTable, Table, default_name
from tinybayes.data.takes import at_rate, short_note, short_takes
from tinybayes.dataset import Column, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model import Model
from tinybayes.progress import Progress, unseen
from tinybayes.signal import windowing
from tinybayes.wording import listed

Batches = Iterator[tuple[pl.DataFrame, Dataset]]


class Reader:
    """Iterates over batches, each as the file's cells and as a Dataset in the model's columns.

    Labels that the model lacks extend `Dataset.classes`. With `grow`, new categories extend
    their columns, and else they are missing. `labelled` demands labels, and lets `cells` hold
    parsed numbers, which is faster than keeping them as typed.
    """

    def __init__(
        self,
        model: Model | Sequence[Column],
        sources: list[Source],
        options: Options = DEFAULTS,
        labelled: bool = False,
        grow: bool = False,
        progress: Progress = unseen,
    ) -> None:
        if isinstance(model, Model):
            columns, label, classes = model.columns, model.label, model.classes
            options = _options_for(model, options)
            self.needed = used_columns(model)
        else:
            columns, label, classes = tuple(model), "label", ()
            self.needed = {column.name for column in columns}
        self.rate_hz = (
            windowing.rate_hz(model) if options.stream and isinstance(model, Model) else None
        )
        self.sources = sources
        self.options = options
        self.labelled = labelled
        self.progress = progress
        # The shares of the files at which the latest batch starts and ends.
        self.span = 0.0, 0.0
        roles = Roles(list(columns), label)
        self.converter = Converter(roles, options, label, classes, grow)
        known = set(map(folded, classes))
        # A folder may be a new class's. A lone file must be named after a known one.
        self.by_file = options.label_files or any(
            folded(name) in known or (labelled and table.named_by_folder and not is_generic(name))
            for table, name in sources
        )
        self.short: list[str] = []
        # Matched at once, so that a wrong file fails before any row has been used.
        self.matches = [self._match(table) for table, _ in sources]

    def __iter__(self) -> Batches:
        converter, used = self.converter, False
        for at, (source, (found, roles)) in enumerate(zip(self.sources, self.matches, strict=True)):
            converter.roles = roles
            by_file = self.by_file and roles.label not in found
            if isinstance(source.table, Sound):
                class_name = source.class_name if by_file else None
                batches = converter.read_sound(source.table, class_name, self.rate_hz or 0)
            else:
                batches = converter.read(source, found, by_file, as_typed=not self.labelled)
                if self.options.stream:
                    batches = self._fitted(batches, source.table)
            for frame, rows in batches:
                self.span = self.span[1], (at + source.table.done) / len(self.sources)
                self.progress(self.span[1])
                used = True
                yield frame, converter.named(rows)
        if not converter.rows:
            raise self.sources[0].table.error("there is a header, but no rows")
        if not used:
            raise TinybayesError(
                f"no take is as long as the model's window of {self.options.window} samples: "
                f"{listed(self.short, 4)}"
            )

    def _fitted(self, batches: Batches, table: Table) -> Batches:
        """A log at the model's rate, unless all its takes are shorter than the model's window."""
        for frame, rows in batches:
            if self.rate_hz:
                clock = self.converter.roles.time
                rows, nearest = at_rate(rows, self.rate_hz, table, clock, self.options.rate_hz)
                frame = frame[nearest]
            short, others = short_takes(rows, self.options.window or 1)
            self.short += short
            if others:
                yield frame, rows

    def share(self, part: float) -> float:
        """The share of the files that is done, once `part` of the latest batch is."""
        return self.span[0] + part * (self.span[1] - self.span[0])

    def all(self) -> Dataset:
        return join([rows for _, rows in self])

    @property
    def notes(self) -> list[str]:
        notes = notes_of(self.sources) + self.converter.notes
        return notes + [short_note(self.short, self.options.window or 1)] if self.short else notes

    def _match(self, table: Table) -> tuple[dict[str, str], Roles]:
        """The file's name for each of the model's columns, and the roles of its other ones."""
        inputs, label = self.converter.roles.inputs, self.converter.label
        names = [column.name for column in inputs]
        if isinstance(table, Sound):
            if len(names) > 1 or not self.rate_hz:
                raise table.error("is sound, and the model was not trained on sound")
            if self.labelled and not self.by_file:
                raise table.error(
                    "has no class: put it in a folder named after its class, "
                    "or take the file's name as the label with --label-files"
                )
            return {}, Roles(inputs, label)
        found = self._find(table, names, label)
        clocks = {
            name: theirs
            for name in names
            if name.endswith(HOUR_OF_DAY) and name not in found
            if (theirs := Header(table.names).find(name.removesuffix(HOUR_OF_DAY)))
        }
        missing = [n for n in names if n in self.needed and n not in found and n not in clocks]
        if missing and table.self_naming and found.keys() & names and not self.options.stream:
            table.note(f"no row has {listed(missing)}, so that counts as missing")
        elif missing == [CHANNEL] and self.options.stream:
            raise table.error("is a table, and the model was trained on sound: give it WAV files")
        elif missing:
            lacking = listed(name.removesuffix(HOUR_OF_DAY) for name in missing)
            has = listed(table.names) if table.has_header else f"{len(table.names)} and no header"
            hint = "; if that is a row of data, give --no-header" * (table.has_header and not found)
            noun = "column" if len(missing) == 1 else "columns"
            raise table.error(f"lacks the {noun} {lacking}; it has {has}{hint}")
        if self.labelled and label not in found and not self.by_file:
            raise table.error(
                f"lacks the label column {label!r}; name it with --label, "
                "or take the file's name as the label with --label-files"
            )
        roles = Roles()
        options = self.options
        if clocks or options.stream or options.weights or options.group:
            profiles = profiles_of(table.first_rows(PROFILE_ROWS), table.decimal, options.stream)
            roles = bookkeeping(profiles, options, {*found.values()})
            roles.hours = {name: hour_source(profiles[theirs]) for name, theirs in clocks.items()}
            found = (
                {name: name for name in roles.left_out} | {c: c for c in clocks.values()} | found
            )
        return found, replace(roles, inputs=inputs, label=label)

    def _find(self, table: Table, names: list[str], label: str) -> dict[str, str]:
        options = self.options
        header = Header(table.names, [*names, label])
        found = header.match(names)
        if table.self_naming and not found:
            # A model may know lines like `x:1,y:2` by the places of their values.
            places = {default_name(at): name for at, name in enumerate(table.names)}
            found = {name: places[name] for name in [*names, label] if name in places}
        spare = len(table.names) - len(names)
        if not table.has_header and (spare == 0 or (spare == 1 and len(found) < len(names))):
            others = [name for name in table.names if name != options.label]
            found = dict(zip(names, others, strict=False))
            if spare:
                found[label] = options.label or others[-1]
                table.note("no header row, so the columns are taken in the model's order")
        rest = Header(name for name in table.names if name not in found.values())
        if options.label and label not in found:
            found[label] = rest.require(options.label, "--label")
        elif not options.label_files and (labels := rest.match((label, *LABEL_NAMES))):
            found.setdefault(label, next(iter(labels.values())))
        return found


def _options_for(model: Model, options: Options) -> Options:
    if not model.section("FRAM"):
        return replace(options, stream=False)
    window = windowing.layout_of(model).window if model.section("WNDW") else None
    return replace(options, stream=True, window=window, channels=len(model.columns))


def used_columns(model: Model) -> Collection[str]:
    """The columns that a file must have. The others can be left off, like their sensors."""
    if model.section("FRAM") or model.section("BAGS"):
        return {column.name for column in model.columns}
    return {model.columns[spec.column].name for spec in model.inputs}


def read_for(
    model: Model,
    paths: Paths,
    options: Options = DEFAULTS,
    labelled: bool = False,
    grow: bool = False,
    progress: Progress = unseen,
) -> Reader:
    names = [column.name for column in model.columns]
    sources = open_sources(paths, _options_for(model, options), model.classes, names)
    return Reader(model, sources, options, labelled, grow, progress)


def read_all_for(
    model: Model, paths: Paths, options: Options = DEFAULTS, labelled: bool = False
) -> Dataset:
    return read_for(model, paths, options, labelled).all()


def frame_for(
    model: Model | Sequence[Column],
    frame: pl.DataFrame,
    options: Options = DEFAULTS,
    grow: bool = False,
) -> Dataset:
    """A frame in memory, in the columns of a model."""
    if frame.is_empty():
        raise TinybayesError("the data has no rows")
    return Reader(model, [Source(FrameTable("data", frame), "")], options, grow=grow).all()
