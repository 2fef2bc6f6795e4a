"""`tinybayes report`: one HTML page about a model."""

from pathlib import Path
from typing import Any

import click

from tinybayes.cli import common
from tinybayes.cli.train_options import normal_option
from tinybayes.errors import TinybayesError
from tinybayes.wording import some


@click.command("report")
@common.model_argument
@click.argument("paths", metavar="[DATA]...", nargs=-1, type=click.Path(allow_dash=True))
@click.option(
    "-o", "--output", metavar="PAGE.html", required=True, type=click.Path(path_type=Path),
    help="The page to write.",
)  # fmt: skip
@normal_option
@common.label_options
@common.file_options
def command(
    model_path: Path, paths: tuple[str, ...], output: Path, normal: tuple[str, ...], **given: Any
) -> None:
    """Write a web page that pictures a model and, with DATA, its results.

    \b
    Example:
      tinybayes report model.bayes test.csv -o report.html
    """
    common.check_output(output, model_path, *paths)
    if output.suffix.lower() not in (".html", ".htm") and common.existing_start(output):
        raise TinybayesError(
            f"{output} exists and is not a page; give -o a name that ends in .html"
        )
    from tinybayes import data
    from tinybayes.files import atomic_write
    from tinybayes.inspect import report
    from tinybayes.model import Model

    model = Model.read(model_path)
    source = some([Path(path).name if path != "-" else "standard input" for path in paths], 3)
    with common.progress("Reporting") as show:
        options = data.Options(**given)
        labelled = not model.detects
        reader = data.read_for(model, paths, options, labelled, progress=show) if paths else None
        batches = (rows for _, rows in reader) if reader else None
        page = report.render(model, model_path.name, batches, source, normal)
    with atomic_write(output) as file:
        file.write(page.encode("utf-8", "replace"))
    common.show_notes(reader.notes if reader else ())
    common.show_fact("Saved", str(output))
    common.show_fact("Next", f"open {output} in a browser")
