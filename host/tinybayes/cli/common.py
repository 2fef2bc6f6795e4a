"""What the commands that read data share: options, messages, progress and safe output."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tinybayes.errors import TinybayesError
from tinybayes.terminal import printable

if TYPE_CHECKING:
    from tinybayes.model import Model
    from tinybayes_board.client.client import Client

Command = TypeVar("Command", bound=Callable[..., Any])
# Away from a terminal, progress is a line every so many seconds.
QUIET_SECONDS = 15
MOST_NOTES = 20
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "none": "\n"}
DECIMALS = {"point": ".", "comma": ","}

model_argument = click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
model_output = click.option(
    "-o", "--output", required=True, metavar="MODEL", type=click.Path(path_type=Path),
    help="The model file to write.",
)  # fmt: skip
data_argument = click.argument(
    "paths", metavar="DATA...", nargs=-1, required=True, type=click.Path(allow_dash=True)
)


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _separator(_: object, __: object, value: str | None) -> str | None:
    separator = SEPARATORS.get(value or "", value)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\0'):
        raise click.BadParameter("give one character, or tab, space or none")
    return separator


def _name_words(_: object, __: object, value: str | None) -> int | None:
    if value is not None and value != "all" and not (value.isdecimal() and 0 < int(value) < 100):
        raise click.BadParameter("give a number of words, or all")
    return None if value is None else 0 if value == "all" else int(value)


# Each is named as a field of `data.Options`.
label_options = options(
    click.option("--label", metavar="COL", help="The column that holds each row's class."),
    click.option(
        "--label-files", is_flag=True, help="Label rows with the name of their file or folder."
    ),
    click.option(
        "--name-words", metavar="N|all", callback=_name_words,
        help="How many words of that name are the class.  [default: all but a take's number]",
    ),
    click.option("--ignore-folders", is_flag=True, help="Files' names are classes; folders' not."),
    click.option("--keep-case", is_flag=True, help="Keep apart names that differ only in case."),
)  # fmt: skip
layout_options = options(
    click.option("--group", metavar="COL", help="The column that names each row's recording."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option(
        "--separator", metavar="CHAR", callback=_separator, help="A character, tab, space or none."
    ),
    click.option(
        "--decimal",
        type=click.Choice(list(DECIMALS)),
        callback=lambda _, __, value: DECIMALS.get(value),
        help="The decimal mark.",
    ),
    click.option("--encoding", metavar="NAME", help="The text encoding, such as cp1251."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--channels", metavar="N", type=click.IntRange(1),
        help="If each line is a whole take: how many channels take turns in it.",
    ),
)  # fmt: skip
# `train` has a --rate of its own.
file_options = options(
    layout_options,
    click.option(
        "--rate", "rate_hz", metavar="HZ", type=click.FloatRange(1e-6, 1e6),
        help="A log's sample rate, if not as its clock shows.",
    ),
)  # fmt: skip


def check_output(output: str | os.PathLike[str], *inputs: str | os.PathLike[str]) -> None:
    """Before any work is done, refuse an output that is an input or has no folder to go in."""
    target = Path(output)
    if target.is_dir():
        raise TinybayesError(f"{output} is a folder; give -o a file name")
    if not target.parent.is_dir():
        raise TinybayesError(f"cannot write {output}: there is no folder {target.parent}")
    if not target.is_file():
        return
    for given in map(Path, inputs):
        if str(given) == "-":
            same = _is_standard_input(target)
        elif given.is_dir():
            from tinybayes.data.sources import files_in

            same = any(map(target.samefile, files_in(given)))
        else:
            same = given.exists() and target.samefile(given)
        if same:
            raise TinybayesError(f"{output} is also an input; give -o another name")


def existing_start(output: Path) -> bytes:
    """How the file that -o would replace begins. It may be data, as after `-o *.csv`."""
    if not output.is_file():
        return b""
    with output.open("rb") as file:
        return file.read(1 << 20)


def check_model_output(output: Path, *inputs: str | os.PathLike[str]) -> None:
    """Also refuse to replace a file that is no model."""
    check_output(output, *inputs)
    if output.suffix != ".bayes" and (start := existing_start(output)):
        from ubayes import MAGIC

        if not start.startswith(MAGIC):
            raise TinybayesError(f"{output} exists and is not a model; give -o another name")


def _is_standard_input(path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(sys.stdin.fileno()), path.stat())
    except OSError:
        return False


@contextmanager
def progress(description: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that shows the share done, 0 to 1, on stderr. Short work shows nothing."""
    terminal = sys.stderr.isatty()
    due = time.monotonic() + (0.5 if terminal else QUIET_SECONDS)
    bar = None

    def show(share: float) -> None:
        nonlocal bar, due
        if time.monotonic() < due:
            return
        if not terminal:
            click.echo(f"{description}: {share:.0%}", err=True)
            due = time.monotonic() + QUIET_SECONDS
            return
        if bar is None:
            from tqdm import tqdm

            layout = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
            bar = tqdm(desc=description, total=1, initial=share, leave=False, bar_format=layout)
            stack.enter_context(bar)
        bar.update(min(share, 1) - bar.n)

    with ExitStack() as stack:
        yield show


@contextmanager
def connect(port: str, model: "Model") -> Iterator["Client"]:
    """A client for the board on `port`, which must be running `model`."""
    from tinybayes.learn import lessons
    from tinybayes_board.client.client import Client

    with Client(port) as board:
        theirs, ours = board.require(model.device.id), lessons(model)
        if theirs.learning and theirs.lessons < ours:
            show_notes([f"the file has {ours:,} lessons and the board only {theirs.lessons:,}"])
        yield board


def show_notes(notes: Iterable[str]) -> None:
    lines = list(dict.fromkeys(notes))
    for line in lines[:MOST_NOTES]:
        click.echo(f"Note: {printable(line)}", err=True)
    if len(lines) > MOST_NOTES:
        click.echo(f"Note: and {len(lines) - MOST_NOTES} more notes", err=True)


def show_fact(heading: str, *lines: str) -> None:
    for at, line in enumerate(lines):
        click.echo(f"{'' if at else heading + ':':<9} {printable(line)}")


def show_next(*words: str | Path) -> None:
    """The likely next command, in which no file's name can pass for an option or for shell code."""

    def spelled(word: str | Path) -> str:
        if isinstance(word, str):
            return word
        return "./" * str(word).startswith("-") + word.as_posix()

    show_fact("Next", shlex.join(["tinybayes", *map(spelled, words)]))
