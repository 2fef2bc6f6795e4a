"""Telling how much of some long work is done, as a share from 0 to 1."""

from collections.abc import Callable

Progress = Callable[[float], None]


def unseen(done: float) -> None:
    """For work that nobody watches."""


def part(whole: Progress, start: float, end: float) -> Progress:
    return lambda done: whole(start + done * (end - start))


def stages(whole: Progress, count: int) -> list[Progress]:
    return [part(whole, at / count, (at + 1) / count) for at in range(count)]
