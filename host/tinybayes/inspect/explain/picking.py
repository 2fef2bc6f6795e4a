"""Which of the data's rows, windows or events to explain."""

from collections.abc import Iterable, Iterator, Sequence

from tinybayes.dataset import Dataset
from tinybayes.errors import TinybayesError
from tinybayes.inspect.evaluation import NO_EVENTS, scored
from tinybayes.model import Model, Predictions

FIRST_ROWS = 5


def noun(model: Model) -> str:
    return "event" if model.section("EVNT") else model.unit


def picked(
    model: Model, batches: Iterable[Dataset], numbers: Sequence[int]
) -> Iterator[tuple[Predictions, Dataset, int, int]]:
    """Those with these numbers, from 1, or the first few: each one's batch, place and number."""
    wanted, done = sorted(set(numbers)) or range(1, FIRST_ROWS + 1), 0
    for batch in batches:
        predictions, rows, _ = scored(model, batch)
        for number in (n for n in wanted if done < n <= done + len(rows)):
            yield predictions, rows, number - done - 1, number
        done += len(rows)
        if done >= wanted[-1]:
            return
    if not done and model.section("EVNT"):
        raise TinybayesError(NO_EVENTS)
    if numbers or not done:
        raise TinybayesError(f"there is no {noun(model)} {wanted[-1]}: the data has {done:,}")
