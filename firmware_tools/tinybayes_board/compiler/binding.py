"""Gives a nested hot function the variables of the function around it.

MicroPython allocates to call a closure over more than a few variables, and viper makes a call to
unbox each. So the function closes over one tuple, `NAME_bound`, and reads it in place. Where that
is declared global, the function's first variable, `register`, gets viper's one free register.
"""

import ast

from tinybayes_board.compiler.inlining import Substitute
from tinybayes_board.compiler.trees import expression, names_in
from tinybayes_board.compiler.viper import POINTERS

MOST_ARGUMENTS = 4  # MicroPython allocates to call a closure with more.


def variables_of(function: ast.FunctionDef) -> dict[str, str]:
    """A function's own variables, with their annotations."""
    found = {a.arg: ast.unparse(a.annotation) if a.annotation else "" for a in function.args.args}
    pending: list[ast.AST] = [*function.body]
    while pending:
        match node := pending.pop():
            case ast.FunctionDef():
                found[node.name] = ""
            case ast.AnnAssign(target=ast.Name(id=name)):
                found[name] = ast.unparse(node.annotation)
            case ast.Name(ctx=ast.Store()):
                found.setdefault(node.id, "")
            case ast.ListComp() | ast.GeneratorExp() | ast.DictComp() | ast.Lambda():
                pass
            case _:
                pending += ast.iter_child_nodes(node)
    return found


def bind(function: ast.FunctionDef, outer: dict[str, str], word_bytes: int) -> list[ast.stmt]:
    """Make `function` read its outer variables from a tuple. Returns what must come before it."""
    used = names_in(function) - variables_of(function).keys()
    names = [name for name in outer if name in used]
    buffers = [name for name in names if outer[name] in POINTERS]
    numbers = [name for name in names if outer[name] == "int"]
    objects = [name for name in names if name not in buffers + numbers]
    if function.name in objects or len(function.args.args) > MOST_ARGUMENTS:
        raise SyntaxError(f"{function.name} calls itself, or takes over {MOST_ARGUMENTS} arguments")
    bound = f"{function.name}_bound"

    def item(name: str) -> str:
        return f"internals.tuple_item(outer_variables, {2 + (numbers + objects).index(name)})"

    Substitute({n: expression(f"internals.object_at({item(n)})") for n in objects}).visit(function)
    entry = [
        f"register = ptr32(internals.address_of({bound}))",
        "outer_variables = int(register)",
        "register = ptr32(internals.word_at(internals.tuple_item(register, 0), internals.ITEMS))",
        *(f"{name} = {item(name)} >> 1" for name in numbers),
        *(
            f"{name} = {POINTERS[outer[name]]}(internals.word_at(register, {at}))"
            for at, name in enumerate(buffers)
        ),
    ]
    function.body[:0] = ast.parse("\n".join(entry)).body
    # The tuple holds the buffers too, so that they are not collected.
    items = ", ".join([*(f"int({name})" for name in numbers), *objects])
    type_code = "I" if word_bytes == 4 else "Q"
    addresses = f"uarray.array({type_code!r}, map(uctypes.addressof, {bound}))"
    return ast.parse(
        "import uarray, uctypes\n"
        f"{bound} = ({''.join(name + ', ' for name in buffers)})\n"
        f"{bound} = ({addresses}, {bound}, {items})"
    ).body
