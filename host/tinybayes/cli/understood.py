"""What `train` made of the data, shown before it trains; and a stop if that is plainly wrong."""

import re
from typing import TYPE_CHECKING

from tinybayes.cli.common import show_fact, show_notes
from tinybayes.errors import TinybayesError
from tinybayes.wording import counted, some

if TYPE_CHECKING:
    from tinybayes.data import Training
    from tinybayes.model import Model

# Past so many classes, numbered files are likelier to be recordings than classes.
MOST_NUMBERED_CLASSES = 12
MANY_CLASSES = 20


def show(read: "Training", takes_known: bool = True) -> None:
    """Unless `takes_known`, the trainer has yet to find the takes, and will count them."""
    outline, samples = read.outline, read.options.stream
    show_notes(read.notes)
    if samples:
        takes = sum(takes for _, takes in read.counts.values())
        people = len({recording.subject for recording in outline.recordings})
        by = f", by {people:,} subjects" if people > 1 else ""
        if takes_known:
            show_fact("Takes", f"{takes:,}{by}; {read.rows:,} samples in all")
        else:
            show_fact("Samples", f"{read.rows:,}{by}")
    else:
        show_fact("Rows", f"{read.rows:,}")
    if not read.options.unlabelled or len(outline.classes) > 1:
        show_fact("Label", read.label_origin)
        amounts = [f"{name} ({_amount(read, *count)})" for name, count in read.counts.items()]
        show_fact("Classes", some(amounts if takes_known else outline.classes))
    typed: dict[str, list[str]] = {}
    for column in outline.columns:
        typed.setdefault(column.kind, []).append(column.name)
    if samples and [*typed] == ["numeric"]:
        show_fact("Channels", some(typed["numeric"]))
    else:
        show_fact("Inputs", *(f"{kind}: {some(names)}" for kind, names in typed.items()))
    if samples:
        show_fact("Rate", f"{outline.rate_hz:g} Hz" if outline.rate_hz else "not in the data")
    reasons: dict[str, list[str]] = {}
    for name, why in read.left_out.items():
        reasons.setdefault(why, []).append(name)
    show_fact("Left out", *(f"{some(names)} ({why})" for why, names in reasons.items()))


def _amount(read: "Training", rows: int, takes: int) -> str:
    if not read.options.stream:
        return f"{rows:,}"
    rate_hz = read.outline.rate_hz
    length = f"{rows / rate_hz:,.1f} s" if rate_hz else f"{rows:,} samples"
    return f"{counted(takes, 'take')}, {length}"


def short_take_notes(read: "Training", model: "Model") -> list[str]:
    """For a window that the trainer chose. The reader has told of one that the user gave."""
    from tinybayes.data.takes import short_note, short_takes
    from tinybayes.signal.windowing import layout_of

    if read.options.window or read.outline.sound or not model.section("WNDW"):
        return []
    window = layout_of(model).window
    short, _ = short_takes(read.dataset, window)
    return [short_note(short, window)] if short else []


def stop_if_absurd(read: "Training", one_class_will_do: bool = False) -> None:
    classes = read.outline.classes
    if read.options.unlabelled:
        return
    if len(classes) < 2 and not one_class_will_do:
        raise TinybayesError(
            f"every row is labelled {classes[0]!r}, and a model needs two classes or more. "
            "To learn these rows as normal and flag others, add --anomaly"
        )
    if problem := _bad_names(read) if read.options.label_files else _bad_label_column(read):
        raise TinybayesError(problem)


def _bad_names(read: "Training") -> str | None:
    from tinybayes.data.filenames import first_words
    from tinybayes.data.training import ONE_CLASS_EACH

    classes = read.outline.classes
    if read.options.name_words is not None or len(classes) < 0.8 * len(read.sources):
        return None
    cause = f"nearly every file became a class of its own, such as {classes[0]!r}"
    keep = "If they are all classes, add --name-words all"
    starts = {first_words(name, 1) for name in classes}
    numbered = sum(bool(re.search(r"\d", name)) for name in classes) > 0.8 * len(classes)
    if 1 < len(starts) <= len(classes) / 3 and (len(classes) >= 8 or numbered):
        return f"{cause}; for the classes {some(sorted(starts), 6)}, add --name-words 1. {keep}"
    if numbered and len(classes) > MOST_NUMBERED_CLASSES:
        return f"{cause}; {ONE_CLASS_EACH}. {keep}"
    return None


def _bad_label_column(read: "Training") -> str | None:
    label, classes = read.outline.label, len(read.counts)
    rows, takes = map(sum, zip(*read.counts.values(), strict=True))
    instead = "name the label with --label, or label rows by their file's name with --label-files"
    if read.options.stream and rows < 2 * takes:
        return f"the label {label!r} changes with nearly every sample; {instead}"
    rare = sum(count < 3 for count, _ in read.counts.values())
    if read.label_guessed and classes > MANY_CLASSES and 2 * rare > classes:
        return f"the column {label!r} gives {classes} classes for only {rows:,} rows; {instead}"
    return None
