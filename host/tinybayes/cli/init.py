"""`tinybayes init`: make a blank model, for a board to learn from nothing."""

from pathlib import Path
from typing import Any

import click

from tinybayes.cli import common
from tinybayes.errors import TinybayesError
from tinybayes.settings import Settings
from tinybayes.wording import counted, some

USUAL_CLASSES = 4


@click.command("init")
@click.option(
    "--column", "columns", metavar="NAME[:MIN:MAX]", multiple=True, required=True,
    help="An input. Give one for each value in a row, in order. No range is needed.",
)  # fmt: skip
@click.option(
    "--classes", metavar="N", type=int,
    help=f"Classes to keep room for.  [default: {USUAL_CLASSES}]",
)  # fmt: skip
@click.option("--anomaly", is_flag=True, help="Learn what is normal, and flag all else.")
@click.option("--events", is_flag=True, help="Take raw samples, and learn gestures or words.")
@click.option("--window", metavar="N", type=int, help="Take raw samples, in windows of N.")
@click.option("--hop", metavar="N", type=int, help="Samples from one window to the next.")
@click.option(
    "--rate", "rate_hz", metavar="HZ", type=float,
    help="The sample rate. One column at 4000 Hz or more is sound.",
)  # fmt: skip
@click.option("--label", metavar="COL", default="label", help="What data files call the label.")
@click.option(
    "--forget", metavar="LESSONS", default=0, type=click.IntRange(0, 1 << 24),
    help="Above 0, a new lesson always takes the place of the oldest.",
)  # fmt: skip
@click.option("--bins", hidden=True, expose_value=False)  # Scripts may still give it.
@common.model_output
def command(
    columns: tuple[str, ...], classes: int | None, label: str, output: Path, **given: Any
) -> None:
    """Make a blank model, for a board to teach itself with no training data.

    \b
    Examples:
      tinybayes init --column light --column celsius --classes 3 -o room.bayes
      tinybayes init --column x --column y --column z --anomaly --window 128 -o fan.bayes
      tinybayes init --column x --column y --column z --events --rate 50 -o wand.bayes
    """
    ranges, settings = parse_ranges(columns), Settings(**given)
    if settings.anomaly and classes is not None:
        raise TinybayesError("--anomaly learns only what is normal, so it takes no --classes")
    if settings.events and (settings.anomaly or settings.window or settings.hop):
        raise TinybayesError("--events cannot go with --window, --hop or --anomaly")
    if not settings.takes_samples and (settings.hop or settings.rate_hz):
        raise TinybayesError("--hop and --rate need --window")
    common.check_model_output(output)

    from tinybayes.train import blank

    model = blank.empty(ranges, USUAL_CLASSES if classes is None else classes, settings, label)
    model.save(output)
    unit = "takes" if settings.events else "windows" if settings.takes_samples else "rows"
    count, slots = len(model.device.bias), model.device.kept.slots
    each = (
        "of what is normal"
        if settings.anomaly
        else f"for each of {counted(count, 'class', 'classes')}"
    )
    common.show_fact("Columns", some(list(ranges)))
    common.show_fact("Room", f"{slots} {unit} {each}")
    common.show_fact(
        "Teaching", "model.learn() in your program, tinybayes monitor or tinybayes learn"
    )
    common.show_fact("Saved", str(output))
    common.show_next("flash", output)


def parse_ranges(columns: tuple[str, ...]) -> dict[str, tuple[float, float] | None]:
    ranges: dict[str, tuple[float, float] | None] = {}
    for text in columns:
        name, span = text, None
        if ":" in text:
            try:
                name, low, high = text.rsplit(":", 2)
                span = float(low), float(high)
            except ValueError:
                raise TinybayesError(f"--column takes NAME or NAME:MIN:MAX, not {text!r}") from None
        if not name or name in ranges:
            raise TinybayesError(f"--column {text}: each column needs a name of its own")
        ranges[name] = span
    return ranges
