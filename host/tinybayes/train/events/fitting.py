"""Fits an event model to some of the examples: first the mix, then the tables."""

from dataclasses import replace

from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.progress import Progress
from tinybayes.settings import Settings
from tinybayes.signal.events import as_rows
from tinybayes.signal.takes import EventPlan
from tinybayes.train import trainer as training
from tinybayes.train.events.examples import Examples
from tinybayes.train.events.material import Material
from tinybayes.train.events.mixing import with_mix
from tinybayes.train.fit import Fit
from tinybayes.train.trainer import Trained
from ubayes.signal.takes import ZERO

FEW_TAKES = 400


def mixings(plan: EventPlan, material: Material) -> tuple[bool, ...]:
    """Whether to mix the measures into features. Of two answers, validation picks one."""
    if plan.hop:
        # Windows show an event at every stage, amid all kinds of background. No few blends sum
        # that up, so the tables get the measures themselves.
        return (False,)
    # A mix that is fitted to few takes may suit only them. Sound's bands always need one.
    return (True, False) if len(material.takes) < FEW_TAKES and not plan.sound else (True,)


def fit(
    plan: EventPlan,
    examples: Examples,
    material: Material,
    settings: Settings,
    progress: Progress,
    mixed: bool,
    accuracy: float | None = None,
    leeway: float = 1,
) -> Trained:
    if plan.hop:
        settings = replace(settings, events=False)  # For tables shaped like any other model's
    if mixed:
        plan = with_mix(plan, examples, material.background, settings.budget)
    known = examples.take(examples.labels != UNLABELLED)
    rows = as_rows(plan.mixed(known.measures), known.labels, material.outline)
    rows = replace(rows, groups=known.source)
    sections = plan.sections()

    def amend(fit: Fit, rows: Dataset) -> Dataset:
        blueprint = fit.blueprint
        blueprint.columns, blueprint.width = material.outline.columns, len(rows.columns)
        blueprint.sections |= sections
        blueprint.meta |= {"accuracy": accuracy, "leeway": round(leeway, 2)}
        if plan.mix.size:  # For `explain` to trace the features back
            usual = known.measures.mean(axis=0) + ZERO, known.measures.std(axis=0)
            blueprint.meta["usual"] = [part.round().astype(int).tolist() for part in usual]
        return rows

    # Beyond any model's share, the unknown flag gets room for one more centre of each class.
    centres = min(len(rows.classes) * len(plan.mix) // 2, settings.budget // 16)
    reserved = sum(map(len, sections.values())) + centres
    # A plain int is a budget that training will not raise.
    kind = "grouped" if settings.kind == "auto" else settings.kind
    settings = replace(settings, kind=kind, budget=int(settings.budget))
    return training.train(rows, settings, progress, validate=False, reserved=reserved, amend=amend)
