"""`tinybayes predict`: the input's rows, each with its class, from the PC or from a board."""

import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybayes.cli import common
from tinybayes.errors import TinybayesError
from tinybayes.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from tinybayes.dataset import Dataset
    from tinybayes.model import Model
    from tinybayes_board.client.client import Client

    # The input rows that were answered, and the columns to add to them.
    Answered = tuple[pl.DataFrame, list[pl.Series]]

ALARM = "alarm"
NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".json", ".jsonl", ".bayes")


@click.command("predict")
@common.model_argument
@common.data_argument
@click.option(
    "-o", "--output", metavar="OUT.csv", default="-", type=click.Path(path_type=Path),
    help="The file to write, rather than standard output.",
)  # fmt: skip
@click.option("--proba", is_flag=True, help="Add each class's probability, 0 to 1.")
@click.option("--port", metavar="PORT", help="Ask a board: a device, a pyserial URL, auto or sim.")
@common.file_options
def command(
    model_path: Path,
    paths: tuple[str, ...],
    output: Path,
    proba: bool,
    port: str | None,
    **given: Any,
) -> None:
    """Write DATA as CSV with the answers: class, confidence (0 to 100), unknown and anomaly.

    The anomaly score grows with strangeness, and from 100 up an answer is flagged unknown.

    Columns are matched by name, and extra ones are kept. A model of windows or events writes one
    row for each: that of the sample at which it answered.

    \b
    Examples:
      tinybayes predict model.bayes new.csv -o predictions.csv
      tinybayes predict model.bayes new.csv --port auto
    """
    if proba and port:
        raise TinybayesError("a board's replies hold no probabilities: use --proba without --port")
    if output.suffix.lower() in NOT_CSV:
        raise TinybayesError(f"predict writes CSV, so give -o a name like {output.stem}.csv")
    to_file = str(output) != "-"
    if to_file:
        common.check_output(output, model_path, *paths)
        # Earlier predictions can be made again, but a recording cannot.
        start = common.existing_start(output)
        if start and not re.search(rb"_predicted\W+confidence", start):
            raise TinybayesError(f"{output} exists and holds no predictions; give -o another name")
    from tinybayes import data
    from tinybayes.data.output import RowWriter
    from tinybayes.files import atomic_write
    from tinybayes.inspect.evaluation import NO_EVENTS
    from tinybayes.model import Model

    model = Model.read(model_path)
    blank, model = model.is_blank, model.answering()
    with ExitStack() as stack:
        show = stack.enter_context(common.progress("Predicting"))
        # A board may have been taught categories that the file on the PC has not.
        reader = data.read_for(model, paths, data.Options(**given), grow=bool(port), progress=show)
        board = stack.enter_context(common.connect(port, model)) if port else None
        writer = RowWriter(
            stack.enter_context(atomic_write(output)) if to_file else sys.stdout.buffer,
            [table.names for table, _ in reader.sources],
            "\t" if output.suffix.lower() == ".tsv" else ",",
        )
        answers = flagged = 0
        for cells, rows in reader:
            kept, added = (
                on_board(board, model, cells, rows) if board else on_pc(model, cells, rows, proba)
            )
            writer.write(kept, added)
            answers += len(kept)
            flagged += sum(int(column.sum()) for column in added if column.name == "unknown")
    notes = reader.notes + writer.notes
    if blank and not port:
        notes.append("the model has learned nothing yet; `tinybayes learn` teaches it")
    elif not answers and model.section("EVNT"):
        notes.append(NO_EVENTS)
    common.show_notes(notes)
    if to_file:
        count = counted(answers, "event" if model.section("EVNT") else model.unit)
        flag = "with an alarm" if model.detects else "flagged unknown"
        common.show_fact("Answered", count + f", {flagged:,} of them {flag}" * bool(flagged))
        common.show_fact("Saved", str(output))
        common.show_next("explain", model_path, Path(paths[0]) if paths[0] != "-" else "DATA")


def answer_columns(
    model: "Model", names: Any, confidence: Any, unknown: Any, anomaly: Any
) -> list["pl.Series"]:
    import polars as pl

    classes, flags = pl.Series(names, dtype=pl.String), pl.Series(unknown).cast(pl.Boolean)
    if model.detects:  # Its one class is "normal", which a fault must not be called.
        classes = classes.set(flags, ALARM)
    return [
        classes.alias(f"{model.label}_predicted"),
        pl.Series("confidence", confidence),
        flags.cast(pl.UInt8).alias("unknown"),
        pl.Series("anomaly", anomaly, pl.Int32),
    ]


def on_pc(model: "Model", cells: "pl.DataFrame", rows: "Dataset", proba: bool) -> "Answered":
    import polars as pl

    from tinybayes.inspect.evaluation import scored

    predictions, _, places = scored(model, rows)
    names = pl.Series(model.classes).gather(predictions.best)
    added = answer_columns(
        model, names, predictions.confidence, predictions.unknown, predictions.anomaly
    )
    if proba:
        shares = predictions.probabilities.round(6).T
        added += [pl.Series(f"p_{name}", p) for name, p in zip(model.classes, shares, strict=True)]
    return cells[places], added


def on_board(board: "Client", model: "Model", cells: "pl.DataFrame", rows: "Dataset") -> "Answered":
    from tinybayes.inspect.on_board import replies

    with common.progress("Asking the board") as show:
        answered = replies(board, model, rows, show)
    fields = ("label", "confidence", "unknown", "anomaly")
    columns = ([getattr(reply, field) for reply in answered.values()] for field in fields)
    return cells[list(answered)], answer_columns(model, *columns)
