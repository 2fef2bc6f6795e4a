"""Turns a `@hot` function into viper that means the same."""

import ast

from tinybayes_board.compiler.loops import LongLoops
from tinybayes_board.compiler.trees import (
    SHIFTS,
    casts_in,
    constant_value,
    expression,
    is_marked,
    names_in,
)

POINTERS = {
    "Bytes": "ptr8", "U8": "ptr8", "U16": "ptr16", "I16": "ptr16", "U32": "ptr32", "I32": "ptr32",
}  # fmt: skip
SIGNED_BITS = {"I16": 16, "I32": 32}
# Viper builds a bool for every comparison. Testing a difference takes a Pico half as long.
DIFFERENCES = {
    ast.Eq: "not {a_less_b}",
    ast.NotEq: "{a_less_b}",
    ast.Lt: "{a_less_b} >> 31",
    ast.GtE: "not {a_less_b} >> 31",
    ast.Gt: "{b_less_a} >> 31",
    ast.LtE: "not {b_less_a} >> 31",
}


def to_viper(function: ast.FunctionDef) -> ast.FunctionDef:
    has_long_loops = is_marked(function, "long_loops")
    function.decorator_list = [expression("micropython.viper")]
    for argument in function.args.args:
        written = ast.unparse(argument.annotation or ast.Name("object"))
        kept = written if written in ("int", "bool") else "object"
        argument.annotation = ast.Name(POINTERS.get(written, kept), ast.Load())
    if function.returns and ast.unparse(function.returns) not in ("int", "bool"):
        function.returns = None
    if has_long_loops:
        LongLoops(function).visit(function)
    return Quicken(function).visit(function)


class Signs(ast.NodeTransformer):
    """Extends the sign of each load from a signed buffer, since viper's are all unsigned."""

    def __init__(self, types: dict[str, str], word_bytes: int) -> None:
        self.types = types if word_bytes else {}
        self.word_bits = 8 * word_bytes

    def spare_bits(self, node: ast.expr) -> int:
        buffer = ast.unparse(node.value) if isinstance(node, ast.Subscript) else ""
        return self.word_bits - SIGNED_BITS.get(self.types.get(buffer, ""), self.word_bits)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        spare = isinstance(node.ctx, ast.Load) and self.spare_bits(node)
        return expression(f"{ast.unparse(node)} << {spare} >> {spare}") if spare else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if self.spare_bits(node.target) and not isinstance(node.op, ast.Add | ast.Sub):
            value = ast.BinOp(expression(ast.unparse(node.target)), node.op, node.value)
            return self.visit(ast.Assign([node.target], value, lineno=0))
        return self.generic_visit(node)


class Quicken(ast.NodeTransformer):
    """Rewrites plain statements in the forms for which viper emits the least."""

    def __init__(self, function: ast.FunctionDef) -> None:
        self.casts = casts_in(function)  # These never get a register.
        self.casts.pop("register", None)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """Viper spills a pointer while it works out an index, but not if it is added last."""
        self.generic_visit(node)
        cast = self.casts.get(ast.unparse(node.value))
        if cast is None or isinstance(node.slice, ast.Name) or not names_in(node.slice):
            return node
        index, offset, shift = node.slice, 0, SHIFTS[cast]
        match index:
            case ast.BinOp(left, ast.Add(), ast.Constant(int(number))):
                index, offset = left, number
        match index:
            case ast.BinOp(left, ast.LShift(), ast.Constant(int(number))):
                index, shift = left, shift + number
        scaled = f"(({ast.unparse(index)}) << {shift})" if shift else f"({ast.unparse(index)})"
        node.value = expression(f"{cast}({scaled} + int({ast.unparse(node.value)}))")
        node.slice = ast.Constant(offset)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        """Viper spills a left operand while it works out the right one."""
        self.generic_visit(node)
        if isinstance(node.target, ast.Name) and isinstance(node.op, ast.Add | ast.BitOr):
            swapped = ast.BinOp(node.value, node.op, expression(node.target.id))
            if not isinstance(node.value, ast.Constant):
                return ast.Assign([node.target], swapped, lineno=0)
        return node

    def visit_If(self, node: ast.If | ast.While | ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        node.test = self.condition(node.test)
        return node

    visit_While = visit_If

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        """Casting an address to an object and back, as `internals` does it, changes nothing."""
        match node:
            case ast.IfExp(
                ast.Constant(),
                ast.IfExp(ast.Constant(), address, ast.Constant("")),
                ast.Constant(0),
            ):
                return self.visit(address)
        return self.visit_If(node)

    def condition(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            node.values = [self.condition(value) for value in node.values]
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self.condition(node.operand)
        elif isinstance(node, ast.Compare) and len(node.ops) > 1:
            sides = [node.left, *node.comparators]
            pairs = zip(sides, node.ops, sides[1:], strict=False)
            parts: list[ast.expr] = [ast.Compare(a, [op], [b]) for a, op, b in pairs]
            return self.condition(ast.BoolOp(ast.And(), parts))
        elif isinstance(node, ast.Compare) and "uint" not in names_in(node):
            a, b = node.left, node.comparators[0]
            if form := DIFFERENCES.get(type(node.ops[0])):
                return expression(form.format(a_less_b=less(a, b), b_less_a=less(b, a)))
        return node


def less(a: ast.expr, b: ast.expr) -> str:
    return f"({ast.unparse(a if constant_value(b) == 0 else ast.BinOp(a, ast.Sub(), b))})"
