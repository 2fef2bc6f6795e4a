"""Reading rows to train on, when nothing is known yet about their columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from tinybayes.data.cells import as_text
from tinybayes.data.convert import Converter, join, with_samples
from tinybayes.data.header import Header
from tinybayes.data.options import DEFAULTS, Options
from tinybayes.data.profile import FEW, PROFILE_ROWS, Profile
from tinybayes.data.roles import Profiles, Roles, assign
from tinybayes.data.settling import (
    settle_categories,
    settle_classes,
    without_empty,
    without_lone_groups,
)
from tinybayes.data.sound import CHANNEL, Sound, default_rate
from tinybayes.data.sources import Paths, Source, notes_of, open_sources
from tinybayes.data.table import LABEL_NAMES, FrameTable, Table, default_name
from tinybayes.data.take_lines import WIDE
from tinybayes.data.takes import at_one_rate, rate_of, short_note, short_takes
from tinybayes.data.thinning import gather
from tinybayes.dataset import Column, ColumnKind, Dataset, Recording
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_CLASSES
from tinybayes.progress import Progress, unseen
from tinybayes.signal.recordings import run_bounds
from tinybayes.wording import counted, listed, some
from tinybayes_board import NORMAL

# A longer recording of sound comes in pieces.
PIECE_SECONDS = 300
IN_MEMORY = ""
ONE_CLASS_EACH = (
    "put each class's files in a folder of its own, or if all are of normal running, add --anomaly"
)
BY_NAME = "the name of each file or folder"


@dataclass
class Training:
    # No rows, but all that the rows share: columns, classes, recordings and rate.
    outline: Dataset
    # Each call goes through the rows. Sound comes from disk, one recording at a time.
    parts: Callable[[], Iterator[Dataset]]
    # Rows in the files. If that is more than the dataset has, it is a sample of them.
    rows: int
    # For each class, how many rows or samples it has, and in how many takes.
    counts: dict[str, tuple[int, int]]
    # Where the labels came from, for the user.
    label_origin: str
    # Why each other column is no input.
    left_out: dict[str, str]
    notes: list[str]
    sources: list[Source]
    # The options under which `read_for` reads the sources again in the same way.
    options: Options
    # Whether the label is a column that neither the user nor its name says is one.
    label_guessed: bool = False

    @cached_property
    def dataset(self) -> Dataset:
        """All the parts at once."""
        return join(list(self.parts()))


def read_training(
    paths: Paths, options: Options = DEFAULTS, progress: Progress = unseen
) -> Training:
    sources = open_sources(paths, options)
    if any(isinstance(table, Sound) for table, _ in sources):
        return _read_sounds(sources, options)
    return _read(sources, options, progress, keep_all=options.stream)


def from_frame(frame: pl.DataFrame, options: Options = DEFAULTS) -> Training:
    """Type a frame in memory, label column included. Every row is kept."""
    name = NORMAL if options.unlabelled else IN_MEMORY
    return _read([Source(FrameTable("data", frame), name)], options, unseen, keep_all=True)


def _read_sounds(sources: list[Source], options: Options) -> Training:
    sounds = [table for table, _ in sources if isinstance(table, Sound)]
    for table, _ in sources:
        if not isinstance(table, Sound):
            raise table.error(f"is not sound, as {sounds[0].name} is")
    by_class = defaultdict(list)
    for sound, (_, name) in zip(sounds, sources, strict=True):
        by_class[name].append(sound)
    rate_hz = options.rate_hz or default_rate(by_class.values())
    converter = Converter(Roles([Column(CHANNEL)]), options, "label")
    labels = converter.classes.encode(pl.Series([source.class_name for source in sources]))
    _check_class_count(converter)
    notes = notes_of(sources)
    files = Dataset(
        (Column(CHANNEL),), np.empty((len(sounds), 1), np.float32), labels, (),
        groups=np.arange(len(sounds), dtype=np.int32), rate_hz=rate_hz, sound=True,
        recordings=[Recording(sound.name, sound.subject) for sound in sounds],
    )  # fmt: skip
    files = settle_classes(files, converter, notes)
    outline = files.take(slice(0))

    def parts() -> Iterator[Dataset]:
        for group, sound in enumerate(sounds):
            for samples in sound.samples(rate_hz, PIECE_SECONDS * rate_hz):
                yield with_samples(outline, samples, files.labels[group], group)

    lengths = np.array([sound.length(rate_hz) for sound in sounds])
    if empty := [sound.name for sound in sounds if not sound.seconds]:
        notes.append(f"left out {counted(len(empty), 'file')} with no samples: {some(empty, 8)}")
    again = replace(options, stream=True, label_files=True)
    counts = _counts(files.labels, lengths, outline.classes)
    return Training(outline, parts, int(lengths.sum()), counts, BY_NAME, {}, notes, sources, again)


def _read(
    sources: list[Source],
    options: Options,
    progress: Progress,
    keep_all: bool,
    constant: Sequence[str] = (),
) -> Training:
    first = sources[0].table
    unnamed = first.names[0] if first.has_header and first.names[0] == default_name(0) else None
    files = len({source.class_name for source in sources})
    profiles = _profiles(sources, options.stream)
    roles = assign(profiles, options, files, unnamed, constant)
    converter = Converter(roles, options, roles.label or "label")
    batches = _batches(sources, converter, progress)
    if options.stream and not options.rate_hz:
        batches = iter(at_one_rate([(converter.latest[0], rows) for rows in batches]))
    dataset = join(list(batches)) if keep_all else gather(batches)
    if not len(dataset):
        raise first.error("every row is empty")
    present = np.count_nonzero(~np.isnan(dataset.values), axis=0) * converter.rows / len(dataset)

    # The first rows can mislead: a column may be empty there, and hold names further down.
    mistyped: dict[str, ColumnKind] = {
        column.name: "categorical"
        for column, numbers in zip(roles.inputs, present, strict=True)
        if converter.bad[column.name] > max(FEW, 10 * numbers)
        and not Header(options.types).find(column.name)
    }
    # A frame in memory may be only the first of many.
    complete = not constant and sources[0].class_name != IN_MEMORY
    words = _constant_words(converter, profiles) if complete else []
    if mistyped or words:
        options = replace(options, types={**options.types, **mistyped})
        return _read(sources, options, progress, keep_all, constant or words)
    converter.precision.check()
    return _finished(dataset, present, converter, sources)


def _finished(
    dataset: Dataset, present: np.ndarray, converter: Converter, sources: list[Source]
) -> Training:
    """`present` is how many numbers each input has."""
    roles, options = converter.roles, converter.options
    notes = notes_of(sources) + converter.notes + _header_notes(sources[0].table, roles, options)
    dataset = settle_classes(settle_categories(dataset, converter, notes), converter, notes)
    dataset = without_empty(dataset, present, roles)
    if options.stream:
        dataset = replace(dataset, rate_hz=options.rate_hz or rate_of(dataset))
        rows, bounds = len(dataset), run_bounds(dataset)
        counts = _counts(dataset.labels[bounds[:-1]], np.diff(bounds), dataset.classes)
        if options.window and (short := short_takes(dataset, options.window)[0]):
            notes.append(short_note(short, options.window))
    else:
        dataset = dataset if options.group else without_lone_groups(dataset)
        rows = converter.rows
        # A sample of the rows stands for all of them.
        per_class = np.bincount(dataset.labels + 1)[1:] * rows / len(dataset)
        counts = _counts(np.arange(len(per_class)), per_class, dataset.classes)
    origin = f"column {roles.label!r}" if roles.label else BY_NAME
    guessed = bool(roles.label and not (options.label or roles.label.casefold() in LABEL_NAMES))
    if guessed:
        origin += ", the last that can be one (--label chooses another)"
    again = replace(options, label=roles.label, label_files=roles.label is None)
    return Training(
        dataset.take(slice(0)), lambda: iter([dataset]), rows, counts, origin, roles.left_out,
        notes, sources, again, guessed,
    )  # fmt: skip


def _header_notes(table: Table, roles: Roles, options: Options) -> list[str]:
    if table.has_header or table.names[0] != default_name(0):
        return []
    notes = [f"{table.name}: no header row, so the columns are column1, column2 and so on"]
    if len(roles.inputs) >= WIDE and not (roles.label or options.stream):
        notes.append("if each line is a window of samples, as in NanoEdge's format, add --window")
    return notes


def _counts(
    labels: np.ndarray, lengths: np.ndarray, classes: Sequence[str]
) -> dict[str, tuple[int, int]]:
    """From the label and the length of each take."""
    own = {name: lengths[(labels == k) & (lengths > 0)] for k, name in enumerate(classes)}
    return {name: (round(takes.sum()), len(takes)) for name, takes in own.items()}


def _all_names(sources: list[Source]) -> list[str]:
    """The first file's columns, and if rows name their own values, those of the other files."""
    names = list(sources[0].table.names)
    for table, _ in sources[1:]:
        if table.self_naming:
            known = Header(names, table.names)
            names += [name for name in table.names if not known.find(name)]
    return names


def _profiles(sources: list[Source], stream: bool) -> Profiles:
    """Profile the columns on the first rows of all the files."""
    names = _all_names(sources)
    heads = []
    for table, _ in sources:
        head = table.first_rows(max(100, PROFILE_ROWS // len(sources)))
        if head.is_empty():
            table.note("left out, as it has no rows")
            continue
        if len(sources) > 1:
            found = Header(table.names, names).match(names)
            head = pl.DataFrame({name: as_text(head[own]) for name, own in found.items()})
        heads.append(head)
    if not heads:
        raise sources[0].table.error("there is a header, but no rows")
    decimal = "," if any(table.decimal == "," for table, _ in sources) else "."
    return {c.name: Profile(c, decimal, stream) for c in pl.concat(heads, how="diagonal")}


def _constant_words(converter: Converter, profiles: Profiles) -> list[str]:
    """The columns that kept to one word. The first rows cannot tell, as a file may be sorted."""
    words = {**converter.categories, converter.roles.label or "": converter.classes}
    asked = Header([*converter.options.types, converter.options.label or "", *LABEL_NAMES])
    return [
        name
        for name, names in words.items()
        if name and len(names.numbers) == 1 and profiles[name].is_one_word and not asked.find(name)
    ]


def _batches(sources: list[Source], converter: Converter, progress: Progress) -> Iterator[Dataset]:
    roles = converter.roles
    needed = [roles.hours[c.name].column if c.name in roles.hours else c.name for c in roles.inputs]
    needed += filter(None, [roles.label, roles.weights])
    first, names = sources[0].table, _all_names(sources)
    for at, source in enumerate(sources):
        table = source.table
        found = Header(table.names, names).match(names)
        missing = [name for name in needed if name not in found]
        if missing and not (table.self_naming and roles.label not in missing):
            raise table.error(f"lacks {listed(missing)}, which {first.name} has")
        if extra := sorted(set(table.names) - set(found.values())):
            table.note(f"left out {listed(extra)}, which {first.name} lacks")
        for _, rows in converter.read(source, found, by_file=roles.label is None):
            if len(converter.classes.numbers) > MAX_CLASSES:
                _check_class_count(converter)
            progress((at + table.done) / len(sources))
            yield rows


def _check_class_count(converter: Converter) -> None:
    if (count := len(converter.classes.spellings())) > MAX_CLASSES:
        if not converter.roles.label:
            raise TinybayesError(
                f"the files' names give at least {count} classes, past the limit of {MAX_CLASSES}; "
                f"{ONE_CLASS_EACH}"
            )
        raise TinybayesError(
            f"the label {converter.label!r} has at least {count} different values, past the limit "
            f"of {MAX_CLASSES} classes; if it is the wrong column, name another with --label, "
            "or label rows by their file's name with --label-files"
        )
