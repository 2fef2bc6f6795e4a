"""Finding the header, and where the data starts, among a file's first rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from tinybayes.data.cells import NO_NUMBER, is_dressed_number, is_number
from tinybayes.data.table import LABEL_NAMES, Table
from tinybayes.wording import counted

HEAD_ROWS = 300
# Lines that are searched for a header: an ESP32 prints a dozen as it starts.
MOST_ABOVE = 40

Row = Sequence[str]


def trimmed(row: Row) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def lay_out(table: Table, head: Sequence[Row], header: bool | None) -> int:
    """Name the table's columns, and return the index of its first row of data.

    `header` says whether there is one, if the user has.
    """
    filled = {at: cells for at, row in enumerate(head) if (cells := trimmed(row))}
    if not filled:
        raise table.error("the file is empty")
    places, rows = list(filled), list(filled.values())
    lengths = Counter(map(len, rows))
    width = max(lengths, key=lambda length: (lengths[length], length))
    top = _best_header(rows, width)
    while top + 1 < len(rows) and _is_title(rows[top], rows[top + 1 :], width):
        top += 1
    if top:
        table.note(f"skipped {counted(top, 'line')} above the table")
    first, body = _uncommented(rows[top], width), rows[top + 1 :]
    if _lacks_row_names(first, body, width):
        first = ["", *first]
    table.has_header = _is_header(first, body) if header is None else header
    if not table.has_header:
        table.set_names([""] * max(len(first), width))
        if len(head[places[top]]) < width and len(body) > 2 and min(map(len, body[:-1])) == width:
            # A capture from a serial port starts wherever the board was in its line.
            table.note(f"left out row {places[top] + 1}, whose start is cut off")
            top += 1
        return places[top]
    table.set_names([*first, *[""] * (width - len(first))])
    while len(rows) - top > 3 and _is_units(rows[top + 1], rows[top + 2 :]):
        top += 1
        table.note(f"skipped row {places[top] + 1}, which holds units or a second header")
    return places[top] + 1


def _best_header(rows: Sequence[Row], width: int) -> int:
    """Of the lines above the data, the likeliest to name the columns; or 0 if none is likely."""
    # Units leave the labels' column blank, so there a second full line is the header, not units.
    later_wins = not any(map(is_number, _column(rows[-20:], width - 1)))
    ranks = {}
    for at, row in enumerate(rows[:MOST_ABOVE]):
        names, body = _uncommented(row, width), rows[at + 1 :]
        if len(names) < width - _lacks_row_names(names, body, width):
            continue
        names = [""] * (width - len(names)) + list(names)
        words = _names_numbers(names, body)
        if words is False or (words is None and at > 2):
            break
        labelled = _names_a_label(names, body)
        if labelled or (words and not _repeats(names, body)):
            distinct = {name for name in names if name not in NO_NUMBER and not is_number(name)}
            full = len(distinct) == len(names) == width
            ranks[at] = labelled, full, names == row, at if full and later_wins else -at
    return max(ranks, key=ranks.__getitem__, default=0)


def _names_a_label(row: Row, body: Sequence[Row]) -> bool:
    return any(
        cell.casefold() in LABEL_NAMES and _column(body, place).count(cell) < 2
        for place, cell in enumerate(row)
    )


def _uncommented(row: Row, width: int) -> Row:
    """numpy writes `# ` before a header. Alone in its cell, `#` heads the row numbers."""
    if row[0] == "#":
        return row[1:] if len(row) == width + 1 else row
    return [row[0].removeprefix("# "), *row[1:]]


def _is_title(row: Row, below: Sequence[Row], width: int) -> bool:
    if row[0].startswith("#") and len(_uncommented(row, width)) != width:
        return True
    if len(row) >= width or is_number(row[0]):
        return False
    if 2 * sum(map(bool, row)) < max(width, 3):
        return True
    # A line such as `Device:,Pico` is shorter than the header that follows it.
    full = next((at for at, other in enumerate(below[:20]) if len(other) >= width), None)
    return full is not None and bool(_names_numbers(below[full], below[full + 1 :]))


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    if not "".join(row).strip("-–—=:"):
        return True
    words = not any(map(is_number, row)) and bool(_names_numbers(row, body))
    return words and not _repeats(row, body)


def _lacks_row_names(row: Row, body: Sequence[Row], width: int) -> bool:
    """R writes a name before each row, but no heading above them."""
    return (
        1 < len(row) == width - 1
        and not any(map(is_number, row))
        and len({cells[0] for cells in body}) == len(body)
        and _is_header(["", *row], body)
    )


def _column(body: Sequence[Row], place: int) -> list[str]:
    return [row[place] for row in body if place < len(row) and row[place] not in NO_NUMBER]


def _repeats(row: Row, body: Sequence[Row]) -> int:
    """How many of a row's cells come again further down their columns."""
    return sum(cell in _column(body, place) for place, cell in enumerate(row))


def _names_numbers(row: Row, body: Sequence[Row]) -> bool | None:
    """Whether `row` has words above the columns of numbers, or None if there are none."""
    for test in (is_number, is_dressed_number):
        words = []
        for place, cell in enumerate(row[:50]):
            below = _column(body[:20], place)
            if cell not in NO_NUMBER and 2 * sum(map(test, below)) > len(below):
                # Among `1st` and `2nd`, a `crew` that comes again is no heading.
                words.append(
                    not test(cell) and (test is is_number or cell not in _column(body, place))
                )
        if words:
            return 2 * sum(words) > len(words)
    return None


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    if not body:
        return not any(map(is_number, row))
    if _names_a_label(row, body):
        return True
    words = _names_numbers(row, body)
    if words is None:
        values = _repeats(row, body) + sum(cell in NO_NUMBER for cell in row if cell)
        # Alone on its line, a sentence is a message, and a word or two is a name.
        return 2 * values < len(row) and (len(row) > 1 or len(row[0].split()) < 3)
    return words or _is_numbered_header(row, body)


def _is_numbered_header(row: Row, body: Sequence[Row]) -> bool:
    """Columns can be named by number: 0, 1, 2 by pandas, or rising wavelengths beside a label."""
    named = [float(cell) for cell in row if cell.isascii() and cell.replace(".", "", 1).isdigit()]
    if len(named) < 3 or any(left >= right for left, right in pairwise(named)):
        return False
    last = _column(body, len(row) - 1)
    new_name = not is_number(row[-1]) and row[-1] not in last and 4 * len(set(last)) < len(last)
    return new_name or list(row) == list(map(str, range(len(row))))
