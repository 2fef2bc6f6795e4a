"""Source that turns a row into codes, and leaves `register` pointing at them.

Straight-line code reads the kind of number that the model was trained on, from an array or a list.
It leaves `strange` negative if it meets anything else, and the runtime's loop then reads the row.
Likewise, only a row that is out of range goes through the runtime's `encode`.
"""

from tinybayes_board.compiler import word_bytes
from tinybayes_board.kernel.text import block, lines, plus
from ubayes import Model, format
from ubayes.format import CATEGORY, EXPONENT_BIAS

# A 16-bit value can be shifted this far within a word.
SHORT_EXPONENTS = range(-14, 16)
MOST_EDGES = 256  # In all. Each takes some 30 bytes of code.
FEW_CODES = 4


def with_edges(
    column: int, reach: int, exponent: int, low: int, top: int, fill: int, edges: tuple[int, ...]
) -> tuple[int, int, int, int, int, int, tuple[int, ...]]:
    """Most values lie off a grid of very few codes, so it is read as the bins that equal it."""
    if not edges and reach != CATEGORY and top < FEW_CODES:
        margin = top + 1 << reach
        edges = (low - margin, *range(low + 1, low + top + 1), low + top + margin)
    return column, reach, exponent, low, top, fill, edges


class Encoder:
    def __init__(self, model: Model, arch: str, integral: bool) -> None:
        self.arch, self.width = arch, model.width
        self.spare_bits = 8 * word_bytes(arch) - 32
        self.inputs = [with_edges(*spec) for spec in format.inputs(model)]
        self.each = range(len(self.inputs))
        self.reads_lists = all(spec[1] != CATEGORY for spec in self.inputs)
        self.whole = integral and all(spec[2] in SHORT_EXPONENTS for spec in self.inputs)
        self.edges = sum(len(spec[6]) for spec in self.inputs)
        # `levels` doubles as the array that a list's numbers are copied to.
        self.scratch_words = max(len(self.inputs), max(spec[0] for spec in self.inputs) + 1)

    def source(self) -> str:
        count = len(self.inputs)
        carefully = f"read_levels(row, {self.width}, types, convert, records, {count}, levels, 0)"
        level = f"(codes[j] << {self.spare_bits} >> {self.spare_bits}) + input_low(records, j)"
        restore = block(f"for j in range({count})", f"levels[j] = {level}")
        return lines(
            "register = codes",
            "is_row = 1",
            "strange = outside = -1",
            self.quickly() if self.edges <= MOST_EDGES else "",
            block(
                "if outside",
                # Given `model.work` itself, score the codes that are there already.
                block("if same(row, work)", "is_row = 0"),
                block(
                    "else",
                    block("if strange < 0", carefully),
                    block("else", restore),
                    f"status[1] = encode(levels, records, edges, {count}, codes)",
                ),
            ),
        )

    def quickly(self) -> str:
        form = "SHORTS" if self.whole else "FLOATS"
        unbox = self.unbox_ints() if self.whole else self.unbox_floats()
        binned = [j for j in self.each if self.inputs[j][6]]
        return lines(
            "items = address_of(row)",
            "known = address_of(types)",
            f"kind = kind_of(items, known, {self.width})",
            block(f"if kind == {form}", "items = word_at(items, ITEMS)", "strange = 0"),
            block(
                "elif holds_objects(kind)",
                "items = items_of(items, kind)",
                "strange = 0",
                "register = ptr32(levels)",
                unbox,
                "items = int(levels)",
                "register = codes",
            )
            * self.reads_lists,
            block(
                "if strange >= 0",
                self.shorts() if self.whole else self.floats(),
                f"outside = {self.out_of_range()}" + " | strange >> 31" * (not self.whole),
                "status[1] = 0",
                block("if not outside", *(self.store(j, self.bin(j)) for j in binned))
                * bool(binned),
            ),
        )

    def code(self, j: int) -> str:
        spare = self.spare_bits
        return f"(register[{j}] << {spare} >> {spare})" if spare else f"register[{j}]"

    def store(self, j: int, value: str) -> str:
        return f"register[{j}] = {value}"

    def columns(self) -> list[int]:
        return sorted({spec[0] for spec in self.inputs})

    def unbox_ints(self) -> str:
        """An int is stored as twice itself plus one, so adding 0xFFFF maps 16 bits to 0x1FFFE."""
        statements = []
        for column in self.columns():
            statements += [
                f"item = word_at(items, {column})",
                f"ptr16(register)[{column}] = item >> 1",
                "strange = item + 0xFFFF | strange",
            ]
        return lines(*statements, "strange = -1 if strange & ~0x1FFFE else 0")

    def unbox_floats(self) -> str:
        statements = ["float_type = tuple_item(known, FLOAT)"]
        for column in self.columns():
            statements += [
                f"item = word_at(items, {column})",
                block("if item & 3 or word_at(item, TYPE) != float_type", "strange = -1"),
                block("else", f"register[{column}] = float_bits(item)"),
            ]
        return lines(*statements)

    def shorts(self) -> str:
        statements = []
        spare = self.spare_bits + 16
        for j, (column, _, exponent, low, *_) in enumerate(self.inputs):
            level = f"(ptr16(items)[{column}] << {spare} >> {spare + exponent})"
            statements.append(self.store(j, level + plus(-low)))
        return lines(*statements)

    def floats(self) -> str:
        """Shift each mantissa into place. A shift that comes out negative is strange."""
        statements = ["fraction = 0x7FFFFF", "unit = 0x800000"]
        for j, (column, _, exponent, low, _, _, edges) in enumerate(self.inputs):
            statements.append(f"register = ptr32(ptr32(items)[{column}])")
            bits, flip = "int(register)", ""
            power = "int(uint(register) >> 23)"  # A sign bit makes the shift negative.
            if (edges[0] if edges else low) < 0:
                # floor(-x) is the complement of floor(the float just below x).
                sign = f"0 - ({bits} >> 31)" if self.spare_bits else f"{bits} >> 31"
                statements += [f"sign = {sign}", f"register = ptr32({bits} + sign)"]
                power, flip = f"({bits} >> 23 & 255)", " ^ sign"
            mantissa, scale = f"({bits} & fraction | unit)", exponent + EXPONENT_BIAS
            if max(map(abs, edges), default=0) >> 24:  # Such levels have 5 bits more than a float.
                mantissa, scale = f"({mantissa} << 5{' | sign & 31' * bool(flip)})", scale + 5
            statements += [f"shift = {scale} - {power}", "strange |= shift"]
            if not self.arch.startswith("arm"):  # The others heed only a count's low bits.
                statements.append(block("if shift > 31", "shift = 31"))
            level = f"({mantissa} >> shift{flip})"
            statements.append(f"codes[{j}] = {level}{plus(-low)}")
        return lines(*statements, "register = codes")

    def out_of_range(self) -> str:
        """An expression that is zero if every variable is within its input's range."""
        whole_bytes, others = [], []
        for j, (_, _, _, low, top, _, edges) in enumerate(self.inputs):
            least, most = (edges[0] - low, edges[-1] - low) if edges else (0, top)
            if (least, most) == (0, 255):
                whole_bytes.append(f"register[{j}]")
            else:
                others.append(f"{self.code(j)}{plus(-least)} | {most} - {self.code(j)}")
        parts = ((whole_bytes, 8), (others, 31))
        return " | ".join(f"({' | '.join(terms)}) >> {shift}" for terms, shift in parts if terms)

    def bin(self, j: int, first: int = 0, last: int | None = None) -> str:
        """A binary search for an input's code, known to be from `first` to `last`."""
        _, _, _, low, _, _, edges = self.inputs[j]
        last = len(edges) - 2 if last is None else last
        if first == last:
            return str(first)
        middle = (first + last + 1) // 2
        below, above = self.bin(j, first, middle - 1), self.bin(j, middle, last)
        return f"({below} if {self.code(j)} < {edges[middle] - low} else {above})"
