"""What `train` says once it has a model: how good it is, how large, and what to do next."""

from pathlib import Path
from typing import TYPE_CHECKING

from tinybayes.cli.common import show_fact, show_next, show_notes
from tinybayes.wording import some

if TYPE_CHECKING:
    from tinybayes.model import Model
    from tinybayes.train.trainer import Trained

MOST_UNUSED = 12


def show_trained(trained: "Trained", model: "Model", output: Path, details: bool) -> None:
    for heading, text in trained.facts.items():
        show_fact(heading, *text.splitlines())
    if trained.measured:
        show_fact("Accuracy", *trained.measured.lines())
    elif not model.detects:
        show_fact("Accuracy", "not measured: there is too little data to hold any out")
    if trained.unused_columns:
        show_fact("Unused", some(trained.unused_columns, MOST_UNUSED))
    if details:
        show_details(trained, model)
    show_saved(model, output)
    show_notes([*trained.notes, *no_better_than_guessing(trained)])
    show_next("flash", output)


def no_better_than_guessing(trained: "Trained") -> list[str]:
    measured = trained.measured
    if not measured or measured.guessing > 0.9999 or measured.low > measured.guessing:
        return []
    if measured.share > measured.guessing + 0.1:
        return []  # The wide range that is printed says it.
    hint = "; --binarize may need to lie among the values" * ("bernoulli" in trained.description)
    return [
        f"the model does little or no better than guessing the commonest class, which scores "
        f"{measured.guessing:.1%}{hint}"
    ]


def show_details(trained: "Trained", model: "Model") -> None:
    from tinybayes.model.blueprint import PREDICTION_SECTIONS

    others = (*PREDICTION_SECTIONS, "NAME", "CATS", "META")
    learning = sum(len(data) for tag, data in model.sections.items() if tag not in others)
    lines = [trained.description]
    if trained.float_accuracy is not None:
        lines.append(f"{trained.float_accuracy:.1%} accurate before rounding to integers")
    if trained.measured:
        lines.append(f"{trained.measured.guessing:.1%} for always the commonest class")
    lines.append(f"{learning:,} bytes of learning state and {model.spare_bytes:,} of spare room")
    show_fact("Details", *lines, f"the file is {len(model.data):,} bytes")


def show_saved(model: "Model", output: Path) -> None:
    show_fact("Size", f"{model.model_bytes:,} model bytes, which a board loads to predict")
    show_fact("Saved", str(output))
