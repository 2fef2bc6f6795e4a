"""The demo's three scenes. Every answer in them comes from the board, over its serial port."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

import click
import numpy as np

from tinybayes import data
from tinybayes.model import Model
from tinybayes.settings import Settings
from tinybayes.signal import windowing
from tinybayes.train.jobs import train_on
from tinybayes_board.client.client import Client, Reply
from tinybayes_board.flash.flashing import flash
from tinybayes_board.sim import micropython

PACKAGE = Path(__file__).parents[1]
# A wheel has the examples within the package, and a checkout at its root.
EXAMPLES = (
    PACKAGE / "examples" if (PACKAGE / "examples").is_dir() else PACKAGE.parents[1] / "examples"
)
LETTERS, DIGITS = EXAMPLES / "data" / "letters", EXAMPLES / "data" / "digits"
BY_NAME = data.Options(label_files=True)
LESSONS = 5
SPOKEN = ("two/two_george_8.wav", "one/one_nicolas_8.wav", "three/three_theo_8.wav")
PAUSE_SAMPLES, HISS = 3000, 4  # Around each word, as a microphone hears a quiet room
FAN_WINDOW, FAN_SAMPLES = 128, 640


def gestures(folder: Path) -> None:
    heading("1. A gesture: letters drawn in the air with an accelerometer")
    say("Samples: Federico Terzi's gesture-keyboard, MIT licence")
    files = [LETTERS / f"{letter}.csv" for letter in "mvz"]
    model = trained(files, Settings(events=True, rate_hz=50), "12 takes each of m, v and z")
    with flashed(model, folder) as board:
        stream = data.read_all_for(model, [LETTERS / "stream.csv"], labelled=True)
        takes, _ = windowing.windows(model, stream)
        say("It follows an unbroken stream of new takes, and answers once for each:")
        compare("drawn", [takes.classes[k] for k in takes.labels], played(board, stream.values))

        heading("2. Something new: the board learns the letter o, with no retraining")
        circles = data.read_all_for(model, [LETTERS / "o.csv"], BY_NAME, labelled=True)
        takes, ends = windowing.windows(model, circles)
        later, drawn = circles.values[ends[LESSONS - 1] + 1 :], ["o"] * (len(takes) - LESSONS)
        say("Before:")
        compare("drawn", drawn, played(board, later))
        board.learn(data.board_rows(takes.take(slice(LESSONS))), ["o"] * LESSONS)
        say(f"After it is shown {LESSONS} other takes, which it saves to its flash:")
        compare("drawn", drawn, played(board, later))


def words(folder: Path) -> None:
    heading("3. A spoken word: one, two or three")
    say("Samples: Free Spoken Digit Dataset, Zohar Jackson and contributors, CC BY-SA 4.0")
    spoken = [DIGITS / name for name in SPOKEN]
    files = sorted(set(DIGITS.glob("*/*.wav")) - set(spoken))
    model = trained(files, Settings(events=True), f"{len(files)} WAV files")
    pause = np.random.default_rng(0).integers(-HISS, HISS + 1, (PAUSE_SAMPLES, 1))
    clips = [data.read_all_for(model, [path]).values for path in spoken]
    sound = np.vstack([pause, *(part for clip in clips for part in (clip, pause))])
    with flashed(model, folder) as board:
        say("It listens to new recordings, at 8,000 samples a second:")
        compare("said", [path.parent.name for path in spoken], played(board, sound))


def fault(folder: Path) -> None:
    heading("4. A machine fault, with no example of one to learn from")
    say("Samples: the vibration of a made-up fan")
    maker = [sys.executable, str(EXAMPLES / "make_fan_data.py")]
    subprocess.run(maker, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    settings = Settings(anomaly=True, window=FAN_WINDOW, rate_hz=100)
    model = trained([folder / "healthy.csv"], settings, "4 minutes of healthy running")
    later = data.read_all_for(model, [folder / "later.csv"])
    with flashed(model, folder) as board:
        say("It scores how strange the vibration is, and raises an alarm from 100 up:")
        for k, state in enumerate(later.classes):
            replies = played(board, later.values[later.labels == k][:FAN_SAMPLES])
            score = np.median([reply.anomaly or 0 for reply in replies])
            alarms = f"{sum(reply.unknown for reply in replies)} alarms in {len(replies)} windows"
            say(f"  {state:<12} score {score:3.0f}, {alarms}")


def trained(files: Sequence[Path], settings: Settings, source: str) -> Model:
    model = train_on(data.read_training(files, data.Options().suiting(settings)), settings).model
    say(f"Trained on {source}: a model of {model.model_bytes:,} bytes")
    return model


def flashed(model: Model, folder: Path) -> Client:
    port = f"sim://{folder / 'board'}"
    interpreter = "MicroPython" if micropython.find() else "CPython"
    with redirect_stderr(StringIO()):  # Each opening of the port would name CPython again.
        flash(model.data, port, force=True, backups=folder)
        say(f"Flashed to a virtual board ({interpreter}), and checked against the PC's answers")
        return Client(port)


def played(board: Client, samples: np.ndarray) -> list[Reply]:
    return [reply for reply in board.push(samples.tolist()) if reply]


def compare(verb: str, truths: Sequence[str], replies: Sequence[Reply]) -> None:
    say(f"  {verb:<6} {' '.join(truths)}")
    say(f"  {'board':<6} {' '.join(reply.label for reply in replies) or '(none that it knows)'}")


def heading(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def say(line: str) -> None:
    click.echo(f"   {line}")
