"""Sensors that were logged to separate files, joined into one table on their clocks."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tinybayes.data.filenames import BATCH, PERSON, SENSOR, Place, is_generic, without_take
from tinybayes.data.options import Options
from tinybayes.data.profile import GROUP_NAMES, profiles_of
from tinybayes.data.roles import bookkeeping
from tinybayes.data.sound import Sound
from tinybayes.data.table import LABEL_NAMES, ROW, FrameTable, Table
from tinybayes.errors import TinybayesError
from tinybayes.wording import listed

CLOCK = "time (s)"
MOST_SENSORS = 12
UNIX_TIME = 9e8


class Log(NamedTuple):
    table: Table
    cells: pl.DataFrame
    seconds: np.ndarray | None


def join_sensors(
    tables: Mapping[Place, Table], options: Options, columns: Collection[str] = ()
) -> dict[Place, Table]:
    """`tables`, with each recording's sensors as one. `columns` are a model's."""
    result = dict(tables)
    for place, sensors in _recordings(tables, options, columns).items():
        logs = {name: _log(tables[each], options) for name, each in sensors.items()}
        if len(logs := {name: log for name, log in logs.items() if len(log.cells)}) > 1:
            for name in logs:
                del result[sensors[name]]
            result[place] = _join(place, logs)
    return result


def _recordings(
    tables: Mapping[Place, Table], options: Options, columns: Collection[str]
) -> dict[Place, dict[str, Place]]:
    """The files of each recording that has several, by their sensors' names."""
    named: dict[Place, dict[str, Place]] = defaultdict(dict)
    folders: dict[Place, dict[str, Place]] = defaultdict(dict)
    for place, table in tables.items():
        stem = place.path.stem
        # Where a recording was made would give its class away.
        if isinstance(table, Sound) or stem.lower() in ("location", "gps"):
            continue
        if sensor := SENSOR.search(stem):
            rest = re.sub(r"([ _.-])[ _.-]+", r"\1", stem.replace(sensor[0], "")).strip(" _.-")
            named[_beside(place, rest)][sensor[0].lower()] = place
        sorts_classes = options.ignore_folders or re.fullmatch(
            f"{BATCH}|{PERSON}", place.path.parent.name
        )
        if without_take(stem) == stem and not (sorts_classes or stem.isdigit() or is_generic(stem)):
            folders[_beside(place, "")][stem.lower()] = place
    # Other names are sensors' if they recur from folder to folder, or a model knows them.
    count = Counter(name for files in folders.values() for name in files)
    for place, files in folders.items():
        known = {
            name: each
            for name, each in files.items()
            if count[name] > 1
            or any(c in tables[each].names or c.startswith(name) for c in columns)
        }
        if 1 < len(known) <= MOST_SENSORS and len(named.get(place, ())) < len(known):
            together = _logged_together({n: tables[p] for n, p in known.items()}, options)
            named[place] |= {name: known[name] for name in sorted(together)}
    return {place: sensors for place, sensors in named.items() if len(sensors) > 1}


def _beside(place: Place, stem: str) -> Place:
    return place._replace(path=place.path.parent / Path(f"{stem or 'data'}.csv"))


def _logged_together(tables: Mapping[str, Table], options: Options) -> set[str]:
    """Logs with clocks are of one recording if their channels differ, or their dates overlap."""
    logs = {name: _log(table, options) for name, table in tables.items()}
    timed = {
        name: log for name, log in logs.items() if log.seconds is not None and len(log.cells) > 9
    }
    together = set()
    for (first, one), (second, other) in combinations(timed.items(), 2):
        start, end = _overlap([one, other])
        shared = {*one.cells.columns} & {*other.cells.columns} - {*LABEL_NAMES}
        if start < end and (start > UNIX_TIME or not shared):
            together |= {first, second}
    return together


def _log(table: Table, options: Options) -> Log:
    if not (batches := list(table.batches())):
        return Log(table, pl.DataFrame(), None)
    cells = pl.concat(batches, how="vertical_relaxed").drop(ROW)
    roles = bookkeeping(profiles_of(cells, table.decimal, stream=True), Options(stream=True), ())
    channels = cells.drop({*roles.left_out} - {*roles.groups})
    if not roles.time:
        return Log(table, channels, None)
    seconds = roles.time.seconds(cells[roles.time.column], table.decimal)
    return Log(table, channels.filter(np.isfinite(seconds)), seconds[np.isfinite(seconds)])


def _overlap(logs: Collection[Log]) -> tuple[float, float]:
    clocks = [log.seconds for log in logs if log.seconds is not None]
    return max(clock.min() for clock in clocks), min(clock.max() for clock in clocks)


def _join(place: Place, logs: Mapping[str, Log]) -> Table:
    """Each sample of the fastest sensor, with the others' samples that are nearest in time."""
    files = listed(log.table.name.rpartition("/")[2] for log in logs.values())
    rows, columns = _aligned(list(logs.values()), f"{place.path.parent}: {files}")
    uses = Counter(name for log in logs.values() for name in log.cells.columns)
    for (sensor, log), places in zip(logs.items(), rows, strict=True):
        for column in log.cells[places]:
            shared = column.name.casefold() in LABEL_NAMES + GROUP_NAMES
            name = column.name if shared or uses[column.name] == 1 else f"{sensor}.{column.name}"
            columns.setdefault(name, column)
    path = place.path.parent if place.path.stem == "data" else place.path.with_suffix("")
    table = FrameTable(str(path), pl.DataFrame(columns))
    table.decimal = next(iter(logs.values())).table.decimal
    table.notes = [note for log in logs.values() for note in log.table.notes]
    table.notes.append(f"joined the files of {listed(logs)} as the sensors of one recording")
    return table


def _aligned(logs: list[Log], files: str) -> tuple[list[np.ndarray], dict[str, pl.Series]]:
    """Which of its rows each log gives to the joined table, and that table's clock."""
    clocks = [log.seconds for log in logs if log.seconds is not None]
    if len(clocks) < len(logs):
        if len({len(log.cells) for log in logs}) > 1:
            raise TinybayesError(f"{files} differ in length, and have no clock to join them on")
        return [np.arange(len(logs[0].cells))] * len(logs), {}
    start, end = _overlap(logs)
    if start >= end:
        raise TinybayesError(f"{files} cannot be joined, as their clocks do not overlap")
    if any((np.diff(clock) < -(end - start) / 100).any() for clock in clocks):
        raise TinybayesError(f"{files} cannot be joined, as a clock starts again within a file")
    inside = [np.flatnonzero((clock >= start) & (clock <= end)) for clock in clocks]
    fastest = int(np.argmax(list(map(len, inside))))
    seconds = clocks[fastest][inside[fastest]]
    rows = [np.interp(seconds, c, np.arange(len(c))).round().astype(np.intp) for c in clocks]
    rows[fastest] = inside[fastest]
    return rows, {CLOCK: pl.Series(seconds)}
