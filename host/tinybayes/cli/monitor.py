"""`tinybayes monitor`: watch a board classify its sensor, and teach it with key presses."""

import csv
import os
import queue
import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tinybayes.cli import board_options, common
from tinybayes.errors import TinybayesError
from tinybayes.wording import counted
from tinybayes_board import NORMAL
from tinybayes_board.errors import BoardError

if TYPE_CHECKING:
    from tinybayes_board.client.client import Client, Reply, Report

KEYS = "1234567890abcdefghijklmnoprstuvwxyz"
QUIT = ("q", "\x03")
LOG_HEADER = ["time", "class", "confidence", "unknown", "anomaly"]
RATE_TOLERANCE = 0.1
# A lesson or a save holds up one window, so only several in a row show a wrong rate.
SLOW_REPORTS = 3


@click.command("monitor")
@board_options.port_option
@click.option(
    "--seconds", metavar="S", type=click.FloatRange(0, min_open=True), help="Stop after so long."
)
@click.option(
    "--log", metavar="FILE.csv", type=click.Path(path_type=Path), help="Append each answer here."
)
@click.option("--teach", metavar="NAME", multiple=True, help="Give a key to a new class.")
@click.option(
    "--learn", is_flag=True, help="Have a detector learn normal until it has seen enough."
)
def command(
    port: str, seconds: float | None, log: Path | None, teach: tuple[str, ...], learn: bool
) -> None:
    """Show a board's live class, confidence, anomaly score and unknown flag.

    An event model gets one line for each event. Each class has a key, which makes the board learn
    the last window or event as that class, and save. q quits.

    \b
    Example:
      tinybayes monitor --teach circle --log answers.csv
    """
    from tinybayes_board.client.client import Client

    with ExitStack() as stack:
        write_log = stack.enter_context(logging_to(log)) if log else None
        monitor = Monitor(stack.enter_context(Client(port)), teach, learn, write_log)
        with keyboard() as next_key, suppress(KeyboardInterrupt):
            monitor.run(time.monotonic() + (seconds or float("inf")), next_key)
    if monitor.has_events:
        say(counted(monitor.answers, "event"))
    elif monitor.info.classes and not monitor.answers:
        raise TinybayesError("the board reported no answer: flash the model with --sensor")
    if monitor.has_learned:
        say(f"Next:     tinybayes pull --port {shlex.quote(port)} -o learned.bayes")


class Monitor:
    def __init__(
        self,
        board: "Client",
        teach: tuple[str, ...],
        learn: bool,
        log: Callable[["Report"], None] | None,
    ) -> None:
        self.board, self.log = board, log
        self.info, facts = board.info(), board.facts()
        self.has_events, self.detects = "events" in facts, "ready" in facts
        self.learning_normal = learn
        self.unready = facts.get("ready") == "0"
        if (teach or learn) and not self.info.learning:
            raise TinybayesError("teaching needs a board that was flashed without --predict-only")
        if learn and not self.detects:
            raise TinybayesError("--learn is for an --anomaly model; use --teach NAME")
        classes = (NORMAL,) if self.detects else self.info.classes
        self.labels = assign_keys(classes, teach) if self.info.learning else {}
        # Any other model is silent until it has a class.
        self.is_mute = not (self.info.classes or self.has_events or self.detects)
        self.answers = self.slow = 0
        self.has_learned = learn
        self.said: set[str] = set()

    def run(self, end: float, next_key: Callable[[], str]) -> None:
        self.introduce()
        heard_at = time.monotonic()
        while (now := time.monotonic()) < end:
            reports = self.board.reports(self.complain)
            for report in reports:
                self.show(report)
                heard_at = now
            if now > heard_at + self.board.link.timeout:
                self.board.classes()  # Fails if the board is gone, and not merely slow.
                if not self.answers and not self.is_mute:
                    awaited = "event" if self.has_events else "answer"
                    self.say_once(f"No {awaited} yet. Was the model flashed with --sensor?")
                heard_at = now
            if reports and self.learning_normal:
                self.learn_normal()
            # Each key from a pipe waits for a window or an event of its own.
            key = next_key() if reports or self.is_mute or sys.stdin.isatty() else ""
            if key in QUIT:
                break
            if key in self.labels:
                self.teach(self.labels[key])
        if self.learning_normal:
            self.board.save()
            say("It has not seen enough yet. What it has learned is saved: run --learn again.")
        board_options.show_status("")

    def introduce(self) -> None:
        keys = {**self.labels, "q": "quit"}
        say("Keys: " + "  ".join(f"[{key}] {name}" for key, name in keys.items()))
        if self.learning_normal:
            say("Learning what is normal. Let the machine run as it usually does.")
        elif self.unready:
            say("The model has not seen enough of what is normal yet: see --learn.")
        elif not self.info.classes:
            say("The model has no class yet. It answers once it is taught one: see --teach.")

    def describe(self, reply: "Reply") -> tuple[str, int]:
        """A line for an answer, and the percentage that its bar shows."""
        if reply.index < 0:
            return "untaught", 0
        score = "" if reply.anomaly is None else f"  anomaly {reply.anomaly:4}"
        if self.detects:
            verdict = "learning" if self.learning_normal else "ALARM" if reply.unknown else NORMAL
            return f"{verdict:<16}{score}", min(reply.anomaly or 0, 100)
        if self.has_events and reply.unknown:
            return f"{'unknown':<21}{score}  nearest: {reply.label}", 0
        line = f"{reply.label:<16} {reply.confidence:3}%{score}"
        return line + "  unknown" * reply.unknown, reply.confidence

    def show(self, report: "Report") -> None:
        self.answers += 1
        reply, rate = report
        line, percent = self.describe(reply)
        if sys.stdout.isatty() and sys.stderr.isatty() and not self.has_events:
            board_options.show_status(f"{line:<44} {'#' * (percent // 5):<20} {rate:g} Hz")
        else:
            click.echo(common.printable(line) + "\r" * sys.stdout.isatty())
        if self.log and reply.index >= 0:
            self.log(report)
        wanted = self.info.rate_hz
        if self.slow < SLOW_REPORTS and wanted and rate:
            self.slow = self.slow + 1 if abs(rate / wanted - 1) > RATE_TOLERANCE else 0
            if self.slow == SLOW_REPORTS:
                say(
                    f"Warning: the board samples at {rate:g} Hz, but the model was trained at "
                    f"{wanted:.4g} Hz. Speed up the sensor, or record and train at this rate."
                )

    def complain(self, error: str) -> None:
        self.say_once(f"The board says: {error}")

    def say_once(self, text: str) -> None:
        if text not in self.said:
            self.said.add(text)
            say(text)

    def teach(self, label: str) -> None:
        try:
            self.board.teach(label)
            self.is_mute, self.has_learned = False, True
            say(f"Learned this as {label}")
        except BoardError as error:
            say(f"Could not learn this as {label}: {error}")

    def learn_normal(self) -> None:
        self.board.teach(NORMAL, save=False)
        if self.board.facts()["ready"] == "1":
            self.board.save()
            self.learning_normal = False
            say("It has seen enough, and has saved. From now on, what is not normal is an ALARM.")


def assign_keys(classes: tuple[str, ...], teach: tuple[str, ...]) -> dict[str, str]:
    """Classes take keys in order. When keys are short, those named to `--teach` keep theirs."""
    names = list(dict.fromkeys([*classes, *teach]))
    chosen = sorted(names, key=lambda name: name not in teach)[: len(KEYS)]
    return dict(zip(KEYS, sorted(chosen, key=names.index), strict=False))


def say(text: str) -> None:
    board_options.show_status("")
    # While keys are read, the terminal does not return the cursor by itself.
    click.echo(common.printable(text) + "\r" * sys.stderr.isatty(), err=True)


@contextmanager
def logging_to(path: Path) -> Iterator[Callable[["Report"], None]]:
    from tinybayes.data.output import spreadsheet_text

    with path.open("a+", newline="", encoding="utf-8", errors="replace", buffering=1) as file:
        file.seek(0)
        header = file.readline(100)
        names = header.strip().split(",") if header else LOG_HEADER
        if names not in (LOG_HEADER, LOG_HEADER[:-1]):  # A log with no scores stays as it is.
            raise TinybayesError(f"{path} exists and is not a log; give --log another name")
        file.seek(0, os.SEEK_END)
        writer = csv.writer(file)
        if not header:
            writer.writerow(LOG_HEADER)

        def write(report: "Report") -> None:
            _, label, confidence, unknown = report.reply
            now = datetime.now().isoformat(timespec="milliseconds")
            row = [now, spreadsheet_text(label), confidence, int(unknown), report.reply.anomaly]
            writer.writerow(row[: len(names)])

        yield write


@contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """Yield a function that returns the next key pressed, or nothing, without waiting."""
    if sys.stdin.isatty():
        from mpremote.console import Console

        console = Console()

        def pressed() -> str:
            # An arrow or function key sends several characters, which together match no class.
            return b"".join(iter(lambda: console.readchar() or b"", b"")).decode("latin-1")

        console.enter()
        try:
            yield pressed
        finally:
            console.exit()
        return
    keys: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        with suppress(OSError):
            while key := os.read(sys.stdin.fileno(), 1):
                keys.put(key.decode("latin-1"))

    threading.Thread(target=listen, daemon=True).start()
    yield lambda: "" if keys.empty() else keys.get()
