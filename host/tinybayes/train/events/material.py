"""Reads what there is to train on: the runs, the takes in them, and the background between."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError, check_range
from tinybayes.settings import Settings
from tinybayes.signal.framing import Framing
from tinybayes.signal.recordings import measure_rate, run_bounds
from tinybayes.signal.runs import Run, Take, by_run, find_takes, is_rest, is_stream, runs_of
from tinybayes.train.channels import check_numeric
from ubayes.signal.events import BACKGROUND

MOST_CHANNELS = 32
SOUND_BANDS = 14
BLANK_CLASS = "background"  # For samples with a blank label, unless a background class has a name


@dataclass(frozen=True)
class Material:
    outline: Dataset  # The columns, classes and recordings, with no rows
    rate_hz: float  # 0 if unknown
    sound: Framing | None
    background: np.ndarray  # Per class
    runs: list[Run]
    takes: list[Take]
    rests: list[Take]  # The stretches of background

    @property
    def streams(self) -> list[Run]:
        return [run for run in self.runs if is_stream(run, self.background)]

    @property
    def step_hz(self) -> float:
        return self.rate_hz / (self.sound.step if self.sound else 1)

    def with_background_class(self) -> "Material":
        if self.background.any():
            return self
        outline = replace(self.outline, classes=(*self.outline.classes, BLANK_CLASS))
        return replace(self, outline=outline, background=np.append(self.background, True))

    def takes_in(self, run: Run) -> list[Take]:
        return self.takes_by_run.get(id(run), [])

    @cached_property
    def takes_by_run(self) -> dict[int, list[Take]]:
        return by_run(self.takes)


def sound_framing(rate_hz: float) -> Framing:
    """Frames of about 32 ms, every 16."""
    size = 128 if rate_hz < 6000 else 256 if rate_hz < 12000 else 512
    return Framing.for_sound(rate_hz, size, size // 2, SOUND_BANDS)


def gather(outline: Dataset, parts: Iterable[Dataset], settings: Settings) -> Material:
    check_range("the number of channels", len(outline.columns), 1, MOST_CHANNELS)
    check_numeric(outline.columns)
    rate = settings.rate_hz or outline.rate_hz or 0
    sound = sound_framing(rate) if outline.sound else None
    runs: list[Run] = []
    for part in parts:
        rate = rate or measure_rate(part, run_bounds(part)) or 0
        runs += runs_of(part, sound)
    classes, background = name_background(outline.classes, settings.background)
    if any((run.labels == UNLABELLED).any() for run in runs):
        if not background.any():
            classes, background = (*classes, BLANK_CLASS), np.append(background, True)
        blank = background.argmax()
        runs = [replace(r, labels=np.where(r.labels == UNLABELLED, blank, r.labels)) for r in runs]
    takes = find_takes(runs, background, rate / (sound.step if sound else 1), bool(sound))
    if not takes:
        raise TinybayesError(
            "there are no events to train on: every sample is unlabelled or background"
        )
    rests = [each for run in runs for each in run.stretches() if is_rest(each.label, background)]
    outline = replace(outline.take(slice(0)), classes=classes)
    return Material(outline, rate, sound, background, runs, takes, rests)


def name_background(
    classes: tuple[str, ...], given: tuple[str, ...]
) -> tuple[tuple[str, ...], np.ndarray]:
    """The classes, and which of them are background. Case does not matter."""
    folded = [name.casefold() for name in classes]
    for name in given:
        if name.strip().casefold() not in folded:
            raise TinybayesError(
                f"--background {name}: there is no such label, only {', '.join(classes[:20])}"
            )
    quiet = {*BACKGROUND, *(name.strip().casefold() for name in given)}
    return classes, np.array([name in quiet for name in folded], bool)
