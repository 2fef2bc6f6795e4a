"""`tinybayes eval` for a detector: the faults that it catches, and its false alarms."""

import json
from collections.abc import Sequence

import click

from tinybayes import data
from tinybayes.cli import common
from tinybayes.cli.common import show_fact
from tinybayes.inspect.faults import FaultEvaluation
from tinybayes.model import Model


def run(
    model: Model, paths: Sequence[str], options: data.Options, normal: Sequence[str], as_json: bool
) -> None:
    evaluation = FaultEvaluation(model, normal)
    with common.progress("Evaluating") as show:
        reader = data.read_for(model, paths, options, progress=show)
        for _, rows in reader:
            evaluation.add(rows)
    results = evaluation.results()
    notes = reader.notes
    if results["faults"] and results["false_alarms"] is None:
        notes.append("every label is taken as a fault; if one is not, name it with --normal")
    common.show_notes(notes)
    if as_json:
        click.echo(json.dumps(results, ensure_ascii=False))
        return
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
        common.show_table(["Label", "Taken as", unit.capitalize(), "Usual score", "Flagged"], table)
