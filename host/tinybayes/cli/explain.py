"""`tinybayes explain`: a model's tables, or why it gave a row its class."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybayes.cli import common
from tinybayes.errors import TinybayesError
from tinybayes.wording import some

if TYPE_CHECKING:
    from tinybayes.dataset import Dataset
    from tinybayes.model import Model


@click.command("explain")
@common.model_argument
@click.argument("paths", metavar="[DATA]...", nargs=-1, type=click.Path(allow_dash=True))
@click.option(
    "--row", "numbers", metavar="N", multiple=True, type=click.IntRange(min=1),
    help="A row, window or event of DATA to explain, counting from 1. Default: the first few.",
)  # fmt: skip
@click.option("--values", metavar="A,B,...", help="Explain this row, or this text.")
@click.option("--tables", is_flag=True, help="Print the tables, with DATA's words and counts.")
@click.option("--all", "everything", is_flag=True, help="List every table, feature and word.")
@common.label_options
@common.file_options
def command(
    model_path: Path,
    paths: tuple[str, ...],
    numbers: tuple[int, ...],
    values: str | None,
    tables: bool,
    everything: bool,
    **given: Any,
) -> None:
    """Show what a model goes by or, with DATA, why it gave each answer.

    For an --anomaly model, it shows what normal is, or what is off in the strangest of DATA.

    \b
    Examples:
      tinybayes explain model.bayes
      tinybayes explain model.bayes test.csv --row 12
      tinybayes explain weather.bayes --values sunny,cool,high,TRUE
    """
    if numbers and not paths:
        raise TinybayesError("--row needs DATA to take the row from")
    if values is not None and paths:
        raise TinybayesError("give either DATA or --values")
    if tables and (numbers or values is not None):
        raise TinybayesError("--tables explains the model, so it takes no --row or --values")
    from tinybayes import data
    from tinybayes.inspect.explain import lines
    from tinybayes.model import Model

    model = Model.read(model_path)
    reader = data.read_for(model, paths, data.Options(**given)) if paths else None
    batches: Iterable[Dataset] | None = (rows for _, rows in reader) if reader else None
    if values is not None:
        batches = [typed_row(model, values)]
    click.echo(lines.text(model, batches, numbers, tables, everything))
    common.show_notes(reader.notes if reader else ())
    click.echo()
    common.show_next("report", model_path, "-o", "report.html")


def typed_row(model: "Model", values: str) -> "Dataset":
    import polars as pl

    from tinybayes import data

    if model.section("FRAM"):
        raise TinybayesError("this model takes a stream of samples, so give DATA, not --values")
    names = [column.name for column in model.columns]
    # A lone text may hold commas and quotes of its own.
    lone = [column.kind for column in model.columns] == ["text"]
    cells = [values] if lone else next(csv.reader([" ".join(values.splitlines())])) or [""]
    if len(cells) != len(names):
        raise TinybayesError(
            f"--values has {len(cells)} values; the model takes {len(names)}: {some(names)}"
        )
    return data.frame_for(model, pl.DataFrame([cells], schema=names, orient="row"))
