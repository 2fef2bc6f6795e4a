"""`tinybayes learn`: give more rows to a model file or to a board."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybayes.cli import common
from tinybayes.cli.common import show_fact
from tinybayes.cli.train_options import normal_option
from tinybayes.errors import TinybayesError
from tinybayes.wording import counted, some
from tinybayes_board.errors import RowRefused

if TYPE_CHECKING:
    from tinybayes.dataset import Dataset
    from tinybayes.model import Model
    from tinybayes_board.client.client import Client


@click.command("learn")
@common.model_argument
@common.data_argument
@click.option(
    "-o", "--output", metavar="NEW.bayes", type=click.Path(path_type=Path),
    help="The file to write, rather than update MODEL.",
)  # fmt: skip
@click.option(
    "--port", metavar="PORT", help="Teach a board: a device, a pyserial URL, auto or sim."
)
@click.option("--unlearn", is_flag=True, help="Take back rows that a named --kind has counted.")
@click.option(
    "--self-train", is_flag=True, help="Learn unlabelled rows as predicted, where that is sure."
)
@click.option("--weight", metavar="N", type=click.IntRange(1), help="Count each row N times.")
@click.option("--weights", metavar="COL", help="The column of row weights, as whole numbers.")
@normal_option
@common.label_options
@common.file_options
def command(
    model_path: Path,
    paths: tuple[str, ...],
    output: Path | None,
    port: str | None,
    unlearn: bool,
    self_train: bool,
    weight: int | None,
    normal: tuple[str, ...],
    **given: Any,
) -> None:
    """Teach a model file or a board more examples, new classes included.

    An --anomaly model needs no labels: it learns every row as normal.

    With --port the board learns and saves them, and MODEL stays as it is; -o then receives a copy
    of the board's model.

    \b
    Examples:
      tinybayes learn model.bayes more.csv
      tinybayes learn model.bayes cherry.csv --label-files --port auto
    """
    if port and (unlearn or self_train or weight or given["weights"]):
        raise TinybayesError(
            "--port takes labelled rows only: no unlearning, self-training or weights"
        )
    if unlearn and self_train:
        raise TinybayesError("--unlearn needs each row's label, so it cannot go with --self-train")
    if output:
        common.check_model_output(output, *paths)
    import numpy as np

    from tinybayes import data
    from tinybayes.dataset import UNLABELLED
    from tinybayes.model import Model, faults

    model = Model.read(model_path)
    if port:
        from tinybayes.learn import on_board

        board = click.get_current_context().with_resource(common.connect(port, model))
        model = on_board.as_named_on(board, model)
    stream = bool(model.section("FRAM"))
    self_train = self_train and not model.detects  # A detector needs no labels anyway.
    labelled = not (self_train or model.detects)
    reader = data.read_for(model, paths, data.Options(**given), labelled, grow=True)
    count = blank = 0
    # For each batch in hand: its file, and the number there of each row or window to learn.
    origins: list[tuple[str, np.ndarray]] = []

    def located(error: RowRefused) -> TinybayesError:
        at = error.index
        while at >= len(origins[0][1]):
            at -= len(origins.pop(0)[1])
        name, numbers = origins[0]
        return TinybayesError(f"{name}: {unit[:-1]} {numbers[at]}: {error.cause}")

    def batches() -> Iterator["Dataset"]:
        nonlocal count, blank
        for _, rows in reader:
            if stream:
                from tinybayes.signal import windowing

                rows, _ = windowing.windows(model, rows)
            if model.detects:
                rows = faults.as_lessons(model, rows, normal)
            kept = (rows.labels != UNLABELLED) | self_train
            blank += int((~kept).sum())
            rows = rows.take(kept)
            table, lines = reader.converter.latest
            numbers = np.flatnonzero(kept) + 1 if stream else lines.to_numpy()[kept]
            origins.append((table.name, numbers))
            if weight:
                each = np.ones(len(rows)) if rows.weights is None else rows.weights
                rows = replace(rows, weights=weight * each)
            count += len(rows)
            yield rows
        if not count and model.detects:
            raise TinybayesError(
                f"none of the {unit} is labelled normal; name its label with --normal"
            )
        if not count and model.section("EVNT"):
            raise TinybayesError(
                "found no labelled take to learn; to add a long stretch of background, train again"
            )
        if not count:
            raise TinybayesError("no row has a label; --self-train learns from rows that have none")

    unit = f"{model.unit}s"
    if port:
        try:
            classes = teach_board(board, model, list(batches()), output)
        except RowRefused as error:
            raise located(error) from None
    else:
        from tinybayes import learn as learning

        learned = model
        with common.progress("Learning") as show:
            for rows in batches():
                try:
                    learned = learning.learn(
                        learned, rows, lambda part: show(reader.share(part)), unlearn
                    )
                except RowRefused as error:
                    raise located(error) from None
                origins.clear()
        output = output or model_path
        learned.save(output)
        classes = learned.classes
        if self_train:
            blank = count - learning.lessons(learned) + learning.lessons(model)
            count -= blank
    reason = "the model was not sure of" if self_train else "had no label"
    if model.detects:
        reason = "are labelled as faults"
    common.show_notes(
        reader.notes + [f"left out {blank:,} of the {unit}, which {reason}"] * bool(blank)
    )
    show_fact("Undone" if unlearn else "Learned", counted(count, model.unit))
    if model.detects and output:
        ready = Model.read(output).device.ready()
        show_fact(
            "Ready", "it has seen enough" if ready else f"not yet: give it more normal {unit}"
        )
    if new := [name for name in classes if name not in model.classes]:
        show_fact("New", some(new))
    show_fact("Saved", *["on the board"] * bool(port), *[str(output)] * bool(output))
    if output and port:
        common.show_next("report", output, "-o", "report.html")
    elif output:
        common.show_next("flash", output)
    else:
        common.show_next("pull", "--port", str(port), "-o", "learned.bayes")


def teach_board(
    board: "Client", model: "Model", batches: list["Dataset"], output: Path | None
) -> tuple[str, ...]:
    """Returns the board's classes afterwards."""
    from tinybayes.data import board_rows
    from tinybayes.data.convert import join
    from tinybayes.learn import on_board
    from tinybayes.model import Model

    rows = join(batches)
    on_board.check_names(model, rows)
    labels = map(rows.classes.__getitem__, rows.labels.tolist())
    with common.progress("Teaching") as show:
        earlier = board.learn(board_rows(rows), labels, lambda done: show(done / len(rows)))
    if earlier:
        common.show_notes([f"an earlier run had already taught the first {earlier:,}"])
    classes = board.classes()
    if output:
        Model(board.pull()).save(output)
    return classes
