"""Doubles the speed of a `@long_loops` function's innermost `for` loops.

Viper keeps a function's first two variables in registers and the rest on the stack, and works
out every subscript's address anew. So here those two are lent to each loop's busiest variables,
and an index that only steps along a buffer is replaced by the address that it stands for. A nested
function has no register to lend.
"""

import ast
from collections import Counter

from tinybayes_board.compiler.trees import SHIFTS, casts_in, expression, names_in, statements

REGISTERS = 2


def terms(index: ast.expr) -> list[str]:
    """The parts of a sum."""
    match index:
        case ast.BinOp(left, ast.Add(), right):
            return terms(left) + terms(right)
    return [ast.unparse(index)]


def stepping(subscript: ast.Subscript, index: str) -> int | None:
    """The `n` of a subscript that adds `index << n`, as a record's field does; 0 for `index`."""
    for part in map(expression, terms(subscript.slice)):
        match part:
            case ast.Name(name) if name == index:
                return 0
            case ast.BinOp(ast.Name(name), ast.LShift(), ast.Constant(int(n))) if name == index:
                return n
    return None


def weighted_uses(node: ast.AST) -> Counter[str]:
    """How often each name is likely to be used in a pass. A branch is taken half of the time."""
    uses: Counter[str] = Counter([node.id] * 8 if isinstance(node, ast.Name) else [])
    for child in ast.iter_child_nodes(node):
        is_branch = isinstance(node, ast.If) and child is not node.test
        uses.update({name: count >> is_branch for name, count in weighted_uses(child).items()})
    return uses


class Walk(ast.NodeTransformer):
    """Rewrites a loop's body for an index that now holds an address within `buffer`."""

    def __init__(self, index: str, scale: int, buffer: str, cast: str, changing: set[str]) -> None:
        self.index, self.buffer, self.cast, self.changing = index, buffer, cast, changing
        self.term = f"{index} << {scale}" if scale else index
        self.shift = SHIFTS[cast] + scale  # From the index to bytes
        self.fixed: dict[str, str] = {}  # Values to work out before the loop, and their names

    def in_bytes(self, count: str, shift: int) -> str:
        if count.isdigit():
            return str(int(count) << shift)
        name = f"{self.index}_bytes_{len(self.fixed)}"
        return self.fixed.setdefault(f"({count}) << {shift}", name)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        parts = terms(node.slice)
        varying = [part for part in parts if names_in(expression(part)) & self.changing]
        if ast.unparse(node.value) != self.buffer or varying != [self.term]:
            return self.generic_visit(node)
        offset = "+".join(f"({part})" for part in parts if part != self.term and not part.isdigit())
        address = self.index + (offset and f" + {self.in_bytes(offset, SHIFTS[self.cast])}")
        node.value = expression(f"{self.cast}({address})")
        node.slice = ast.Constant(sum(int(part) for part in parts if part.isdigit()))
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        as_index = f"{self.index} - int({self.buffer}) >> {self.shift}"
        return expression(as_index) if node.id == self.index else node


class Lend(ast.NodeTransformer):
    """Puts variables in registers, each given as its name and its viper type."""

    def __init__(self, registers: dict[str, tuple[str, str]]) -> None:
        self.registers = registers

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return (
            expression(f"int({self.registers[node.id][0]})") if node.id in self.registers else node
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if isinstance(node.target, ast.Name) and node.target.id not in self.registers:
            return self.generic_visit(node)
        value = ast.BinOp(expression(ast.unparse(node.target)), node.op, node.value)
        return self.visit(ast.Assign([node.target], value, lineno=0))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if place := self.registers.get(ast.unparse(node.targets[0])):
            return statements(f"{place[0]} = {place[1]}({ast.unparse(self.visit(node.value))})")[0]
        return self.generic_visit(node)


class LongLoops(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef) -> None:
        """Moves the first arguments to the stack, which frees their registers."""
        arguments = function.args.args
        self.types = {each.arg: ast.unparse(each.annotation or ast.Name("")) for each in arguments}
        self.defined = set(self.types)
        self.registers = []
        if "register" in (casts := casts_in(function)):
            self.types, arguments = casts, []
        for at, argument in enumerate(arguments[:REGISTERS]):
            name, argument.arg = argument.arg, f"register_{at}"
            self.registers.append((argument.arg, self.types[name]))
            function.body[:0] = statements(f"{name} = {self.types[name]}({argument.arg})")

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.defined |= names_in(node, ast.Store)
        return node

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        if any(isinstance(part, ast.For) for line in node.body for part in ast.walk(line)):
            self.defined |= names_in(node.target)
            return self.generic_visit(node)
        assert isinstance(node.iter, ast.Call)
        index, bounds = ast.unparse(node.target), [*map(ast.unparse, node.iter.args)]
        start, end, step = (*["0"] * (len(bounds) == 1), *bounds, "1")[:3]
        test = expression(f"{index} < {index}_end")
        loop = ast.While(test, [*node.body, *statements(f"{index} += {step}")], [])
        # What the loop's variables start from, wherever that is not what they already hold
        starts = {f"{index}_end": end, index: start}
        for line in loop.body:
            match line:
                case ast.AugAssign(ast.Name(stepped), ast.Add() | ast.Sub()):
                    self.walk(loop, line, stepped, starts)
        return self.in_registers(loop, starts)

    def walk(
        self, loop: ast.While, step: ast.AugAssign, index: str, starts: dict[str, str]
    ) -> None:
        """Turn `index` into an address, if it picks items and changes only by this fixed step."""
        rest = ast.Module([line for line in loop.body if line is not step], [])
        changing = names_in(loop, ast.Store)
        subscripts = (part for part in ast.walk(rest) if isinstance(part, ast.Subscript))
        picked = Counter((ast.unparse(s.value), stepping(s, index)) for s in subscripts)
        buffer, scale = next(
            (each for each, _ in picked.most_common() if None not in each), ("", 0)
        )
        if buffer not in self.types or index in names_in(rest, ast.Store):
            return
        if names_in(step.value) & changing:
            return
        walk = Walk(index, scale or 0, buffer, self.types[buffer], changing)
        walk.visit(rest)
        step.value = expression(walk.in_bytes(ast.unparse(step.value), walk.shift))
        for name in (index, f"{index}_end")[: 1 + (f"{index}_end" in starts)]:
            starts[name] = f"(({starts.get(name, name)}) << {walk.shift}) + int({buffer})"
        starts |= {name: value for value, name in walk.fixed.items()}

    def in_registers(self, loop: ast.While, starts: dict[str, str]) -> list[ast.stmt]:
        """The loop, with its busiest numbers moved into the registers for as long as it runs."""
        uses = weighted_uses(loop)
        numbers = [
            n for n, _ in uses.most_common() if self.types.get(n, n) not in SHIFTS and n != "int"
        ]
        lend = Lend(dict(zip(numbers, self.registers, strict=False)))
        held = [name for name in lend.registers if name in self.defined and name not in starts]
        changed = [name for name in held if name in names_in(loop, ast.Store)]
        # Registers come first: a start may read a variable that is itself about to be set.
        values = {name: name for name in held} | starts
        before = []
        for name in sorted(values, key=lambda name: name not in lend.registers):
            target, cast = lend.registers.get(name, (name, "int"))
            before += statements(f"{target} = {cast}({values[name]})")
        after = [statements(f"{name} = int({lend.registers[name][0]})")[0] for name in changed]
        self.defined |= names_in(lend.visit(loop), ast.Store)
        return [*before, loop, *after]
