"""The rows to train on: each take as recorded, its altered copies, and background."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinybayes.dataset import UNLABELLED
from tinybayes.progress import Progress
from tinybayes.signal.events import detect
from tinybayes.signal.runs import Run, Take
from tinybayes.signal.takes import EventPlan
from tinybayes.train.events.copies import Copier
from tinybayes.train.events.material import Material
from tinybayes.train.events.planning import MOST_STUDIED, frames_of

ENOUGH_ROWS, FEWEST_COPIES, MOST_COPIES = 4000, 3, 40
MOST_TAKES = 6000  # Of events, and as many of background
IMPOSTORS = NOISES = 600
# A window shows an event if it ends from so far after the event's start to so far after its end,
# as shares of the shorter of the two. A little further out, it is not background either.
SHOWS, UNCLEAR = (0.7, -0.05), (0.55, 0.12)
MOST_WINDOWS, ENOUGH_WINDOWS = 32, 12000  # Of one event, and of all


class Example(NamedTuple):
    frames: np.ndarray
    label: int  # UNLABELLED for an impostor
    source: int  # Which of `Examples.sources`
    real: bool = False


@dataclass(frozen=True)
class Examples:
    # The takes and pieces of background. Each is held out whole, with all that was made from it.
    sources: list[Take]
    measures: np.ndarray
    labels: np.ndarray
    source: np.ndarray
    real: np.ndarray  # Whether a row is its source as recorded

    def take(self, rows: np.ndarray) -> "Examples":
        fields = self.measures, self.labels, self.source, self.real
        return Examples(self.sources, *(field[rows] for field in fields))


def collect(plan: EventPlan, material: Material, seed: int, progress: Progress) -> Examples:
    takes = [take for take in thinned(material.takes) if len(take.steps) >= plan.pooled]
    studied = frames_of(plan, takes[:: -(-len(takes) // MOST_STUDIED)])
    copier = Copier(plan, studied, seed)
    usual = int(np.median([len(frames) for frames in studied]))
    sources = takes + thinned(list(background_pieces(plan, material, usual, len(takes))))
    copies = int(np.clip(ENOUGH_ROWS // len(sources), FEWEST_COPIES, MOST_COPIES))
    examples: list[Example] = []
    for at, take in enumerate(sources):
        progress(at / len(sources))
        made = (
            windows_of(plan, take, copier, material)
            if plan.hop
            else cuts_of(plan, take, copier, copies)
        )
        examples += [Example(frames, take.label, at, not i) for i, frames in enumerate(made)]
    for at in copier.random.integers(len(takes), size=IMPOSTORS).tolist():
        frames = whole(plan, copier.altered(plan.frames(takes[at].steps)))
        examples.append(Example(copier.impostor(frames), UNLABELLED, at))
    if needs_noises(plan):
        label, count = int(material.background.argmax()), min(NOISES, len(examples) // 4)
        for at in copier.random.integers(len(takes), size=count).tolist():
            frames = copier.made_up_noise()
            scene = copier.amid_rest(frames, 2 * plan.pause + 4)
            examples.append(Example(main_event(plan, scene, frames), label, at))
    cuts, labels, source, real = zip(*examples, strict=True)
    return Examples(sources, plan.measures(cuts), *map(np.array, (labels, source, real)))


def needs_noises(plan: EventPlan) -> bool:
    """A microphone hears much that nobody recorded, so made-up noises join the background."""
    return plan.sound and not plan.hop


def thinned(takes: list[Take]) -> list[Take]:
    """Evenly fewer of any class that has more than its share of MOST_TAKES."""
    labels = np.array([take.label for take in takes], int)
    share = MOST_TAKES // max(1, len(np.unique(labels)))
    kept = np.zeros(len(takes), bool)
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        kept[own[np.linspace(0, len(own) - 1, min(share, len(own))).astype(int)]] = True
    return [take for take, keep in zip(takes, kept, strict=True) if keep]


def whole(plan: EventPlan, frames: np.ndarray) -> np.ndarray:
    """As much of a take as the ring holds, about its main event."""
    if len(frames) <= plan.capacity or plan.hop:
        return frames[-plan.capacity :]
    return main_event(plan, frames, frames[-plan.capacity :])


def main_event(plan: EventPlan, frames: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    cuts = [frames[cut.start : cut.end] for cut in detect(plan, frames)]
    return max(cuts, key=lambda cut: cut[:, 0].sum(), default=otherwise)


def cuts_of(plan: EventPlan, take: Take, copier: Copier, copies: int) -> Iterator[np.ndarray]:
    """The take, then copies: by turns as `push` would cut it from a stream, and as `finish`."""
    frames = plan.frames(take.steps)
    yield whole(plan, frames)
    for copy in range(copies):
        altered = copier.altered(frames)
        if copy % 4 == 1:
            yield whole(plan, altered)
        elif copy % 4 == 3:
            margins = copier.random.integers(len(altered) // 2 + 1, size=2).tolist()
            yield whole(plan, copier.amid_rest(altered, *margins))
        else:
            scene = copier.amid_rest(altered, 2 * plan.pause + 4)
            yield main_event(plan, scene, whole(plan, altered))


def windows_of(
    plan: EventPlan, take: Take, copier: Copier, material: Material
) -> Iterator[np.ndarray]:
    """The sliding windows that show an event, from the stream and from altered copies of it."""
    span = plan.longest
    if material.background[take.label]:
        yield plan.frames(take.steps)[-span:]
        return
    steps = span * plan.pooled
    count = min(MOST_WINDOWS, max(FEWEST_COPIES, ENOUGH_WINDOWS // len(material.takes)))
    ends = copier.random.uniform(*zone(take, steps, SHOWS), count).astype(int)
    for copy, end in enumerate([take.end, *ends.tolist()]):
        frames = plan.frames(take.run.steps[max(0, end - 2 * steps) : max(end, plan.pooled)])
        if len(take.run.steps) == take.end - take.start:
            frames = copier.amid_rest(frames, max(0, end - take.end) // plan.pooled)
        yield (copier.altered(frames) if copy % 2 else frames)[-span:]


def zone(take: Take, window: int, shares: tuple[float, float]) -> tuple[float, float]:
    length = min(take.end - take.start, window)
    return take.start + shares[0] * length, take.end + shares[1] * length


def background_pieces(
    plan: EventPlan, material: Material, usual: int, takes: int
) -> Iterator[Take]:
    """What a board would take for events in the background, and some stretches of it besides."""
    if plan.hop:
        for run in material.runs:
            yield from background_windows(plan, run, material)
        return
    total = sum(len(rest.steps) for rest in material.rests)
    length = usual * plan.pooled
    stride = max(length // 2, total * len(material.outline.classes) // takes)
    for rest in material.rests:
        frames = plan.frames(rest.steps)
        if len(rest.steps) == len(rest.run.steps) and 0 < len(frames) <= plan.capacity:
            yield rest
            continue
        bounds = [(cut.start * plan.pooled, cut.end * plan.pooled) for cut in detect(plan, frames)]
        starts = range(0, len(rest.steps) - length + 1, stride)
        for start, end in sorted(bounds + [(start, start + length) for start in starts]):
            yield rest._replace(start=rest.start + start, end=rest.start + end)


def background_windows(plan: EventPlan, run: Run, material: Material) -> Iterator[Take]:
    """The sliding windows that show no event."""
    steps = plan.longest * plan.pooled
    ends = np.arange(steps, len(run.steps) + 1, plan.hop * plan.pooled)
    clear = np.ones(len(ends), bool)
    for take in material.takes_in(run):
        first, last = zone(take, steps, UNCLEAR)
        clear &= (ends < first) | (ends > last)
    for end in ends[clear].tolist():
        label = run.labels[end - 1]
        label = label if material.background[label] else material.background.argmax()
        yield Take(run, max(0, end - steps - plan.lag * plan.pooled), end, int(label))
