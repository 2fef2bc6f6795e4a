"""One self-contained page about a model and, if there are rows, its results on them."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version

import jinja2

from tinybayes.dataset import Dataset
from tinybayes.inspect.explain import explainer_for
from tinybayes.inspect.report import detector
from tinybayes.inspect.report.cuts import Cuts
from tinybayes.inspect.report.distributions import distributions
from tinybayes.inspect.report.footprint import footprints
from tinybayes.inspect.report.results import measure
from tinybayes.inspect.report.spectra import spectra
from tinybayes.model import Model
from tinybayes.signal.framing import Framing
from tinybayes.signal.quantities import describe_window
from tinybayes.signal.windowing import layout_of
from tinybayes.wording import counted

MOST_FEATURES = 15


def render(
    model: Model,
    name: str,
    batches: Iterable[Dataset] | None = None,
    source: str = "",
    normal: Sequence[str] = (),
) -> str:
    """`name` and `source` are what the page calls the model and the rows."""
    stream = bool(model.section("FRAM"))
    shared = {
        "name": name,
        "source": source,
        "version": version("tinybayes"),
        "model": model,
        "unit": model.unit,
        "input": what_it_reads(model),
        "footprints": footprints(model),
    }
    if model.detects:
        return template("detector.html").render(shared | detector.facts(model, batches, normal))
    explainer = explainer_for(model)
    cuts = Cuts(model) if model.section("EVNT") else None
    if cuts and batches is not None:
        batches = cuts.watching(batches)
    results, rows = (None, None) if batches is None else measure(explainer, batches)
    ranked = explainer.importance(rows) if model.classes else []
    used = {j for j, _ in ranked}
    # A stream's other features are steps on the way to those that the tables read.
    unused = [] if stream else [c.name for j, c in enumerate(model.columns) if j not in used]
    accuracy = model.meta.get("accuracy")
    return template("classifier.html").render(
        shared,
        kind=explainer.kind,
        validated=accuracy if isinstance(accuracy, float) else None,
        results=results,
        strips=cuts.strips if cuts else [],
        features=[(explainer.features[j].name, share) for j, share in ranked[:MOST_FEATURES]],
        used=len(ranked),
        unused=unused,
        spectra=spectra(model),
        distributions=distributions(explainer, [j for j, _ in ranked], rows),
    )


def what_it_reads(model: Model) -> str:
    count = len(model.columns)
    if not model.section("FRAM"):
        return counted(count, "column")
    framing = Framing.of(model.device)
    source = "sound" if framing.is_sound else counted(count, "channel")
    if model.section("WNDW"):
        return f"{source}, in windows of {describe_window(layout_of(model))}"
    return source + f" at {framing.rate_hz:g} Hz" * bool(framing.rate_hz) + ", once for each event"


def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tinybayes.inspect.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "whole": lambda count: f"{count:,.0f}",
        "size": lambda size: f"{size / 1024:,.1f} kB",
    }
    return environment.get_template(name)
