"""What `record` gets from a board, in lines or in bursts: whole recordings, or takes."""

import time
from dataclasses import dataclass, replace

import click
import numpy as np

from tinybayes.cli import board_options, common
from tinybayes.errors import TinybayesError
from tinybayes.signal import repeats
from tinybayes.signal.framing import MICROPHONE_HZ
from tinybayes.train.events.material import sound_framing
from tinybayes_board.client.bursts import BurstRecorder
from tinybayes_board.client.recording import Recorder, Track
from tinybayes_board.errors import BoardError

SHOW_SECONDS = 0.1
BURST_SECONDS = 3  # For one take
STILL_SECONDS = 0.5  # Of rest before the first take
ENDED_SECONDS = 0.3  # Of rest after a take
MARGIN_SECONDS = 0.1  # Kept on each side of a take
PATIENCE_SECONDS = 15  # With no take
NO_TAKE = (
    f"no take came for {PATIENCE_SECONDS} s: pause before and after each, "
    "or give each a fixed length with --seconds"
)


@dataclass(frozen=True)
class Clip:
    channels: tuple[str, ...]
    values: np.ndarray  # Samples by channels: numbers, or the text that the board printed
    times: np.ndarray
    rate_hz: float  # 0 if there are too few samples to tell

    @classmethod
    def of(cls, track: Track) -> "Clip":
        times = np.array(track.times())
        return cls(track.channels, np.array(track.rows), times, track.rate_hz or 0)

    @property
    def is_sound(self) -> bool:
        one_channel = len(self.channels) == 1 and self.values.dtype == np.int16
        return one_channel and self.rate_hz >= MICROPHONE_HZ

    def takes(self) -> list["Clip"]:
        """The bursts of movement or sound that have a pause before and after."""
        values, rate, step = self.values, self.rate_hz, 1
        if values.dtype.kind == "U":
            values = np.where(values == "", "nan", values)
        steps = values.astype(np.float32)
        if self.is_sound:
            framing = sound_framing(rate)
            steps, step = framing.spectra(framing.levels(steps)[0]).T, framing.step
        cuts = np.array(repeats.find(steps, rate / step, self.is_sound, clear=True)) * step
        margin = round(MARGIN_SECONDS * rate)
        return [
            self.part(slice(max(0, start - margin), end + margin))
            for start, end in cuts
            if start and end + ENDED_SECONDS * rate < len(values)
        ]

    def part(self, span: slice) -> "Clip":
        times = self.times[span]
        return replace(self, values=self.values[span], times=times - times[0])


class Session:
    """Gathers `clips`. Once `recorder.ending` is set, it records no more."""

    def __init__(self, recorder: Recorder, label: str) -> None:
        self.recorder, self.label = recorder, label
        self.clips: list[Clip] = []
        self.dropped = self.damaged = 0
        self.shown_at = 0.0

    def show(self, text: str) -> None:
        if time.monotonic() > self.shown_at + SHOW_SECONDS:
            self.shown_at = time.monotonic()
            board_options.show_status(text)

    def say(self, text: str) -> None:
        board_options.show_status("")
        click.echo(common.printable(text), err=True)

    def count_down(self, seconds: float) -> None:
        self.recorder.wait(seconds, lambda left: self.show(f"Starting in {int(left + 1)}"))

    def prompt(self, done: int, takes: int) -> None:
        self.say(f"Take {done + 1} of {takes}: {self.label}, now")

    def note_faults(self) -> None:
        self.dropped += self.recorder.track.dropped
        self.damaged += self.recorder.skipped

    def record_lines(self, seconds: float | None, samples: int | None) -> None:
        """One recording, unless the board offers bursts."""
        recorder = self.recorder

        def show(elapsed: float) -> bool:
            track = recorder.track
            clock = f"Recording, {seconds - elapsed:.1f} s left" if seconds else "Recording"
            latest = " ".join(track.rows[-1]) if track.rows else "waiting for samples"
            self.show(f"{clock} | {len(track.rows):,} at {track.rate_hz or 0:.1f} Hz | {latest}")
            return False

        recorder.record(seconds, samples, show)
        if recorder.track.rows and not recorder.offer:
            self.note_faults()
            self.clips.append(Clip.of(recorder.track))

    def record_bursts(self, seconds: float | None, samples: int | None) -> None:
        """As many as it takes, since a board's memory holds only a few seconds."""
        assert self.recorder.offer
        timed = seconds and max(1, round(seconds * self.recorder.offer.rate_hz))
        left = min(filter(None, [timed, samples]))
        while left > 0 and (clip := self.burst(round(left))):
            self.clips.append(clip)
            left -= len(clip.values)

    def burst(self, samples: int) -> Clip | None:
        recorder, offer = self.recorder, self.recorder.offer
        assert offer
        if recorder.ending:
            return None

        def show(left: float | None) -> None:
            self.show(f"Recording, {left:.1f} s left" if left else "Fetching it from the board")

        board = BurstRecorder(recorder.lines, offer)
        try:
            burst = board.record(samples, show)
        except (OSError, BoardError) as error:
            recorder.ending = (
                "the connection was lost" if isinstance(error, OSError) else str(error)
            )
            return None
        if board.stopped:
            recorder.ending = "stopped by Ctrl-C"
        values = np.array(burst.values).reshape(-1, len(offer.channels))
        if not len(values):
            return None
        self.dropped += burst.dropped
        return Clip(offer.channels, values, np.arange(len(values)) / burst.rate_hz, burst.rate_hz)

    def record(self, seconds: float | None, samples: int | None) -> None:
        self.record_lines(seconds, samples)
        if self.recorder.offer:
            self.record_bursts(seconds, samples)

    def timed_takes(
        self, takes: int, seconds: float | None, samples: int | None, pause: float
    ) -> None:
        for done in range(takes):
            if self.recorder.ending:
                break
            self.count_down(pause if done else 0)
            self.prompt(done, takes)
            self.record(seconds, samples)

    def find_takes(self, takes: int) -> None:
        """Each take is a movement or a sound between two pauses, however long it lasts."""
        self.takes_in_lines(takes)
        missed = 0.0
        while (offer := self.recorder.offer) and len(self.clips) < takes:
            if missed >= PATIENCE_SECONDS:
                self.recorder.ending = NO_TAKE
                break
            self.prompt(len(self.clips), takes)
            if not (clip := self.burst(round(BURST_SECONDS * offer.rate_hz))):
                break
            found = clip.takes()[: takes - len(self.clips)]
            self.clips += found
            missed = 0 if found else missed + BURST_SECONDS
            if not found:
                self.say("No whole take in that. Once more:")

    def takes_in_lines(self, takes: int) -> None:
        recorder = self.recorder
        prompted, prompted_at, looked_at = -1, 0.0, STILL_SECONDS

        def is_done(_: float) -> bool:
            nonlocal prompted, prompted_at, looked_at
            # By the board's clock, as a virtual board's may run slowly.
            elapsed = recorder.track.stamps[-1] if recorder.track.stamps else 0
            if elapsed < looked_at + SHOW_SECONDS:
                return False
            looked_at, self.clips = elapsed, Clip.of(recorder.track).takes()[:takes]
            if prompted != len(self.clips) < takes:
                prompted, prompted_at = len(self.clips), elapsed
                self.prompt(prompted, takes)
            if elapsed > prompted_at + PATIENCE_SECONDS:
                recorder.ending = NO_TAKE
            return len(self.clips) == takes or bool(recorder.ending)

        recorder.record(None, None, is_done)
        if not recorder.offer:
            self.note_faults()

    def require_clips(self) -> None:
        recorder = self.recorder
        if self.clips:
            return
        if recorder.offer or recorder.track.rows:
            raise TinybayesError(f"nothing was recorded: {recorder.ending}")
        noise = recorder.noise.decode(errors="replace")[:80]
        heard = f"the last line was {noise!r}" if noise else "the board printed no line"
        raise TinybayesError(
            f"nothing was recorded ({recorder.ending}; {heard}): "
            "check --baud, or make the board print samples with `flash --sensor` and no model"
        )
