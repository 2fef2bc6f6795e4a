"""A board's answers for recorded rows or samples, at the same places as the PC's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tinybayes.data import board_rows
from tinybayes.dataset import Dataset
from tinybayes.model import Model
from tinybayes.progress import Progress
from tinybayes.signal import events, windowing
from tinybayes.signal.recordings import padded, run_bounds, window_starts
from tinybayes_board.client.client import Client, Reply

Replies = Iterator[tuple[int, Reply | None]]
SHOW_ROWS = 16


def replies(board: Client, model: Model, rows: Dataset, show: Progress) -> dict[int, Reply]:
    """By the number of the row that each is for. `show` gets the share that is done."""
    asked: Replies
    if model.section("EVNT"):
        asked = for_events(board, model, rows)
    elif model.section("FRAM"):
        asked = for_windows(board, model, rows)
    else:
        asked = enumerate(board.predict(board_rows(rows)))
    answered = {}
    for place, reply in asked:
        if not place % SHOW_ROWS:
            show(place / len(rows))
        if reply:
            answered[place] = reply
    return answered


def for_windows(board: Client, model: Model, samples: Dataset) -> Replies:
    layout, bounds = windowing.layout_of(model), run_bounds(samples)
    samples = replace(samples, sound=layout.framing.is_sound)
    values, whole = padded(samples, bounds, layout.window)
    window_starts(whole, layout.window, layout.hop)  # It refuses data with no window in it.
    for run, start, end in zip(np.split(values, whole[1:-1]), bounds, bounds[1:], strict=False):
        for place, reply in enumerate(board.push(run.tolist()), start):
            yield min(place, int(end) - 1), reply


def for_events(board: Client, model: Model, samples: Dataset) -> Replies:
    listener = events.Listener(model)
    for run in listener.runs(samples):
        end, heard = run.start + run.samples, False
        pushed = board.push(samples.values[run.start : end].tolist())
        for place, reply in enumerate(pushed, run.start):
            heard = heard or reply is not None
            yield place, reply
        if not heard and listener.is_one_take(listener.plan.frames(run.steps)):
            yield end - 1, board.finish()
