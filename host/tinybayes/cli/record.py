"""`tinybayes record`: save a board's samples under a label, as CSV or as WAV files."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tinybayes.cli import board_options, common, record_files
from tinybayes.errors import TinybayesError
from tinybayes.wording import counted

if TYPE_CHECKING:
    from tinybayes.cli.record_clips import Session
    from tinybayes_board.client.bursts import Offer

DEFAULT_SECONDS, DEFAULT_TAKES = 10, 10
BACKGROUND_TAKE_SECONDS = 2


@click.command("record")
@click.argument("path", metavar="FILE.csv|FOLDER", required=False, type=click.Path(path_type=Path))
@click.option("-o", "--output", hidden=True, type=click.Path(path_type=Path))
@click.option("--label", metavar="NAME", required=True, help="What is being recorded.")
@board_options.port_option
@click.option("--events", is_flag=True, help="Prompt for each take of a gesture or a word.")
@click.option(
    "--takes", metavar="N", type=click.IntRange(1), help="How many such takes.  [default: 10]"
)
@click.option(
    "--seconds",
    metavar="S",
    type=click.FloatRange(0, 1e7, min_open=True),
    help="How long.  [default: 10, and for a take, until it ends]",
)
@click.option("--samples", metavar="N", type=click.IntRange(1), help="Stop after so many samples.")
@click.option(
    "--countdown",
    metavar="S",
    type=click.FloatRange(0),
    help="Seconds to get ready.  [default: 3 at a terminal]",
)
@click.option("--baud", metavar="N", type=click.IntRange(1), default=115200, show_default=True)
def command(
    path: Path | None,
    output: Path | None,
    label: str,
    port: str,
    events: bool,
    takes: int | None,
    seconds: float | None,
    samples: int | None,
    countdown: float | None,
    baud: int,
) -> None:
    """Record a board's sensor: append numbers to a CSV file, or add WAV files to a folder.

    Any board that prints numbers will do: split by commas, tabs or spaces, each with or without
    `name:`. Sound and fast vibration need `flash --sensor`, and come in bursts of a few seconds.
    Ctrl-C stops early and keeps what was recorded.

    \b
    Examples:
      tinybayes record walking.csv --label walk --seconds 20
      tinybayes record gestures.csv --label wave --takes 10
      tinybayes record sounds --label yes --takes 10
    """
    from tinybayes.cli.record_clips import Session
    from tinybayes_board import ports
    from tinybayes_board.client.recording import Recorder
    from ubayes.signal.events import BACKGROUND

    path = path or output
    if path is None:
        raise TinybayesError("name the CSV file to record to, or a folder for sound")
    if not label.strip():
        raise TinybayesError("--label is empty")
    if seconds != seconds:
        raise TinybayesError("--seconds must be a number")
    if not record_files.wants_sound(path):
        record_files.earlier_recordings(path)
        if path.suffix:
            common.check_output(path)
    takes = takes or (DEFAULT_TAKES if events else None)
    if not (seconds or samples) and not takes:
        seconds = DEFAULT_SECONDS
    elif not (seconds or samples) and label.strip().casefold() in BACKGROUND:
        seconds = BACKGROUND_TAKE_SECONDS  # It has no start or end to wait for.
    countdown = 3 * sys.stderr.isatty() if countdown is None else countdown

    transport = ports.connect(port, baud)
    try:
        recorder = Recorder(transport.serial)
        session = Session(recorder, label)
        session.count_down(countdown)
        recorder.await_board(seconds, samples)
        as_sound = is_for_sound(path, label, recorder.offer, bool(recorder.track.rows))
        try:
            if takes and (seconds or samples):
                session.timed_takes(takes, seconds, samples, min(countdown, 1))
            elif takes:
                session.find_takes(takes)
            else:
                session.record(seconds, samples)
        except KeyboardInterrupt:
            recorder.ending = "stopped by Ctrl-C"
        board_options.show_status("")
        session.require_clips()
        keep = record_files.keep_sounds if as_sound else record_files.keep_table
        saved = keep(path, session.clips, label)
    finally:
        ports.disconnect(transport)
    summarize(session, bool(takes))
    common.show_fact("Saved", saved)
    option = " --events" if takes else "" if as_sound else " --window auto"
    source = path.parent if as_sound and (path.is_file() or path.name == label) else path
    common.show_fact(
        "Next", f"record each class, then: tinybayes train {shlex.quote(str(source))}{option}"
    )


def is_for_sound(path: Path, label: str, offer: "Offer | None", prints_samples: bool) -> bool:
    """Whether to write WAV files. Before anything is recorded, it refuses a path that cannot do."""
    is_table = path.is_file() or bool(path.suffix)
    if offer and offer.is_sound and (record_files.wants_sound(path) or not is_table):
        record_files.sound_path(path, label)
        return True
    if record_files.wants_sound(path) and (offer or prints_samples):
        raise TinybayesError(
            "the board's sensor is no microphone, which has readinto() and one channel: "
            "name a CSV file to record to"
        )
    if not record_files.wants_sound(path):
        common.check_output(path)
    return False


def summarize(session: "Session", as_takes: bool) -> None:
    clips, label = session.clips, session.label
    notes = [session.recorder.ending]
    if session.damaged:
        notes.append(f"left out {counted(session.damaged, 'garbled line')} among the samples")
    if session.dropped:
        notes.append(
            f"about {session.dropped:,} samples were dropped, as the board did not keep up: "
            "lower the sensor's rate, or give it a readinto() that empties its own buffer"
        )
    if clips[0].is_sound and all(clip.values.min() == clip.values.max() for clip in clips):
        notes.append("every sample is the same: check the microphone's wiring, L/R included")
    common.show_notes(filter(None, notes))
    rate_hz = clips[0].rate_hz
    rate = f" at {rate_hz:.{5 if rate_hz > 9999 else 4}g} Hz" if rate_hz else ""
    if as_takes:
        lengths = sorted(clip.times[-1] for clip in clips)
        spans = " to ".join(dict.fromkeys(f"{each:.1f}" for each in (lengths[0], lengths[-1])))
        recorded = f"{counted(len(clips), 'take')} of {label}{rate}, of {spans} s"
    else:
        recorded = f"{sum(len(clip.values) for clip in clips):,} samples of {label}{rate}"
        recorded += f", in {len(clips)} bursts" * (len(clips) > 1)
    whole = session.recorder.offer and not session.dropped
    common.show_fact("Recorded", recorded + ", with none dropped" * bool(whole))
