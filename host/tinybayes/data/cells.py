"""Reading a column of cells as numbers, names or times."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

# `None` and `null` are missing only among numbers: elsewhere they are real names.
NO_NAME = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan")
NO_NUMBER = (*NO_NAME, "na", "None", "none", "NULL", "null", "-", "--", "–", "—", ".")

# What may stand beside a number: a unit, a currency, or a name as in the Arduino plotter's `x:1.5`.
UNIT = r"^\p{L}[\w ]*[:=]\s*|\s?[$€£¥%‰]\s?|\s?°[CF]?$|\s?\p{L}[\p{L}/23]{0,4}$"
UNIT += r"|\s?[°\p{L}]{1,4}/\p{L}{1,3}\^?[23]?$"
DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
DATE += r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4}"
CLOCK = r"(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s?([AaPp][Mm])?"
# The time of arrival that a serial monitor puts before a line.
CONSOLE_CLOCK = r"\[?(\d\d:\d\d:\d\d[.:]\d{3})(?: ?->| >|\]) "
WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
ZONE = r"\s?(?:Z|[A-Z]{2,3}T|UTC)?\s?(?:[+-]\d\d:?\d*)?"
# C's ctime, as in `Mon Mar  4 10:00:00 2024`, puts the clock inside the date.
CTIME = rf"([A-Za-z]{{3}}) +(\d\d?) {CLOCK}{ZONE} ?(?<year>\d{{4}})"
TIMESTAMP = rf"^(?:{WEEKDAY})?(?:(?:(?:{DATE})(?:[T ,_]+{CLOCK})?|{CLOCK}){ZONE}|{CTIME})$"
COMPACT_DATE = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)$"
DATE_FORMATS = (
    "%Y-%m-%d", "%d-%m-%y", "%m-%d-%y", "%d-%m-%Y", "%m-%d-%Y", "%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y",
)  # fmt: skip
DAY = 86400
FORMULA_START = r"\s*[=+\-@＝＋－＠]"

_NUMBER = re.compile(r"[-+−]?[$€£]?[.,]?\d[\d.,' \xa0\u202f]*([eE][-+]?\d+)?\s?[%€]?")
_DECIMAL = re.compile(r"[-+−]?(?:[1-9]\d{0,2}(?:([.,' \xa0\u202f])\d{3})+|\d*)([.,])\d+(?i:e.+)?")
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_DRESSED = re.compile(
    r"[^\W\d][\w ]*[:=]\s*[-+]?[\d.]+|[-+]?[\d.,]+\s?°?(?:[^\W\d]{1,5}|[^\W\d]*/[\w^]+)"
    r"|0x[\da-fA-F]+"
)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def bare_name(cell: str) -> str:
    """Without stray spaces, or the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(rf"^'(?={FORMULA_START})", "", cell.strip()).strip()


def is_dressed_number(cell: str) -> bool:
    """Like `21.5C`, `x:1.5` or `0x1F`. A heading can look the same, as `410nm` does."""
    return bool(_DRESSED.fullmatch(cell))


class Marks:
    """What the points and commas in some columns of cells show about the decimal mark."""

    def __init__(self, columns: Iterable[Sequence[str]]) -> None:
        self.proven: Counter[str] = Counter()
        # For each mark, a cell like 1,234.
        self.unclear: dict[str, str] = {}
        # Such a cell from a column that goes on with 998 and 999, and has no other marks.
        self.grouped = ""
        for column in columns:
            either = []
            for cell in map(str.strip, column):
                if match := _EITHER.fullmatch(cell):
                    either.append(cell)
                    self.unclear.setdefault(match[1], cell)
                elif (match := _DECIMAL.fullmatch(cell)) and match[1] != match[2]:
                    self.proven[match[2]] += 1
            if len(either) > 2 and any(re.fullmatch(r"\s*-?[1-9]\d\d\s*", c) for c in column):
                self.grouped = either[0]


def as_text(cells: pl.Series) -> pl.Series:
    """Typed cells spelled as the board spells them: 3.0 is `3`, and true is `True`."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        spelled = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, spelled, pl.String)
    return cells.cast(pl.String)


def as_numbers(cells: pl.Series, decimal: str = ".") -> tuple[pl.Series, np.ndarray]:
    """Float64 values, and the places of cells that are neither a number nor missing."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64), np.empty(0, np.intp)
    text = as_text(cells)
    if _are_words(text):
        words = ~text.str.strip_chars().is_in(NO_NUMBER)
        return pl.Series(text.name, dtype=pl.Float64).clear(len(text)), words.arg_true().to_numpy()
    values, bad = _parsed(text, decimal)
    if len(bad):
        # Cells such as `5,12` prove their own mark, whichever the rest of the file has.
        others, still_bad = _parsed(text, "," if decimal == "." else ".")
        first, second = (others, values) if len(still_bad) < len(bad) else (values, others)
        values, bad = first.fill_null(second), np.intersect1d(bad, still_bad)
    return values, bad


def _are_words(text: pl.Series) -> bool:
    """Whether no cell can be a number, which spares a column of names the trying."""
    if re.search(r"\d", str(text.first())):
        return False
    return not text.str.contains(r"(?i)\p{N}|inf|nan").any()


def _parsed(text: pl.Series, decimal: str) -> tuple[pl.Series, np.ndarray]:
    plain = text
    if decimal == ",":
        plain = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() == text.null_count():
        return values, np.empty(0, np.intp)
    odd = (values.is_null() & ~text.str.strip_chars().is_in(NO_NUMBER)).arg_true()
    parsed = _formatted(text.gather(odd), decimal, values.count())
    return values.scatter(odd, parsed), odd.filter(parsed.is_null()).to_numpy()


def _formatted(text: pl.Series, decimal: str, plain: int) -> pl.Series:
    """Numbers as spreadsheets show them, from a column that has `plain` ordinary ones too."""
    text = (
        text.str.normalize("NFKC")
        .str.strip_chars()
        .str.strip_suffix(";")
        .str.replace("−", "-", literal=True)
    )
    hexadecimal = text.str.extract(r"^0[xX]([\da-fA-F]{1,15})$").str.to_integer(base=16)
    text = hexadecimal.cast(pl.String).fill_null(text)
    # A unit counts only if the column has it throughout: a lone `12 x` is a bad cell.
    units = text.str.extract(UNIT, 0).drop_nulls()
    if len(units) >= 0.9 * (len(text) + plain) and units.n_unique() == 1:
        text = text.str.replace(UNIT, "")
    text = text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")
    thousands = "[,' ]" if decimal == "." else "[.' ]"
    grouped = text.str.contains(rf"^[-+]?[1-9]\d?\d?({thousands}\d{{3}})+([{decimal}]\d*)?$")
    text = text.str.replace_all(thousands, "").zip_with(grouped, text)
    return text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)


def are_timestamps(cells: pl.Series) -> bool:
    if cells.dtype.is_temporal():
        return cells.dtype != pl.Duration
    text = _usual_clocks(cells.head(200))
    text = text.filter(~text.is_in(NO_NUMBER))
    return text.str.contains(TIMESTAMP).sum() > 0.8 * len(text)


def _usual_clocks(cells: pl.Series) -> pl.Series:
    """Respell `16:40:0:20`, which ends in milliseconds, and `40:00.02`, which has no hour."""
    text = as_text(cells).str.strip_chars()
    if text.head(200).str.contains(r"\d:\d\d?:\d\d?:\d").any():
        parts = text.str.extract_groups(r"^(.*\d):(\d\d?):(\d\d?):(\d+)$").struct.unnest()
        start, minute, second, fraction = parts.get_columns()
        clock = start + ":" + minute.str.zfill(2) + ":" + second.str.zfill(2)
        return (clock + "." + fraction.str.zfill(3)).fill_null(text)
    return text.str.replace(r"^(\d\d:\d\d[.,]\d+)$", "0:${1}")


def clock_seconds(cells: pl.Series) -> np.ndarray:
    """Seconds since midnight, by the clock as written; NaN where a cell has none."""
    parts = _usual_clocks(cells).str.extract_groups(CLOCK).struct.unnest().get_columns()
    hour, minute, second = (
        part.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy() for part in parts[:3]
    )
    afternoon = parts[3].str.to_lowercase() == "pm"
    hour = np.where(
        parts[3].is_null(), hour, hour % 12 + 12 * afternoon.fill_null(False).to_numpy()
    )
    return 3600 * hour + 60 * minute + np.nan_to_num(second)


def days(cells: pl.Series, form: str) -> np.ndarray:
    text = as_text(cells).str.replace(CTIME, "${1} ${2}, ${year}")
    text = text.str.replace(COMPACT_DATE, "${1}-${2}-${3}")
    dates = text.str.extract(DATE, 0).str.replace_all("[/., ]+", "-")
    return dates.str.to_date(form, strict=False).cast(pl.Float64).to_numpy()


def date_format(cells: pl.Series) -> str:
    """The format that reads most cells. Of day-first and month-first, the one with less spread."""

    def misfit(form: str) -> tuple[int, float]:
        read = days(cells, form)
        read = read[read > -100 * 365]  # Any earlier, and a day was taken for the year.
        return -len(read), np.ptp(read) if len(read) else 0

    return min(DATE_FORMATS, key=misfit)
