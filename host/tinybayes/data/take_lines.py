"""Files with a whole take on each line, read as a row for each sample."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import polars as pl

from tinybayes.data.cells import NO_NUMBER, is_number
from tinybayes.data.options import Options
from tinybayes.data.table import LABEL_NAMES, default_name, text_frame
from tinybayes.data.text import TextTable
from tinybayes.wording import counted

# So many numbers on a line are a take, and not one sample's channels.
WIDE = 32
WIDE_UNDER_HEADER = 65
FEWEST_SAMPLES = 4
MOST_GUESSED_CHANNELS = 9

Take = tuple[list[list[str]], str | None]


class TakeLines(TextTable):
    """A take's samples all have its line's number, so each line ends a take."""

    def name_channels(self, channels: int, labelled: bool) -> None:
        self.channels, self.labelled = channels, labelled
        self.set_names([*(f"channel{at + 1}" for at in range(channels)), *["label"] * labelled])
        self.has_header = False

    def parse(self, line: str) -> Take | None:
        """Each channel's cells and the label, or None if the line holds no take."""
        raise NotImplementedError

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        for lines, _ in self.numbered_lines():
            rows, numbers, garbled = [], [], []
            for number, line in lines.items():
                channels, label = self.parse(line) or ([], None)
                if len(channels) == self.channels and len({*map(len, channels)}) == 1:
                    rows += [[*cells, *[label] * self.labelled] for cells in zip_longest(*channels)]
                    numbers += [number] * len(channels[0])
                elif channels:
                    garbled.append(number)
            problem = f"is not a whole number of samples of {counted(self.channels, 'channel')}"
            self.leave_out_garbled(garbled, len(lines), problem)
            if rows:
                yield text_frame(rows, self.names, numbers)


class Sktime(TakeLines):
    """The `.ts` format: commas between samples, and colons between channels and the label."""

    def __init__(self, name: str, path: Path, encoding: str, options: Options) -> None:
        super().__init__(name, path, encoding)
        head, _ = next(self.blocks())
        if re.search(r"(?im)^@timestamps\s+true", head):
            raise self.error("sktime's .ts format is read only without @timeStamps")
        self.labelled = bool(re.search(r"(?im)^@classlabel\s+true", head))
        first = next(filter(None, map(self.parse, head.split("\n"))), None)
        if not first:
            raise self.error("there is a header, but no rows")
        if not options.stream:
            raise self.error(
                "is in sktime's .ts format, with a take on each line: "
                f"train with --window {len(first[0][0])} or --events"
            )
        self.name_channels(len(first[0]), self.labelled)

    def parse(self, line: str) -> Take | None:
        if line.strip()[:1] in "@#%":
            return None
        parts = line.strip().split(":")
        label = parts.pop() if self.labelled else None
        return [part.split(",") for part in parts], label


class WindowLines(TakeLines):
    """NanoEdge's layout: `x y z x y z` and so on, perhaps with a label at either end."""

    def __init__(self, name: str, path: Path, encoding: str, options: Options) -> None:
        super().__init__(name, path, encoding)
        lines, _ = next(self.numbered_lines())
        rows = [cells for cells in map(_cells, lines.values()) if len(cells) >= FEWEST_SAMPLES]
        header = rows[0] if _is_header(rows[0]) else []
        row = rows[bool(header)]
        names = header or list(map(default_name, range(len(row))))
        self.label_at = next(
            (
                at
                for at in (-1, 0)
                if names[at] == options.label or names[at].casefold() in LABEL_NAMES
                or not (is_number(row[at]) or row[at] in NO_NUMBER)
            ),
            None,
        )  # fmt: skip
        labelled = self.label_at is not None
        values = len(row) - labelled
        # A header such as `x0,x1,...,y0,y1` names the channels, and shows if they take turns.
        stems = [re.sub(r"\d+", "", n) for n in (header[1:] if self.label_at == 0 else header)]
        channels = options.channels or len({*stems[:values]}) or self._guess(values, options.window)
        self.interleaved = len(stems) < 2 or stems[0] != stems[1] or len({*stems[:values]}) == 1
        self.name_channels(channels, labelled)
        if labelled and options.label:
            self.names[-1] = options.label

    def _guess(self, values: int, window: int | None) -> int:
        if not window or values % window or values > MOST_GUESSED_CHANNELS * window:
            raise self.error(
                f"a line has {values} numbers, like a whole window in NanoEdge's format; "
                "say how many channels take turns in it, as with --channels 3"
            )
        self.note(
            f"read each line as a take of {window} samples of "
            f"{counted(values // window, 'channel')}, as in NanoEdge's format; "
            "--channels changes that"
        )
        return values // window

    def parse(self, line: str) -> Take | None:
        cells = _cells(line)
        if len(cells) < FEWEST_SAMPLES or _is_header(cells):
            return None
        label = None if self.label_at is None else cells.pop(self.label_at)
        if self.interleaved or len(cells) % self.channels:
            return [cells[at :: self.channels] for at in range(self.channels)], label
        length = len(cells) // self.channels
        return [cells[at : at + length] for at in range(0, len(cells), length)], label


def _cells(line: str) -> list[str]:
    line = line.strip("[]() \t,;")
    separator = (
        r"\s*[;\t|]\s*" if re.search(r"[;\t|]", line) else r"\s*,\s*" if "," in line else " +"
    )
    return [cell.strip('"') for cell in re.split(separator, line)]


def _is_header(cells: Sequence[str]) -> bool:
    return not any(map(is_number, cells))


def hold_takes(lines: Sequence[str], options: Options) -> bool:
    """Whether a file's first lines are too wide for each to be one sample."""
    least = max(FEWEST_SAMPLES * options.channels, WIDE // 4) if options.channels else WIDE // 2
    if max(map(len, lines), default=0) < 2 * least - 1:
        return False
    rows = list(map(_cells, lines))
    if _is_header(rows[0]) and len(rows[0]) >= FEWEST_SAMPLES:
        least = max(least, WIDE_UNDER_HEADER)
    elif not options.channels and (not options.window or len(rows[-1]) % options.window):
        least = WIDE
    wide = sum(len(row) >= least and sum(map(is_number, row)) >= least for row in rows)
    return 2 * wide >= len(rows)
