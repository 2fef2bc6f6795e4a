"""Counts and lists, as messages word them."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some(names: Iterable[str], most: int = 30) -> str:
    every = list(names)
    return ", ".join(every[:most]) + f" and {len(every) - most:,} more" * (len(every) > most)


def listed(names: Iterable[str], most: int = 12) -> str:
    """In quotes, for names that may be odd or long."""
    return some((repr(name[:40]) for name in names), most)
