"""Source that takes codes to cells, scores and the best class.

Viper spills any operand that is not a variable or a constant, so expressions are written as
left-to-right chains.
"""

from tinybayes_board.kernel.text import block, lines, plus
from ubayes import Model, format
from ubayes.format import AT_LEAST, SUBSET, SUM
from ubayes.scoring import BATCH, LOW_NIBBLES
from ubayes.text.bag import MAX_PENALTY, Bag


def unrolled_counts(model: Model) -> Bag | None:
    """A model's bag, if it holds count columns alone, and their lags add up within a word."""
    bag = Bag(model) if model.find("BAGS") else None
    if bag is None or bag.texts:
        return None
    tops = [max(spec[4:6]) for spec in format.inputs(model)[len(model.cells) :]]
    amounts = sum(top << step for top, step in zip(tops, bag.steps, strict=True))
    return None if amounts << model.bits >> 8 >> 31 else bag


class Summer:
    def __init__(self, model: Model) -> None:
        self.bits, self.stride = model.bits, model.stride
        self.classes, self.tables = len(model.scores), len(model.cells)
        self.inputs = format.inputs(model)
        self.tests = format.tests(model)
        self.starts = format.starts(model)
        self.counts = unrolled_counts(model)

    def source(self) -> str:
        statements = []
        for start in range(0, self.tables, BATCH):
            batch = range(start, min(start + BATCH, self.tables))
            pointers = [f"p{t - start}" for t in batch]
            statements.append("register = codes")
            for pointer, t in zip(pointers, batch, strict=True):
                cell, offset = self.cell(t)
                scaled = f"{cell} * {self.stride}" if self.stride > 1 else cell
                statements.append(f"{pointer} = {scaled}{plus(offset * self.stride)} + int(table)")
            statements.append(self.export_cells(pointers, start))
            sums = self.nibble_sums if self.bits == 4 else self.plain_sums
            statements += sums(pointers, start == 0)
        if not self.tables:
            statements += [
                "register = scores",
                *(self.add_to(k, "0", True) for k in range(self.classes)),
            ]
        return lines(
            *statements,
            self.subtract_lags(),
            self.best(),
            "status[0] = best",
            "return refine() if status[2] and is_row else boxed(best)",
        )

    def cell(self, t: int) -> tuple[str, int]:
        """An expression, and the constant that makes it table t's cell."""
        if not self.tests:
            return f"register[{t}]", self.starts[t]
        chain, offset = "", 0
        for operation, first, second, value in self.tests[t]:
            code = f"register[{first}]"
            offset *= 2
            if operation == SUBSET:
                bit = f"({value} >> {code} & 1)"
                if second or max(self.inputs[first][4:6]) > 31:
                    bit = f"({value} >> ({code} & 15) & int({code} >> 4 == {second}))"
                chain = f"(({chain} << 1) + {bit})" if chain else bit
                continue
            code += plus(-value)
            if operation != AT_LEAST:
                code += f" {'+' if operation == SUM else '-'} register[{second}]"
            # A failed test borrows one from the bits above it; the offset pays that back.
            chain = f"({f'({chain} << 10) + ' if chain else ''}{code} >> 9)"
            offset += 1
        return chain, self.starts[t] + offset

    def export_cells(self, pointers: list[str], start: int) -> str:
        """Only a lesson reads the cells, and it gives `model.work` for a row."""
        stride = self.stride
        divide = f"// {stride}" if stride & stride - 1 else f">> {stride.bit_length() - 1}"
        cells = (
            f"register[{t}] = ({p} - int(table)) {divide}" for t, p in enumerate(pointers, start)
        )
        return block("if not is_row", "register = cells", *cells)

    def add_to(self, k: int, value: str, is_first: bool) -> str:
        """`register` points at the scores, which the biases follow."""
        return f"register[{k}] = {value} + register[{k + self.classes * is_first}]"

    def plain_sums(self, pointers: list[str], is_first: bool) -> list[str]:
        return ["register = scores"] + [
            self.add_to(k, " + ".join(f"ptr{self.bits}({p})[{k}]" for p in pointers), is_first)
            for k in range(self.classes)
        ]

    def nibble_sums(self, pointers: list[str], is_first: bool) -> list[str]:
        """Add up to eight classes at once: the even ones masked, the odd ones as the remainder."""
        bits = 8 * min(self.stride, 4)
        mask = LOW_NIBBLES >> 32 - bits
        statements = []
        for word, first in enumerate(range(0, self.classes, 8)):
            loads = [f"ptr{bits}({p})[{word}]" for p in pointers]
            statements.append(f"register = ptr32({mask})")
            statements.append("evens = " + " + ".join(f"({x} & int(register))" for x in loads))
            statements.append(f"odds = {' + '.join(loads)} - evens >> 4")
            statements.append("register = scores")
            for place in range(min(8, self.classes - first)):
                shift = f" >> {place // 2 * 8}" * (place > 1)
                value = f"({'odds' if place & 1 else 'evens'}{shift} & 255)"
                if place == 7:  # Its sum ran off the top of the word.
                    top_bytes = " + ".join(f"ptr8({p})[{4 * word + 3}]" for p in pointers)
                    value = f"({top_bytes} - (evens >> 24 & 255) >> 4)"
                statements.append(self.add_to(first + place, value, is_first))
        return statements

    def subtract_lags(self) -> str:
        """A count column has one cell, whose lags count as many times as its amount."""
        if not self.counts:
            return ""
        full, each = (1 << self.bits) - 1, range(self.classes)
        steps = self.counts.steps
        # Shifting only one way keeps each product within 31 bits.
        shifts = bytes(shift for step in steps for shift in (max(step - 8, 0), max(8 - step, 0)))
        down = " >> down" * (min(steps) < 8)
        return lines(
            f"register = ptr32(int(table) + {self.counts.first * self.stride})",
            f"shifts = int(ptr8({shifts!r}))",
            f"counted = int(codes) + {4 * self.tables}",
            f"end = counted + {4 * len(steps)}",
            f"full = {full}",
            *(f"lag{k} = 0" for k in each),
            block(
                "while counted != end",
                "amount = ptr32(counted)[0] << ptr8(shifts)[0]",
                block(
                    "if amount",
                    "down = ptr8(shifts)[1]" * bool(down),
                    *(f"lag{k} += ({self.value(k)} ^ full) * amount{down}" for k in each),
                ),
                f"register = ptr32(int(register) + {self.stride})",
                "shifts += 2",
                "counted += 4",
            ),
            "register = scores",
            f"full = {MAX_PENALTY}",
            *(block(f"if lag{k} < full", self.add_to(k, f"full - lag{k}", False)) for k in each),
        )

    def value(self, k: int) -> str:
        """Class k's value in the cell that `register` points at."""
        if self.bits == 4:
            return f"(ptr8(register)[{k >> 1}] {'>> 4' if k & 1 else '& 15'})"
        return f"ptr{self.bits}(register)[{k}]"

    def best(self) -> str:
        """From the last class down, so that the first of equals wins."""
        last = self.classes - 1
        challenges = (
            block(f"if register[{k}] >= top", f"top = register[{k}]", f"best = {k}")
            for k in reversed(range(last))
        )
        return lines(f"best = {last}", f"top = register[{last}]", *challenges)
