"""CSV and its relatives. Polars parses tidy blocks of lines, and the csv module the others."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from tinybayes.data.cells import CONSOLE_CLOCK, NO_NAME, NO_NUMBER, is_number
from tinybayes.data.layout import HEAD_ROWS, lay_out, trimmed
from tinybayes.data.options import Options
from tinybayes.data.splitting import find_separator, split_rows
from tinybayes.data.table import LABEL_NAMES, ROW, numbered, text_frame
from tinybayes.data.text import BLOCK, TextTable
from tinybayes.wording import counted

# What a console puts around a row, and what to keep of it: the clock of Arduino's serial monitor,
# and the brackets of a tuple or list that MicroPython prints.
WRAPPINGS = (
    (rf"(?m)^{CONSOLE_CLOCK}", ""),
    (r"(?m)^[(\[]([^][(),\n]*,[^][()\n]*)[)\]][,;]?$", r"\1"),
)
CLOSING_SEMICOLON = (r'(?m);(?=[", ]*$)', "")
# A line of dashes or the like, between takes.
RULE = r"^\s*[-=*_~#]+\s*$"
# A spreadsheet that opened the file in one column saves each line as a quoted cell.
QUOTED_LINES = ((r'(?m)^"(.*)"$', r"\1"), ('""', '"'))


class Delimited(TextTable):
    def __init__(self, name: str, path: Path, encoding: str, options: Options) -> None:
        super().__init__(name, path, encoding)
        self.wrappings: list[tuple[str, str]] = []
        text = self.head()
        # With room to spare, since later lines may be longer.
        self.line_length = 10 + 5 * len(text) // (4 * text.count("\n") + 1)
        for pattern, kept in WRAPPINGS:
            lines = text.split("\n", HEAD_ROWS)[:HEAD_ROWS]
            if 2 * sum(map(bool, map(re.compile(pattern).match, lines))) >= len(lines):
                self.wrappings.append((pattern, kept))
                text = re.sub(pattern, kept, text)
        if options.separator != ";" and _semicolons_only_close(text):
            self.wrappings.append(CLOSING_SEMICOLON)
            text = _unwrapped(text, [CLOSING_SEMICOLON])
        if not options.separator and _lines_are_quoted(text):
            self.wrappings += QUOTED_LINES
            text = _unwrapped(text, QUOTED_LINES)
        self.separator = options.separator or find_separator(text)
        head = list(islice(split_rows(text, self.separator), HEAD_ROWS))
        rows = [row.cells for row in head]
        start = lay_out(self, rows, options.header)
        # Where commas separate the cells, a number with a point in it is no matter for doubt.
        self.decimal_known = self.separator == "," and '"' not in text
        self._learn_decimal(zip_longest(*rows[start:], fillvalue=""), options.decimal)
        columns = list(zip_longest(*filter(trimmed, rows[start : start + 30]), fillvalue=""))
        # Which columns hold numbers, so that a line without them is known for a remark.
        self.numeric = [2 * sum(map(_has_number, c)) > len(c) for c in columns[: len(self.names)]]
        self.stream = options.stream
        self.first_row = start + 1
        self.skip_lines = head[start - 1].last_line if start else 0
        # Lines that all end in a separator have empty cells past the last column.
        self.fields = max(len(self.names), min(map(len, filter(None, rows[start:])), default=0))

    def first_rows(self, count: int) -> pl.DataFrame:
        size = min(BLOCK, (HEAD_ROWS + count) * self.line_length)
        batch = next(self._batches((), size), pl.DataFrame(schema=self.names))
        return batch.head(count).drop(ROW, strict=False)

    def batches(self, numeric: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        return self._batches(numeric)

    def _batches(self, numeric: Collection[str], size: int | None = None) -> Iterator[pl.DataFrame]:
        row, skip = self.first_row, self.skip_lines
        for text, last in self.blocks(size):
            if skip:
                text, skip = "".join(text.split("\n", skip)[skip:]), 0
            text = _unwrapped(text, self.wrappings)
            doubtful = not self.decimal_known and self.separator != ","
            doubtful = doubtful and ("," in text or "." in text)
            whole = text.rstrip("\n") if last else text
            frame = self._parse_tidy(whole, row, () if doubtful else numeric)
            if frame is None:
                frame, rows = self._parse_untidy(text, row, last)
            else:
                rows = len(frame)
            row += rows
            if doubtful:
                self._learn_decimal(_with_marks(frame[name]) for name in self.names)
            frame = self._without_markers(frame)
            if last and not text.endswith("\n") and _ends_cut_short(frame[self.names[-1]]):
                self.note(f"left out row {frame[ROW][-1]}, which is cut short")
                frame = frame.head(-1)
            if len(frame):
                yield self.without_total(frame) if last else frame

    def _learn_decimal(self, columns: Iterable[Sequence[str]], given: str | None = None) -> None:
        if given or not self.decimal_known:
            found = given or self.find_decimal(columns, "," if self.separator == ";" else "")
            self.decimal, self.decimal_known = found or ".", bool(found)

    def _parse_tidy(self, text: str, row: int, numeric: Collection[str]) -> pl.DataFrame | None:
        """None unless every line has a well-formed cell for each column."""
        quoted = '"' in text
        if self.separator in " \n" or (quoted and self.separator + ' "' in text):
            return None
        data = text.encode()
        spare = [f"\0{place}" for place in range(len(self.names), self.fields)]
        for parsed in [numeric, ()] if numeric and self.decimal == "." else [()]:
            schema = {n: pl.Float64 if n in parsed else pl.String for n in self.names + spare}
            try:
                frame = pl.read_csv(data, has_header=False, separator=self.separator, schema=schema)
            except pl.exceptions.PolarsError:
                continue
            if quoted and len(frame) != text.count("\n") + (not text.endswith("\n")):
                return None  # A cell spans lines, or a stray quote has swallowed some.
            # Polars pads a short line in silence, so where one may be, count the separators.
            padded = frame[self.names[-1]].has_nulls() and (
                quoted or text.count(self.separator) != len(frame) * (self.fields - 1)
            )
            if padded or any(frame[name].count() for name in spare):
                return None
            return numbered(frame.drop(spare) if spare else frame, row)
        return None

    def _parse_untidy(self, text: str, first_row: int, last: bool) -> tuple[pl.DataFrame, int]:
        """The rows of data, and how many rows there are with the others."""
        width = len(self.names)
        lines = list(split_rows(text, self.separator))
        rows = {
            at: row for at, (row, *_) in enumerate(lines, first_row) if len(row) > 1 or trimmed(row)
        }
        end = max(rows, default=0)
        for at, line in enumerate(lines, first_row):
            # A text between tabs may well start with a quote, and a last line may be cut in one.
            if line.stray_quote and self.separator != "\t" and not (last and at == end):
                raise self.error(f"row {at} opens a quote that nothing closes")
        remarks = [at for at, row in rows.items() if len(row) != width and self._is_remark(row)]
        # A scrap of a row, or noise on the wire, is no marker between takes.
        self.garbled.update(
            at for at in remarks if is_number(rows[at][0]) or not rows[at][0].isascii()
        )
        for at in remarks:
            del rows[at]
        ragged = [at for at, row in rows.items() if len(row) < width]
        long = [at for at, row in rows.items() if len(row) > width and len(trimmed(row)) > width]
        # If every line has these cells, none has slipped.
        unheaded = [at for at in long if len(rows[at]) <= self.fields]
        if garbled := sorted({*long} - {*unheaded}):
            problem = (
                f"has {len(trimmed(rows[garbled[0]]))} cells, but the table has {width} columns; "
                f"put quotes around any cell that holds {self.separator!r}, "
                "or give each column a heading"
            )
            # In a log, lines have run together. Among words, a cell more likely lacks its quotes.
            is_log = self.stream or (all(self.numeric[1:-1]) and sum(self.numeric) > 1)
            self.leave_out_garbled(garbled, len(rows) * is_log, problem)
            for at in garbled:
                del rows[at]
        if unheaded:
            left_out = counted(len(unheaded), "remark")
            self.note(f"left out {left_out}, from row {unheaded[0]}, under no heading")
        # Some programs leave off the empty cells that end a line; then the last is not special.
        if last and ragged == [end] and len(rows) > 1:
            self.note(f"left out row {ragged.pop()}, which is cut short")
            del rows[end]
        if ragged:
            self.note(
                f"too few cells in {counted(len(ragged), 'line')}, from row {ragged[0]}, "
                "so the last values there count as missing"
            )
        self.note_remarks(remarks)
        padding = [None] * width
        filled = (([cell or None for cell in row] + padding)[:width] for row in rows.values())
        return text_frame(filled, self.names, list(rows)), len(lines)

    def _is_remark(self, row: list[str]) -> bool:
        """For a line that does not have a cell for each column."""
        if re.match(r"#|[-=*_~]{3}", row[0]) or (len(row) == 1 and len(self.names) > 2):
            return True
        # `--- take 3 ---` and `Take 3` may have a number, but not where the rows start with one.
        return any(self.numeric[:1]) and not _has_number(row[0]) and row[0] not in NO_NAME

    def _without_markers(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Less the rows between takes: a rule, a word, or the header again."""
        ends = [frame[self.names[0]], frame[self.names[-1]]]
        if any(end.dtype != pl.String for end in ends):
            return frame
        all_numbers = ends[0].cast(pl.Float64, strict=False).count() == len(frame)
        if all_numbers and not is_number(self.names[0]):
            return frame
        first, last = (end.str.strip_chars("\ufeff ") for end in ends)
        markers = first.eq_missing(first.name) & last.eq_missing(last.name) & (len(self.names) > 1)
        if self.stream:
            markers |= first.str.contains(RULE) & last.fill_null("-").str.contains(RULE)
            if all(self.numeric):
                words = first.str.contains(r"^#|^[-=* ]*\p{L}") & ~first.is_in([*NO_NUMBER, "inf"])
                # With commas, `ERR,5,3` is a sample. With spaces, `Take 3` is none.
                no_sample = self.separator in " \n" or ~last.fill_null("").str.contains(r"\d")
                markers |= words & no_sample
        return frame.filter(~markers.fill_null(False)) if markers.any() else frame


def _unwrapped(text: str, wrappings: Iterable[tuple[str, str]]) -> str:
    for pattern, kept in wrappings:
        text = re.sub(pattern, kept, text)
    return text


def _semicolons_only_close(text: str) -> bool:
    lines = text.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    closed = sum(line.rstrip('", ').endswith(";") and line.count(";") == 1 for line in lines)
    return 2 * closed >= len(lines) and ";" not in lines[0].rstrip('";, ')


def _lines_are_quoted(text: str) -> bool:
    """Whether quotes hide a table's rows, rather than hold one column of sentences or numbers."""
    lines = text.strip("\n").split("\n")[:HEAD_ROWS]
    if len(lines) < 3 or not all(re.fullmatch(r'"(?:[^"]|"")*+"', line) for line in lines):
        return False
    inner = _unwrapped("\n".join(lines) + "\n", QUOTED_LINES)
    separator = find_separator(inner)
    rows = [row.cells for row in split_rows(inner, separator)]
    even = separator not in " \n" and len({*map(len, rows)}) == 1
    tabular = " " not in inner or any(map(is_number, rows[-1]))
    return even and tabular and not all(map(is_number, inner.split()))


def _with_marks(column: pl.Series) -> list[str]:
    """Some cells from where a column's numbers first have a point or a comma."""
    marked = column.str.contains(r"\d[.,]\d").arg_true()
    return column.slice(marked[0], HEAD_ROWS).drop_nulls().to_list() if len(marked) else []


def _has_number(cell: str) -> bool:
    return bool(re.match(r"\s*[-+−]?\.?\d", cell))


def _ends_cut_short(column: pl.Series) -> bool:
    """Whether the last of a column's few, repeated names is only the start of another."""
    if column.dtype != pl.String or len(column) < 5 or not (last := column[-1]):
        return False
    earlier = column.head(-1)
    return (
        (not is_number(last) or column.name.casefold() in LABEL_NAMES)
        and 2 * earlier.n_unique() <= len(earlier)
        and not (earlier == last).any()
        and earlier.str.starts_with(last).any()
    )
