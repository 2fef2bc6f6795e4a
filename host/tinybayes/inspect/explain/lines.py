"""Explanations as the lines and columns that `tinybayes explain` prints."""

from collections.abc import Iterable, Iterator, Sequence

from tinybayes.data.thinning import FEW_VALUES, gather
from tinybayes.dataset import Dataset
from tinybayes.inspect.evaluation import require_taught, scored
from tinybayes.inspect.explain import strangeness
from tinybayes.inspect.explain.families import explainer_for
from tinybayes.inspect.explain.measures import scale_note
from tinybayes.inspect.explain.picking import noun, picked
from tinybayes.inspect.explain.shares import Decision, Explainer, Share
from tinybayes.inspect.explain.tables import Table
from tinybayes.model import Model
from tinybayes.terminal import columns, printable
from tinybayes.train import plain

BAR_WIDTH = 20
MOST_LISTED = 12


def text(
    model: Model,
    batches: Iterable[Dataset] | None,
    numbers: Sequence[int] = (),
    only_tables: bool = False,
    everything: bool = False,
) -> str:
    """Why the rows with these numbers, from 1, got their classes; or else the model's tables."""
    require_taught(model)
    if not model.section("TABL"):
        lines = strangeness.text_lines(model, None if only_tables else batches, numbers, everything)
        return "\n".join([*lines, *scale_note(model)]).strip("\n")
    explainer, most = explainer_for(model), None if everything else MOST_LISTED
    if batches is None and not (only_tables or everything):
        # The tables of a stream's features mean little to the eye.
        lines = model_lines(
            explainer, None, most, 0 if model.section("FRAM") else explainer.first_tables
        )
    elif batches is None:
        lines = model_lines(explainer, None, most, most)
    elif only_tables:
        sample = gather((scored(model, batch).rows for batch in batches), FEW_VALUES)
        lines = model_lines(explainer, sample, most, most)
    else:
        lines = row_lines(explainer, batches, numbers, most)
    return "\n".join(lines).strip("\n")


def row_lines(
    explainer: Explainer, batches: Iterable[Dataset], numbers: Sequence[int], most: int | None
) -> Iterator[str]:
    model = explainer.model
    for predictions, rows, i, number in picked(model, batches, numbers):
        decision, title = explainer.decision(predictions, rows, i), noun(model).capitalize()
        yield from decision_lines(f"{title} {number}", decision, model.classes, most)
        if decision.unknown and model.inputs:
            yield from strangeness.why_unknown(model, predictions, rows, i)
        yield ""


def model_lines(
    explainer: Explainer, rows: Dataset | None, most: int | None, most_tables: int | None
) -> Iterator[str]:
    """The classes, then the features and the tables that matter most."""
    model = explainer.model
    if model.section("CNTS"):
        class_rows = plain.read_counts(model)[1]
        total = class_rows.sum()
        priors = [f"{fraction(count, total)} {count / (total or 1):.3f}" for count in class_rows]
        yield from columns([["Class", *model.classes], [f"{model.unit}s", *priors]])
        yield ""
    ranked = explainer.importance(rows)
    weights = [[explainer.features[j].name, f"{share:.1%}"] for j, share in ranked[:most]]
    yield from columns([["Feature", "Weight"], *weights])
    yield from more(len(ranked) - len(weights), "features")
    if most_tables == 0:
        return
    every = list(explainer.tables(rows))
    place: dict[int | None, int] = {j: at for at, (j, _) in enumerate(ranked)}
    chosen = sorted(range(len(every)), key=lambda t: place.get(every[t].feature, 0))[:most_tables]
    yield ""
    if any(table.likelihoods is not None for table in every):
        yield "Each entry is a count of the class's total, then the likelihood after smoothing."
    elif any(table.cells for table in every):
        counted = any(table.counts is not None for table in every)
        start = "a count of the class's rows in DATA, then " * counted
        yield f"Each entry is {start}the evidence for the class in bits: +1 doubles its odds."
    for t in sorted(chosen):
        yield ""
        yield from table_lines(every[t], model.classes)
    yield from more(len(every) - len(chosen), "tables")


def table_lines(table: Table, classes: tuple[str, ...]) -> Iterator[str]:
    def entry(cell: int, k: int) -> str:
        value = f"{table.bits[cell, k]:+z5.1f}"
        if table.counts is None or table.totals is None:
            return value
        if table.likelihoods is not None:
            value = f"{table.likelihoods[cell, k]:.{3 if table.totals.max() < 1000 else 5}f}"
        return f"{fraction(table.counts[cell, k], table.totals[k])} {value}"

    body = [
        [f"  {name}", *(entry(cell, k) for k in range(len(classes)))]
        for cell, name in enumerate(table.cells)
    ]
    heading, *lines = columns([[table.title, *classes * bool(body)], *body])
    yield heading
    yield from (f"  ({printable(note)})" for note in table.notes)
    yield from lines


def decision_lines(
    title: str, decision: Decision, classes: Sequence[str], most: int | None
) -> Iterator[str]:
    best = printable(classes[decision.best])
    flag = ", flagged unknown" * decision.unknown
    yield f"{title}: {best}, confidence {decision.confidence}{flag}"
    if decision.rival is None:
        return
    if decision.overruled:
        yield f"  {printable(classes[decision.rival])} is likelier, but {decision.overruled}."
    shares, rest = decision.shares[:most], decision.shares[most:] if most else []
    whole = sum(abs(share.bits) for share in decision.shares) or 1
    if rest:
        shares.append(Share(f"({len(rest)} more)", "", sum(share.bits for share in rest)))
    total = sum(share.bits for share in shares)
    body = [[s.name, s.value, f"{s.bits:+z.2f}", f"{s.bits / whole:+z.0%}"] for s in shares]
    lines = columns(
        [["Feature", "Value", "Bits", "Share"], *body, ["(total)", "", f"{total:+z.2f}", ""]]
    )
    yield f"  {lines[0]}  + for {best}, - for {printable(classes[decision.rival])}"
    for line, share in zip(lines[1:], shares, strict=False):
        bar = "+-"[int(share.bits < 0)] * round(BAR_WIDTH * abs(share.bits) / whole)
        yield f"  {line}  {bar}".rstrip()
    yield f"  {lines[-1]}".rstrip()


def fraction(count: float, total: float) -> str:
    return "/".join(f"{value:.1f}".removesuffix(".0") for value in (count, total))


def more(count: int, what: str) -> list[str]:
    return [f"... and {count:,} more {what}; --all shows them"] if count else []
