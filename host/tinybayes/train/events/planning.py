"""Chooses from the takes how a board should cut events out of a stream. Nothing is left to tune."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tinybayes.model.cells import MAX_LOW
from tinybayes.signal import repeats
from tinybayes.signal.events import detect
from tinybayes.signal.framing import Channel, Framing
from tinybayes.signal.runs import Run, Take
from tinybayes.signal.takes import EventPlan, log_size
from tinybayes.train.channels import centred_on
from tinybayes.train.events.copies import DB, REST_FRAMES, Copier, stillness
from tinybayes.train.events.material import Material
from ubayes.signal.detector import ACTIVE_MARGIN
from ubayes.signal.events import BACKGROUND, MOST_POOLED
from ubayes.signal.frames import MIDDLE
from ubayes.signal.logarithm import OCTAVE
from ubayes.signal.takes import MOST_FRAMES, MOTION_SPREAD, SOUND_SPREAD

USUAL_FRAMES = 40  # Samples are pooled until a usual take has from this many frames to twice that.
MOST_STUDIED = 300  # Takes
# A channel's spread is taken as at least so many times its smallest bends, lest noise be blown up.
NOISE_SPREADS = 24
LAGS = (1, 2, 3, 4)
ENOUGH_CONTRAST = 4 * OCTAVE  # Between a take's peak and its rest
USUAL_NOISE = 0.06  # Of a channel's spread: what a hand at rest may add, though no take shows it
SOUND_REACH = round(38 * DB)
# How far below the peak of a weak take a board still listens.
MOTION_DEPTH, SOUND_DEPTH = 3 * OCTAVE, round(32 * DB)
SMOOTH_SLICES, SHARP_SLICES, SOUND_SLICES = 6, 8, 5
SLOWEST = 1.7  # An event is cut off at so many times the length of a long take.
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 0.4
# A labelled stream is cut at its pauses only if that finds this share of its events, whole.
CLEANLY_CUT = 0.9
WINDOW_SHARE, WINDOW_HOPS, WINDOW_SLICES = 0.7, 16, 4
EVEN_REACH = 64 * OCTAVE


def plan_for(material: Material, seed: int) -> EventPlan:
    takes = material.takes[:: -(-len(material.takes) // MOST_STUDIED)]
    names = zip(material.outline.classes, material.background, strict=True)
    background = tuple(name for name, quiet in names if quiet and name not in BACKGROUND)
    lengths = np.array([active_steps(take, material) for take in takes])
    if material.sound:
        plan = sound_plan(material.sound)
    else:
        plan = motion_plan(takes, lengths, material.rate_hz)
    plan = replace(plan, background=background)
    frames = frames_of(plan, takes)
    plan = with_levels(plan, frames)
    plan = with_timing(plan, frames, lengths / plan.pooled, material, seed)
    if material.streams and cleanly_cut(plan, material) < CLEANLY_CUT:
        return sliding(plan, [len(each) for each in frames])
    return plan


def frames_of(plan: EventPlan, takes: Sequence[Take]) -> list[np.ndarray]:
    return [plan.frames(take.steps) for take in takes if len(take.steps) >= plan.pooled]


def active_steps(take: Take, material: Material) -> int:
    """A take's length, short of any rest that was recorded before and after it."""
    if take.end - take.start < len(take.run.steps):
        return take.end - take.start
    bursts = repeats.find(take.steps, material.step_hz, bool(material.sound), clear=False)
    return bursts[-1][1] - bursts[0][0]


def sound_plan(framing: Framing) -> EventPlan:
    return EventPlan(
        framing, reach=SOUND_REACH, level_unit=SOUND_SPREAD, lag=0, slices=SOUND_SLICES
    )


def motion_plan(takes: Sequence[Take], lengths: np.ndarray, rate_hz: float) -> EventPlan:
    usual, long = np.quantile(lengths, [0.5, 0.98])
    pooled = max(usual // USUAL_FRAMES, math.ceil(SLOWEST * long / MOST_FRAMES))
    pooled = int(np.clip(pooled, 1, MOST_POOLED))
    samples = [repeats.filled(take.steps) for take in takes]
    channels = tuple(
        scaled_channel(column, [each[:, column] for each in samples], pooled)
        for column in range(samples[0].shape[1])
    )
    framing = Framing(rate_hz, len(channels), channels, hold=min(int(usual), 0xFFFF))
    plan = EventPlan(framing, pooled)

    # Over a longer lag, slow movement stands out better from noise, but quick movement is blurred.
    def contrast(lag: int) -> float:
        frames = frames_of(replace(plan, lag=lag), takes)
        peak = float(np.median([each[:, 0].max() for each in frames]))
        return peak - max(usual_rest(plan), stillness(frames, lag) - OCTAVE / 2)

    contrasts = np.array([contrast(lag) for lag in LAGS])
    enough = min(ENOUGH_CONTRAST, contrasts.max() - OCTAVE / 3)
    lag = LAGS[int(np.argmax(contrasts >= enough))]
    slices = np.clip(usual / pooled // 2, 2, SHARP_SLICES if lag == 1 else SMOOTH_SLICES)
    return replace(plan, lag=lag, slices=int(slices))


def scaled_channel(column: int, takes: Sequence[np.ndarray], pooled: int) -> Channel:
    """Levels in which a take's usual spread is about MOTION_SPREAD, whatever the sensor's unit."""
    spread = np.mean([np.abs(each - each.mean()).mean() for each in takes])
    values = np.concatenate(takes)
    low, middle, high = np.quantile(values, [0.002, 0.5, 0.998])
    if len(values) > 3 * pooled:
        pools = values[: len(values) // pooled * pooled].reshape(-1, pooled).mean(axis=1)
        spread = max(spread, NOISE_SPREADS * np.quantile(np.abs(np.diff(pools, 2)), 0.1))
    return centred_channel(column, middle, max(spread / MOTION_SPREAD, (high - low) * 4 / MIDDLE))


def centred_channel(column: int, middle: float, level: float) -> Channel:
    """With `middle` at the middle level, and steps of about `level`."""
    level = max(level, abs(middle) * 2 / MAX_LOW) or 1
    return centred_on(column, middle, round(math.log2(level)))


def usual_rest(plan: EventPlan) -> float:
    return float(log_size(np.array(round(USUAL_NOISE * MOTION_SPREAD * plan.channels))))


def with_levels(plan: EventPlan, takes: Sequence[np.ndarray]) -> EventPlan:
    weak, usual = np.quantile([frames[:, 0].max() for frames in takes], [0.05, 0.5])
    # A microphone's gain may differ from the recordings', so sound has no fixed level of stillness.
    still = 0 if plan.sound else stillness(takes, plan.lag)
    if plan.lag > 1:  # Noise comes near enough to the movement to weigh, if nothing is done.
        still = still or min(usual_rest(plan) - OCTAVE / 4, weak - 3 * OCTAVE)
    least = weak - (SOUND_DEPTH if plan.sound else MOTION_DEPTH)
    first_rest = usual - ACTIVE_MARGIN - (4 if plan.sound else 2) * OCTAVE
    still, least, first_rest = (max(0, round(level)) for level in (still, least, first_rest))
    return replace(plan, still=still, least=least, first_rest=first_rest)


def with_timing(
    plan: EventPlan, takes: Sequence[np.ndarray], lengths: np.ndarray, material: Material, seed: int
) -> EventPlan:
    """Try pauses on the takes set amid rest: too short splits them, and too long answers late."""
    short, usual, long = np.quantile(lengths, [0.02, 0.5, 0.98])
    frame_hz = material.step_hz / plan.pooled
    most = min(usual / 2, LONGEST_PAUSE_SECONDS * frame_hz or np.inf)
    least = max(usual / 8, 0 if plan.sound else SHORTEST_PAUSE_SECONDS * frame_hz)
    pauses = np.unique(np.geomspace(min(least, most), most, 6).round().clip(2, 60).astype(int))
    longest = int(np.clip(SLOWEST * long + 2 * pauses[-1], 16, MOST_FRAMES))
    whole = min(max(longest, *(len(frames) for frames in takes)), 2 * longest, MOST_FRAMES)
    plan = replace(plan, longest=longest, capacity=whole, shortest=int(np.clip(short / 3, 2, 30)))
    copier = Copier(plan, takes, seed)
    scenes = [copier.amid_rest(copier.altered(frames), 2 * pauses[-1]) for frames in takes]

    def merit(pause: int) -> float:
        total = 0.0
        for scene in scenes:
            cuts = detect(replace(plan, pause=pause), scene)
            deadline = REST_FRAMES + 1.5 * (len(scene) - REST_FRAMES - 2 * pauses[-1])
            total += sum([len(cuts) == 1, any(cut.announced < deadline for cut in cuts)])
        return total / len(scenes)

    merits = np.array([merit(int(pause)) for pause in pauses])
    good = pauses[merits >= merits.max() - 0.005]
    return replace(plan, pause=int(good[len(good) // 3]))


def cleanly_cut(plan: EventPlan, material: Material) -> float:
    """The share of the streams' labelled events that the detector cuts out once, and alone."""

    def clean(run: Run) -> np.ndarray:
        takes = np.array([(take.start, take.end) for take in material.takes_in(run)]) / plan.pooled
        cuts = np.array([cut[:2] for cut in detect(plan, plan.frames(run.steps))]).reshape(-1, 2)
        overlap = np.minimum(takes[:, 1:], cuts[:, 1]) - np.maximum(takes[:, :1], cuts[:, 0])
        meets = overlap > 0.15 * np.minimum(np.diff(takes), np.diff(cuts).T)
        tight = 1.5 * np.diff(takes) + 2 * plan.pause > np.diff(cuts).T
        return (meets.sum(axis=1) == 1) & (meets & tight & (meets.sum(axis=0) == 1)).any(axis=1)

    return float(np.concatenate([clean(run) for run in material.streams]).mean())


def sliding(plan: EventPlan, lengths: Sequence[int]) -> EventPlan:
    """Windows somewhat shorter than a usual event, in which every frame weighs about the same."""
    span = int(np.clip(WINDOW_SHARE * np.median(lengths), 8, MOST_FRAMES))
    plan = replace(plan, longest=span, capacity=span, hop=max(1, round(span / WINDOW_HOPS)))
    return plan if plan.sound else replace(plan, reach=EVEN_REACH, still=0, slices=WINDOW_SLICES)
