"""`tinybayes eval`: how well a model does on labelled rows."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tinybayes.cli import common
from tinybayes.cli.common import show_fact
from tinybayes.cli.train_options import normal_option
from tinybayes.errors import TinybayesError
from tinybayes.terminal import columns
from tinybayes.wording import counted, some

if TYPE_CHECKING:
    from tinybayes.model import Model


@click.command("eval")
@common.model_argument
@common.data_argument
@click.option("--json", "as_json", is_flag=True, help="Print the results as one JSON object.")
@normal_option
@common.label_options
@common.file_options
def command(
    model_path: Path, paths: tuple[str, ...], as_json: bool, normal: tuple[str, ...], **given: Any
) -> None:
    """Measure a model on labelled data, with exactly the board's answers.

    For an --anomaly model, every label but a normal one is a fault.

    \b
    Examples:
      tinybayes eval model.bayes test.csv
      tinybayes eval words.bayes other-voices/ --json
    """
    from tinybayes import data
    from tinybayes.inspect.evaluation import Evaluation
    from tinybayes.inspect.faults import FaultEvaluation
    from tinybayes.model import Model

    model, options = Model.read(model_path), data.Options(**given)
    if normal and not model.detects:
        raise TinybayesError("--normal is for a model that was trained with --anomaly")
    evaluation = FaultEvaluation(model, normal) if model.detects else Evaluation(model)
    with common.progress("Evaluating") as show:
        reader = data.read_for(model, paths, options, labelled=not model.detects, progress=show)
        for _, rows in reader:
            evaluation.add(rows)
    results = evaluation.results()
    common.show_notes([*reader.notes, *label_notes(model, results)])
    if as_json:
        click.echo(json.dumps(results, ensure_ascii=False))
        return
    if "events" in results:
        show_events(results)
    if model.detects:
        show_faults(model, results)
    elif results["rows"]:
        show_accuracy(model, results)
        show_classes(model, results)
    click.echo()
    common.show_next("flash", model_path)


def label_notes(model: "Model", results: dict[str, Any]) -> Iterator[str]:
    if results.get("faults") and results["false_alarms"] is None:
        yield "every label is taken as a fault; if one is not, name it with --normal"
    if results.get("unlabelled") and not model.detects:
        yield f"left out {counted(results['unlabelled'], model.unit)} with no label"
    lines = list(zip(results.get("classes", ()), results.get("confusion", ()), strict=True))
    if strangers := [name for name, line in lines[len(model.classes) :] if any(line)]:
        yield f"the model has no class {some(strangers)}, so those {model.unit}s count as wrong"


def show_accuracy(model: "Model", results: dict[str, Any]) -> None:
    lines = [f"{results['accuracy']:.1%} of {counted(results['rows'], model.unit)}"]
    if (guessing := results["majority_accuracy"]) < 1:
        lines[0] += f" (always guessing the commonest class gives {guessing:.1%})"
    if "recording_accuracy" in results:
        voted = (
            f"{results['recording_accuracy']:.1%} of {counted(results['recordings'], 'recording')}"
        )
        lines.append(f"{voted}, each by a vote of its windows")
    show_fact("Accuracy", *lines)
    flagged = f"{results['unknown']:.1%} flagged as unlike the training data"
    show_fact("Unknown", flagged if model.has_flag else "this model has no unknown flag")
    show_fact("Size", f"{results['model_bytes']:,} model bytes")


def show_classes(model: "Model", results: dict[str, Any]) -> None:
    names, confusion = [name[:40] for name in results["classes"]], results["confusion"]
    count = len(model.classes)
    # A label that is only the rest between events has no takes, and is no class.
    shown = [k for k, line in enumerate(confusion) if k < count or any(line)]
    precision, recall = (list(map(percent, results[key])) for key in ("precision", "recall"))
    show_table(
        ["Class", f"{model.unit.capitalize()}s", "Precision", "Recall"],
        [[names[k], f"{sum(confusion[k]):,}", precision[k], recall[k]] for k in shown],
    )
    # Long names would make the matrix too wide, so its columns then go by number.
    numbered = sum(len(name) + 2 for name in names[:count]) > 80
    show_table(
        ["True \\ predicted", *(range(1, count + 1) if numbered else names[:count])],
        [[f"{k + 1} " * numbered + names[k], *confusion[k][:count]] for k in shown],
    )


def show_events(results: dict[str, Any]) -> None:
    lines = []
    if results["events"]:
        found = f"{results['event_recall']:.1%} of {results['events']:,} found in the stream"
        lines.append(f"{found} (F1 {results['event_f1']:.3f})")
    false, hourly = results["false_events"], results["false_events_per_hour"]
    rate = f", or {hourly:.1f} an hour" if hourly else ""
    show_fact(
        "Events", *lines, counted(false, "false event") + rate if false else "no false events"
    )


def show_faults(model: "Model", results: dict[str, Any]) -> None:
    unit = f"{model.unit}s"
    healthy = results["rows"] - results["faults"] - results["unlabelled"]
    if results["caught"] is not None:
        show_fact("Caught", f"{results['caught']:.1%} of {results['faults']:,} faulty {unit}")
    if healthy:
        show_fact(
            "Alarms", f"{results['false_alarms']:.1%} false alarms, of {healthy:,} normal {unit}"
        )
    if results["auroc"] is not None:
        meaning = "1 if every fault scores above all that is normal, 0.5 for a guess"
        show_fact("AUROC", f"{results['auroc']:.3f} ({meaning})")
    if results["unlabelled"]:
        show_fact("Flagged", f"{results['unknown']:.1%} of all {results['rows']:,} {unit}")
    show_fact("Size", f"{results['model_bytes']:,} model bytes")
    table = [
        [
            each["label"][:40],
            "fault" if each["fault"] else "normal",
            f"{each['rows']:,}",
            f"{each['median_anomaly']:.0f}",
            f"{each['flagged']:.1%}",
        ]
        for each in results["labels"]
    ]
    if table:
        show_table(["Label", "Taken as", unit.capitalize(), "Usual score", "Flagged"], table)


def show_table(header: list[Any], rows: list[list[Any]]) -> None:
    click.echo("\n".join(["", *columns([list(map(str, row)) for row in (header, *rows)])]))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
