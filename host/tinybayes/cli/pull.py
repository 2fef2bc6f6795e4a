"""`tinybayes pull`: copy a board's model, with all that it has learned, to the PC."""

from pathlib import Path

import click

from tinybayes.cli import board_options, common
from tinybayes.wording import some


@click.command("pull")
@board_options.port_option
@common.model_output
@click.option(
    "--name", default="model.bayes", show_default=True, help="Which of the board's models."
)
def command(port: str, output: Path, name: str) -> None:
    """Copy a board's model to the PC. The board saves first, and its program then restarts.

    \b
    Example:
      tinybayes pull --port auto -o kitchen.bayes
    """
    common.check_model_output(output)

    from tinybayes.learn import lessons
    from tinybayes.model import Model
    from tinybayes_board.client.client import Client

    with Client(port) as board:
        model = Model(board.pull(name))
    model.save(output)
    common.show_fact("Classes", some(model.classes))
    common.show_fact("Lessons", f"{lessons(model):,}")
    common.show_fact("Saved", str(output))
    common.show_next("report", output, "-o", "report.html")
