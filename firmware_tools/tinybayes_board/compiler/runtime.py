"""Device source as a board gets it.

Every name that a module defines or imports costs a board memory, and time at each boot. So
whole-number constants are written in place, and what only a type checker reads is dropped.
"""

import ast
import inspect
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

import ubayes
from tinybayes_board.compiler.binding import bind, variables_of
from tinybayes_board.compiler.inlining import Inline
from tinybayes_board.compiler.trees import constant_value, is_marked, names_in
from tinybayes_board.compiler.viper import Signs, to_viper
from ubayes import internals

Scope = dict[str, Any]
# MicroPython searches the filesystem for these at every import, for some 4 ms on a Pico, unless a
# `u` comes first. All firmware that loads our native code knows that form.
BUILT_IN = ("array", "binascii", "io", "json", "select", "struct")


@cache
def build_number() -> int:
    """A checksum of the runtime's source, which ties a kernel to it."""
    paths = sorted(Path(ubayes.__file__).parent.rglob("*.py"), key=Path.as_posix)
    return crc32("".join(path.read_text(encoding="utf-8") for path in paths).encode()) >> 2


def module_source(name: str, word_bytes: int) -> str:
    """A runtime module, for a processor with words of this size, or with 0 as plain bytecode."""
    module = import_module(f"ubayes.{name}".replace("/", ".").removesuffix(".__init__"))
    return board_source(inspect.getsource(module), vars(module), word_bytes)


def board_source(source: str, scope: Scope, word_bytes: int) -> str:
    """`scope` holds what the source's global names stand for."""
    scope = {"internals": internals, **scope}
    tree = Fold(scope, word_bytes).visit(ast.parse(source))
    return ast.unparse(Build(scope, word_bytes).visit(tree))


def constants_in(scope: Scope) -> dict[str, int]:
    return {name: value for name, value in scope.items() if name.isupper() and type(value) is int}


def resolve(name: str, scope: Scope) -> Any:
    """What a global name stands for, or an attribute of one of the runtime's modules."""
    owner, _, attribute = name.partition(".")
    found = scope.get(owner)
    if not attribute:
        return found
    is_ours = isinstance(found, ModuleType) and found.__name__.startswith("ubayes")
    return getattr(found, attribute, None) if is_ours else None


class Prune(ast.NodeTransformer):
    """Leaves a `pass` where all of a body was dropped."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node


class Fold(Prune):
    """Writes constants in place, and drops the branches that they rule out."""

    def __init__(self, scope: Scope, word_bytes: int) -> None:
        self.scope = scope
        self.constants = constants_in(scope) | {
            "NATIVE": word_bytes > 0,
            "WORD": word_bytes,
            "BUILD": build_number(),
            "TYPE_CHECKING": False,
        }

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(self.constants[node.id]) if node.id in self.constants else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        value = resolve(ast.unparse(node), self.scope) if node.attr.isupper() else None
        match node.value:
            case ast.Call(ast.Name("module"), [ast.Constant(str(name))]) if node.attr.isupper():
                value = getattr(ubayes.module(name), node.attr)
        return ast.Constant(value) if type(value) is int else self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        node.names = [n for n in node.names if (n.asname or n.name) not in self.constants]
        return node if node.names and node.module != "ubayes.hot" else None

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        targets = {name for target in node.targets for name in names_in(target)}
        return None if targets <= self.constants.keys() else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        holds = constant_value(node.test)
        return node if holds is None else node.body if holds else node.orelse


@cache
def inline_definition(function: Any, word_bytes: int) -> ast.FunctionDef | None:
    """An `@inline` function, ready to be put in place of a call; None for any other."""
    node = ast.parse(inspect.getsource(function)).body[0]
    if not isinstance(node, ast.FunctionDef) or not is_marked(node, "inline"):
        return None
    Fold(function.__globals__, word_bytes).visit(node)
    Signs(variables_of(node), word_bytes).visit(node)
    Inline(Build(function.__globals__, word_bytes).inline_function).generic_visit(node)
    return node


class Build(Prune):
    """Puts `@inline` functions in place, and makes `@hot` ones viper or plain Python."""

    def __init__(self, scope: Scope, word_bytes: int) -> None:
        self.scope, self.word_bytes = scope, word_bytes
        self.outer: dict[str, str] | None = None

    def inline_function(self, name: str) -> ast.FunctionDef | None:
        found = resolve(name, self.scope)
        is_ours = inspect.isfunction(found) and found.__module__.startswith("ubayes")
        if not is_ours or found.__qualname__ != found.__name__ or found.__name__ == "<lambda>":
            return None
        return inline_definition(found, self.word_bytes)

    def visit_Import(self, node: ast.Import) -> ast.AST:
        for name in node.names:
            if self.word_bytes and name.name in BUILT_IN:
                name.name, name.asname = f"u{name.name}", name.asname or name.name
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        if self.word_bytes and node.module in BUILT_IN:
            node.module = f"u{node.module}"
        node.names = [n for n in node.names if not self.inline_function(n.asname or n.name)]
        return node if node.names else None

    def visit_FunctionDef(self, node: ast.FunctionDef) -> list[ast.stmt]:
        if is_marked(node, "inline"):
            return []
        is_native = is_marked(node, "hot") and self.word_bytes
        marks = ("hot",) if is_native else ("hot", "long_loops")
        node.decorator_list = [m for m in node.decorator_list if ast.unparse(m) not in marks]
        outer, self.outer = self.outer, variables_of(node)
        before: list[ast.stmt] = []
        if is_native:
            Signs((outer or {}) | self.outer, self.word_bytes).visit(node)
            before = [] if outer is None else bind(node, outer, self.word_bytes)
            Fold(self.scope, self.word_bytes).visit(node)
        else:
            self.generic_visit(node)
        Inline(self.inline_function).generic_visit(node)
        self.outer = outer
        return [*before, to_viper(node) if is_native else node]
