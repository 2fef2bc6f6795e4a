"""Small helpers for rewriting Python syntax trees."""

import ast
import pickle
from typing import Any, TypeVar

Tree = TypeVar("Tree")
SHIFTS = {"ptr8": 0, "ptr16": 1, "ptr32": 2}  # For each of viper's pointers, from an index to bytes


def expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def statements(source: str) -> list[ast.stmt]:
    return ast.parse(source).body


def copied(tree: Tree) -> Tree:
    return pickle.loads(pickle.dumps(tree))  # Several times quicker than `deepcopy`


def constant_value(node: ast.expr) -> Any:
    """The value of an expression made of literals alone; otherwise None."""
    if any(isinstance(part, ast.Name | ast.Starred | ast.Slice) for part in ast.walk(node)):
        return None
    return eval(ast.unparse(node))


def names_in(node: ast.AST, context: type = ast.expr_context) -> set[str]:
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


def casts_in(function: ast.FunctionDef) -> dict[str, str]:
    """A nested function's buffers, and the casts that made them."""
    casts = {}
    for line in function.body:
        match line:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name(cast))) if cast in SHIFTS:
                casts[name] = cast
    return casts


def is_marked(node: ast.AST, decorator: str) -> bool:
    return isinstance(node, ast.FunctionDef) and decorator in map(ast.unparse, node.decorator_list)


def unparse(module: ast.Module) -> str:
    """Source with no parentheses in `a, b = x, y`: with them, MicroPython builds a tuple."""
    for node in ast.walk(module):
        match node:
            case ast.Assign(targets=[ast.Tuple()], value=ast.Tuple()):
                node.value = ast.Name(ast.unparse(node.value)[1:-1])
    return ast.unparse(module)
