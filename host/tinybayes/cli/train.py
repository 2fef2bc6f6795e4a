"""`tinybayes train`: from data files to a model file."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybayes.cli import common, understood
from tinybayes.cli import train_outcome as outcome
from tinybayes.cli.common import progress, show_fact, show_notes
from tinybayes.cli.train_options import column_options, job_options, model_options
from tinybayes.errors import TinybayesError
from tinybayes.settings import Settings

if TYPE_CHECKING:
    from tinybayes.data import Options
    from tinybayes.dataset import Dataset


@click.command("train")
@common.data_argument
@common.model_output
@job_options
@common.label_options
@column_options
@click.option(
    "--like", metavar="MODEL", type=click.Path(path_type=Path),
    help="Count the rows into the bins and words of this model, so that the results can be merged.",
)  # fmt: skip
@model_options
@click.option("--details", is_flag=True, help="Also show the kind of model and its parts.")
@common.layout_options
def command(
    paths: tuple[str, ...], output: Path, like: Path | None, details: bool, **given: Any
) -> None:
    """Train a model on a table, gestures, sounds or a machine's normal running.

    DATA is CSV, a serial log, JSON, Excel, ARFF, Parquet or WAV, or - for standard input. Files or
    folders with no label column are one class each. The label is a column called label, class or
    target, or else the last one.

    \b
    Examples:
      tinybayes train readings.csv -o model.bayes
      tinybayes train apple.csv banana.csv -o fruit.bayes --budget 1k
      tinybayes train gestures.csv -o gestures.bayes --window 128 --hop 64
      tinybayes train sounds/ -o sounds.bayes
      tinybayes train takes/ -o wand.bayes --events
      tinybayes train healthy.csv -o fan.bayes --anomaly --window 128
    """
    common.check_model_output(output, *paths, *filter(None, [like]))
    from tinybayes import data

    chosen = {field.name: given.pop(field.name) for field in fields(Settings)}
    chosen = {k: v for k, v in chosen.items() if v is not False and v not in (None, (), {})}
    settings = Settings(**chosen)
    if settings.normal and not settings.anomaly:
        raise TinybayesError("--normal needs --anomaly")
    if settings.background and not settings.events:
        raise TinybayesError("--background needs --events")
    if settings.takes_samples and given["time_of_day"]:
        raise TinybayesError("--time-of-day is for tables, not for --window or --events")
    options = data.Options(**given).suiting(settings)
    if like is None:
        train_new(paths, options, settings, output, details)
    elif chosen or options.columns or options.types or options.time_of_day:
        raise TinybayesError("--like takes its columns and settings from the model, so give none")
    else:
        train_like(paths, options, like, output)


def train_new(
    paths: tuple[str, ...], options: "Options", settings: Settings, output: Path, details: bool
) -> None:
    from tinybayes import data
    from tinybayes.train.jobs import train_on

    with progress("Reading") as show:
        read = data.read_training(paths, options, show)
    dataset = read.outline if read.outline.sound else read.dataset
    if not (settings.takes_samples or dataset.sound) and (
        settings.hop or settings.rate_hz or settings.smooth > 1
    ):
        raise TinybayesError("--hop, --rate and --smooth need --window")
    understood.show(read, takes_known=not settings.events)
    understood.stop_if_absurd(read, one_class_will_do=settings.events)
    settings = with_exact_names(settings, dataset)
    with progress("Training") as show:
        trained = train_on(read, settings, show)
    model = trained.model
    show_notes(understood.short_take_notes(read, model))
    if read.rows > len(dataset) and not dataset.sound:
        sample = f"an even sample of {len(dataset):,} rows"
        if settings.anomaly:
            trained.facts["Sample"] = f"fitted on {sample}"
        elif settings.em or not model.section("CNTS"):
            trained.facts["Sample"] = (
                f"fitted on {sample}; a plain --kind without --em counts them all"
            )
        else:
            from tinybayes.train import plain

            with progress("Counting") as show:
                reader = data.Reader(
                    model, read.sources, read.options, labelled=True, progress=show
                )
                model = plain.like(model, (rows for _, rows in reader), as_base=True)
            trained.facts["Sample"] = f"bins chosen on {sample}, then all rows counted"
    model.save(output)
    outcome.show_trained(trained, model, output, details)


def train_like(paths: tuple[str, ...], options: "Options", like: Path, output: Path) -> None:
    from tinybayes import data
    from tinybayes.model import Model
    from tinybayes.train import plain

    pattern = Model.read(like)
    if not pattern.section("CNTS") or pattern.section("FRAM"):
        raise TinybayesError(
            f"--like needs a model of a plain --kind with no --window; {like} is not"
        )
    with progress("Counting") as show:
        reader = data.read_for(pattern, paths, options, labelled=True, progress=show)
        model = plain.like(pattern, (rows for _, rows in reader))
    model.save(output)
    show_notes(reader.notes)
    show_fact("Rows", f"{reader.converter.rows:,}")
    show_fact("Model", f"the bins and vocabulary of {like}, with the counts of these rows")
    outcome.show_saved(model, output)
    common.show_next("merge", output, "OTHER.bayes", "-o", "merged.bayes")


def with_exact_names(settings: Settings, dataset: "Dataset") -> Settings:
    """Spell the settings' columns and classes as the data does, and bin the time of day."""
    from tinybayes.data import HOUR_OF_DAY
    from tinybayes.data.header import Header

    columns = Header((column.name for column in dataset.columns), noun="input")
    classes = Header(dataset.classes, noun="class")

    def exact(values: Any, header: Header, option: str) -> dict[str, Any]:
        return {
            header.find(name + HOUR_OF_DAY) or header.require(name, option): value
            for name, value in values.items()
        }

    kinds = exact(settings.column_kinds, columns, "--column-kind")
    hours = {name: "binned" for name in columns.names if name.endswith(HOUR_OF_DAY)}
    priors = settings.priors
    return replace(
        settings,
        column_kinds=hours | kinds,
        edges=exact(settings.edges, columns, "--edges"),
        thresholds=exact(settings.thresholds, classes, "--threshold"),
        priors=priors if isinstance(priors, str) else exact(priors, classes, "--priors"),
    )
