"""What a file in any format becomes: named columns of cells, read in batches."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import polars as pl

from tinybayes.data.cells import Marks, bare_name, is_number
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_COLUMNS
from tinybayes.wording import counted

# Every batch ends with this column: each row's number, as a spreadsheet shows it.
ROW = "\0row"
LABEL_NAMES = ("label", "class", "target")
TOTALS = ("total", "totals", "grand total")
SUMMARIES = ("sum", "average", "mean")
GARBLED_SHARE = 0.05
BATCH_CELLS = 1 << 21
# Room beside a model's columns for a label, bookkeeping and ignored ones.
MAX_FILE_COLUMNS = 2 * MAX_COLUMNS


class Table:
    """An opened file. Its batches can be read any number of times."""

    # Whether each row names its own values, so that a column may be absent from the whole file.
    self_naming = False
    # The part of the file's name that may be its class, if the format says.
    stem = ""

    def __init__(self, name: str) -> None:
        self.name = name
        self.names: list[str] = []
        self.has_header = True
        self.decimal = "."
        self.notes: list[str] = []
        # Who made the recording, if the file's name says.
        self.subject = ""
        # Whether its class is the name of a folder that the user gave, or of one within that.
        self.named_by_folder = False
        # Rows that were left out as unreadable. Any other line that is no row ends a take.
        self.garbled: set[int] = set()
        # How much of the file the latest pass has read, 0 to 1.
        self.done = 0.0

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """The rows. Columns in `numeric` may come ready parsed, where that is faster."""
        raise NotImplementedError

    def first_rows(self, count: int) -> pl.DataFrame:
        """At most so many, without their numbers."""
        batch = next(self.batches(), pl.DataFrame(schema=self.names))
        return batch.head(count).drop(ROW, strict=False)

    def note(self, text: str) -> None:
        if (line := f"{self.name}: {text}") not in self.notes:
            self.notes.append(line)

    def error(self, text: str) -> TinybayesError:
        return TinybayesError(f"{self.name}: {text}")

    def note_remarks(self, rows: Sequence[int]) -> None:
        if rows:
            self.note(f"left out {counted(len(rows), 'line')} with no data, from row {rows[0]}")

    def leave_out_garbled(self, rows: Sequence[int], among: int, problem: str) -> None:
        """A few lines may be spoilt on their way. If many are, the file has been misread."""
        if len(rows) > max(among >= 10, among * GARBLED_SHARE):
            raise self.error(f"row {rows[0]} {problem}")
        if rows:
            self.garbled.update(rows)
            self.note(f"left out {counted(len(rows), 'garbled line')}, from row {rows[0]}")

    def set_names(self, cells: Sequence[str]) -> None:
        """Name the columns, each differently."""
        if len(cells) > MAX_FILE_COLUMNS:
            raise self.error(f"{len(cells)} columns is past the limit of {MAX_COLUMNS}")
        taken = {ROW}
        for place, cell in enumerate(map(bare_name, cells)):
            # Polars would take `^a$` for a pattern that selects columns.
            safe = cell + "_" if cell.startswith("^") and cell.endswith("$") else cell
            name = unused_name(safe or default_name(place), taken)
            if cell in taken:
                self.note(f"two columns are called {cell!r}; the later is now {name!r}")
            taken.add(name)
            self.names.append(name)

    def find_decimal(self, columns: Iterable[Sequence[str]], likely: str = "") -> str | None:
        """The decimal mark, or None if no cell has one. It is `likely` if nothing proves it."""
        marks = Marks(columns)
        if marks.proven:
            return marks.proven.most_common(1)[0][0]
        if marks.grouped:
            self.note(f"read {marks.grouped} as a whole number, like those below 1000 beside it")
            return "," if "." in marks.grouped else "."
        if "," not in marks.unclear:
            return "." if marks.unclear else None
        if not likely:
            raise self.error(
                f"the comma in {marks.unclear[',']!r} may mark decimals or thousands; "
                "give --decimal comma or --decimal point"
            )
        return likely

    def without_total(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The last batch, less a spreadsheet's rows of totals and averages."""
        first = frame[self.names[0]]
        if len(frame) < 3 or first.dtype != pl.String:
            return frame
        name = (first[-1] or "").strip(" :").casefold()
        # `average` can also be a category, in a row like any other.
        stands_out = None in frame.row(-1) or is_number(first[0] or "")
        summary = name in TOTALS or (name in SUMMARIES and stands_out)
        if not summary or (first == first[-1]).sum() > 1:
            return frame
        self.note(f"left out row {frame[ROW][-1]}, which sums up the others")
        return self.without_total(without_empty_rows(frame.head(-1)))


class FrameTable(Table):
    def __init__(self, name: str, frame: pl.DataFrame, names: Sequence[str] = ()) -> None:
        super().__init__(name)
        self.set_names(names or frame.columns)
        self.frame = frame
        self.length = len(frame)

    def part(self, start: int, rows: int) -> pl.DataFrame:
        return self.frame.slice(start, rows)

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        step = BATCH_CELLS // max(len(self.names), 8)
        for start in range(0, self.length, step):
            batch = self.part(start, step)
            batch.columns = self.names
            self.done = min(1, (start + step) / self.length)
            yield numbered(batch, start + 1)


def numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.hstack([pl.Series(ROW, range(first, first + len(frame)))])


def text_frame(
    rows: Iterable[Sequence[str | None]], names: Sequence[str], numbers: Sequence[int]
) -> pl.DataFrame:
    frame = pl.DataFrame(list(rows), dict.fromkeys(names, pl.String), orient="row")
    return frame.hstack([pl.Series(ROW, numbers, pl.Int64)])


def without_empty_rows(batch: pl.DataFrame) -> pl.DataFrame:
    if not all(batch[name].has_nulls() for name in batch.columns[:-1]):
        return batch
    return batch.filter(pl.any_horizontal(pl.nth(range(batch.width - 1)).is_not_null()))


def default_name(place: int) -> str:
    return f"column{place + 1}"


def unused_name(name: str, taken: Collection[str]) -> str:
    free, copy = name, 1
    while free in taken:
        copy += 1
        free = f"{name}_{copy}"
    return free
