"""From the paths that a user gives to opened tables, each with the class that its name gives."""

import atexit
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from tinybayes.data.filenames import (
    Place,
    class_names,
    names_among,
    normal_names,
    recurring_names,
    subjects,
)
from tinybayes.data.formats import SUFFIXES, open_table
from tinybayes.data.options import Options
from tinybayes.data.sensors import join_sensors
from tinybayes.data.side_files import side_files
from tinybayes.data.sound import Sound
from tinybayes.data.table import Table
from tinybayes.errors import TinybayesError
from tinybayes.wording import counted, listed, some

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Source(NamedTuple):
    table: Table
    # What its rows are labelled, if they have no label column: a file's or a folder's name.
    class_name: str


def open_sources(
    paths: Paths,
    options: Options,
    classes: Collection[str] | None = None,
    columns: Collection[str] = (),
) -> list[Source]:
    """`classes` and `columns` are a model's. There are none for training."""
    notes: list[str] = []
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]
    if classes is None:
        given = [_training_part(path, notes) for path in given]
    opened = {place: _open(place.path, options) for path in given for place in _places(path)}
    readable = {place: table for place, table in opened.items() if isinstance(table, Table)}
    tables = join_sensors(readable, options, columns)
    skipped = side_files(tables | {p: error for p, error in opened.items() if p not in readable})
    if skipped:
        files = some((str(place.path) for place in skipped), 6)
        notes.append(f"skipped {counted(len(skipped), 'file')} unlike the data: {files}")
    for place in skipped:
        tables.pop(place, None)
    places = [
        place._replace(path=place.path.with_stem(table.stem)) if table.stem else place
        for place, table in tables.items()
    ]
    if classes is not None:
        sound = all(isinstance(table, Sound) for table in tables.values())
        names = names_among(places, classes, options, sound)
    elif options.unlabelled:
        names = normal_names(places)
    else:
        names = class_names(places, options.name_words, options.ignore_folders)
        if (others := recurring_names(places)) and {*others}.isdisjoint(names):
            notes.append(
                f"every folder has files called {listed(others, 4)}; "
                "if those are the classes, add --ignore-folders"
            )
    sources = list(map(Source, tables.values(), names))
    sources[0].table.notes += notes
    people = subjects(places, names)
    for (table, name), place, subject in zip(sources, places, people, strict=True):
        folders = (place.home, *place.path.parent.parts) if place.given else ()
        table.subject = subject
        table.named_by_folder = any(folder.startswith(name) for folder in folders)
    return sources


def notes_of(sources: Sequence[Source]) -> list[str]:
    """The files' notes. One that several files share is given once."""
    files: dict[str, list[str]] = defaultdict(list)
    for table, _ in sources:
        for note in table.notes:
            files[note.removeprefix(f"{table.name}: ")].append(note)
    return [
        notes[0] + f" (and so in {counted(len(notes) - 1, 'more file')})" * (notes[0] != notes[-1])
        for notes in files.values()
    ]


def _training_part(path: Path, notes: list[str]) -> Path:
    """A folder that is split already, as Edge Impulse's export is, keeps its test data apart."""
    for train, test in (("train", "test"), ("training", "testing")):
        if (path / train).is_dir() and (path / test).is_dir():
            notes.append(f"read only {path / train}, so that eval can use {path / test}")
            return path / train
    return path


def _places(path: Path) -> list[Place]:
    return [Place(file, path) for file in files_in(path)] if path.is_dir() else [Place(path)]


def files_in(folder: Path) -> list[Path]:
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and file.stem.upper() not in ("README", "LICENSE")
        # Hidden files, and the lock file of an open workbook.
        and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    )
    if not (data := [file for file in files if file.suffix.lower() in SUFFIXES]):
        others = listed(sorted({file.suffix or file.name for file in files}), 4)
        raise TinybayesError(
            f"{folder}: the folder holds no data files" + f", only {others}" * bool(files)
        )
    return data


def _open(path: Path, options: Options) -> Table | TinybayesError:
    """An error waits until it is known whether the file is data."""
    piped = str(path) == "-"
    readable = path if path.is_file() and not piped else _spool(path)
    try:
        return open_table("standard input" if piped else str(path), readable, options)
    except TinybayesError as error:
        return error


def _spool(path: Path) -> Path:
    """Copy a pipe to a file, since a table is read more than once."""
    if str(path) == "-" and sys.stdin.isatty():
        raise TinybayesError("- reads standard input, but nothing is piped in")
    with (
        nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as pipe,
        tempfile.NamedTemporaryFile(prefix="tinybayes-", delete=False) as copy,
    ):
        atexit.register(os.unlink, copy.name)
        shutil.copyfileobj(pipe, copy)
    return Path(copy.name)
