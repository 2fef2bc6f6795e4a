"""`tinybayes merge`: combine what several boards have learned."""

from pathlib import Path

import click

from tinybayes.cli import common
from tinybayes.errors import TinybayesError
from tinybayes.wording import some

MODEL = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("merge")
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True, type=MODEL)
@click.option(
    "--start", metavar="MODEL", type=MODEL,
    help="The model that all were copied from, if it had already learned lessons of its own.",
)  # fmt: skip
@click.option(
    "--separate", is_flag=True,
    help="The models were taught apart: merge them even if they seem to share lessons.",
)  # fmt: skip
@common.model_output
def command(paths: tuple[Path, ...], start: Path | None, separate: bool, output: Path) -> None:
    """Combine models that started as one. New classes and categories are matched by name.

    \b
    Example:
      tinybayes merge kitchen.bayes hall.bayes -o house.bayes
    """
    if len({path.resolve() for path in paths}) < max(2, len(paths)):
        raise TinybayesError("merge takes two or more models, each named once")
    common.check_model_output(output, *paths, *([start] if start else []))

    from tinybayes import learn as learning
    from tinybayes.model import Model

    models = list(map(Model.read, paths))
    merged = learning.merge(models, Model.read(start) if start else None, separate)
    merged.save(output)
    common.show_fact("Classes", some(merged.classes))
    common.show_fact("Lessons", f"{learning.lessons(merged):,}")
    common.show_fact("Saved", str(output))
    common.show_next("flash", output)
