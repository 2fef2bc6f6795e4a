"""What a board must show before a flash goes ahead: the PC's answers, and a sensor that fits."""

import base64
import json
import random
import struct
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ubayes
from tinybayes_board.errors import BoardError
from tinybayes_board.on_board.trial import Trial
from ubayes import format
from ubayes.signal.sections import parse_frames

ROWS = 6
LESSON_WEIGHT = 50  # Enough that even a cautious rule changes the tables
WORDS = "the a you to free call now 0 stop error on off é".split()  # noqa: SIM905
# A step takes no more values than this, to spare the board's memory and the PC's patience.
STEP_VALUES = 512
SWING = 4096  # Levels, about the middle of a channel's range
SAMPLE_FORMS = ("list", "floats", "shorts", "block")
TAKE_SAMPLES, TAKE_SPECTRA = 64, 8

Row = tuple[bytes, dict[int, str | None]]  # Its numbers, and its names and texts by column
Range = tuple[int, int, bytes]


class Step(NamedTuple):
    subject: str  # What the user is told was tried
    method: str  # Of `Trial`
    arguments: tuple[Any, ...] = ()


def expected_results(model: bytes) -> list[tuple[Step, Any]]:
    """Each step of a model's trial, with its result on the PC."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "trial.bayes")
        copy.write_bytes(model)
        trial = Trial(str(copy))
        return [(s, getattr(trial, s.method)(*s.arguments)) for s in list(steps(trial.model))]


def steps(model: ubayes.Model) -> Iterator[Step]:
    """All that a program can ask of this model."""
    rows = random_rows(model)
    forms = ("list", "tuple") if model.find("BAGS") else ("list", "tuple", "floats", "shorts")
    at_once = max(1, STEP_VALUES // (len(forms) * max(1, model.width)))
    for at in range(0, ROWS, at_once):
        yield Step("rows", "predict", (forms, rows[at : at + at_once]))
    if hasattr(model, "finish"):
        yield from event_steps(model)
    elif hasattr(model, "push"):
        yield from window_steps(model)
    else:
        yield Step("rows", "predict_line", (b"1.25",))
    if hasattr(model, "learn"):
        labels = [*model.classes[:1], *model.classes[-1:], "a new class", "another", None]
        for row, label in zip(rows, labels, strict=False):
            yield Step("lessons", "learn", (row, label, LESSON_WEIGHT))
        yield Step("lessons", "predict", (forms[:1], rows[:at_once]))
        yield Step("lessons", "save")


def window_steps(model: ubayes.Model) -> Iterator[Step]:
    for form in SAMPLE_FORMS:
        yield Step("windows", "clear")
        yield from pushes("windows", form, channel_ranges(model, SWING), model.window)


def event_steps(model: ubayes.Model) -> Iterator[Step]:
    """A take in each form of sample, and then one amid rest, which the board must find."""
    spectrum_size = parse_frames(model)[6]
    length = max(TAKE_SAMPLES, TAKE_SPECTRA * spectrum_size)
    moving, resting = channel_ranges(model, SWING), channel_ranges(model, 2)
    for form in SAMPLE_FORMS:
        yield Step("events", "clear")
        yield from pushes("events", form, moving, length)
        yield Step("events", "finish")
    yield Step("events", "clear")
    for ranges in (resting, moving, resting):
        yield from pushes("events", "block", ranges, length)
    yield Step("events", "finish")


def pushes(subject: str, form: str, ranges: list[Range], count: int) -> Iterator[Step]:
    """Samples in one form. A long run goes on in blocks, which are quicker."""
    at_once = max(1, STEP_VALUES // len(ranges))
    for at in range(0, count, at_once):
        part = min(at_once, count - at)
        if at or form == "block":
            yield Step(subject, "push_block", (ranges, part))
        else:
            yield Step(subject, "push", (form, ranges, part))


def packed(values: Sequence[float | str | None]) -> Row:
    names = {at: v for at, v in enumerate(values) if v is None or isinstance(v, str)}
    return singles([0 if at in names else value for at, value in enumerate(values)]), names


def singles(values: Sequence[Any]) -> bytes:
    return base64.b64encode(struct.pack(f"<{len(values)}f", *values))


def random_rows(model: ubayes.Model) -> list[Row]:
    """Rows within the range of each input, so that they reach many cells."""
    rng = random.Random(0)
    kinds = json.loads(model.read("META"))["columns"]
    if hasattr(model, "push"):
        kinds = ["numeric"] * model.width
    rows = []
    for _ in range(ROWS):
        row: list[float | str | None] = [
            " ".join(rng.choices(WORDS, k=6)) if kind == "text" else rng.randrange(3)
            for kind in kinds
        ]
        for column, reach, exponent, low, top, _, edges in format.inputs(model):
            if reach == format.CATEGORY:
                row[column] = rng.choice([*model.categories[column], None])
            else:
                level = rng.choice(edges) if edges else low + rng.randint(0, top)
                row[column] = level * 2.0**exponent
        rows.append(packed(row))
    return rows


def channel_ranges(model: ubayes.Model, swing: int) -> list[Range]:
    """For each column of a sample, levels like those that it was trained on, and their unit."""
    _, columns, channels, _, _, bits, *_ = parse_frames(model)
    ranges = [(0, 1, singles([1]))] * columns
    for column, exponent, low in channels:
        ranges[column] = (low + ((1 << bits) - swing) // 2, swing, singles([2.0**exponent]))
    return ranges


def check_blocks(own_hz: float, given_hz: float | None, model: ubayes.Model | None) -> None:
    """Refuse a source of blocks that does not suit. Its rate is 0 if it does not say."""
    if model and not model.find("FRAM"):
        raise BoardError(
            "the sensor gives blocks of samples, and the model takes rows: "
            "train with --window or --events"
        )
    if own_hz and given_hz and abs(own_hz / given_hz - 1) > 0.01:
        raise BoardError(f"the sensor's RATE_HZ is {own_hz:g}, so leave out --rate")
    if not (model or own_hz or given_hz):
        raise BoardError("the sensor does not say how fast it samples: set RATE_HZ in it")
    if model and model.rate_hz and own_hz and abs(own_hz / model.rate_hz - 1) > 0.05:
        raise BoardError(
            f"the sensor runs at {own_hz:g} Hz and the model was trained at {model.rate_hz:g} Hz: "
            f"change RATE_HZ, or train with --rate {own_hz:g}"
        )


def check_sensor(count: int, names: list[str], columns: list[str]) -> None:
    """Refuse a sensor of `count` values that `record`, or a model with `columns`, would misread."""
    if names and len(names) != count:
        raise BoardError(f"the sensor gives {count} values, but its CHANNELS has {len(names)}")
    if columns and len(columns) != count:
        raise BoardError(f"the sensor gives {count} values; the model takes {len(columns)}")
    if not columns and not all(name.strip() and not {*name} & {*",:\r\n"} for name in names):
        raise BoardError("a name in the sensor's CHANNELS is empty, or holds a comma or a colon")
    given, wanted = ([name.casefold() for name in both] for both in (names, columns))
    if any(name in wanted and name != wanted[at] for at, name in enumerate(given)):
        raise BoardError(
            f"the sensor gives {names} and the model takes {columns}: "
            "put read() and CHANNELS in the model's order"
        )
