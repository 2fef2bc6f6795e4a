"""The error that users are meant to see."""

from tinybayes_board.errors import RowRefused


class TinybayesError(ValueError):
    """An expected failure. Its message is one line that names the cause and, if any, the remedy."""


def check_range(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise TinybayesError(f"{name} must be from {least} to {most}, not {value}")


class BudgetError(TinybayesError):
    def __init__(self, needed: int) -> None:
        super().__init__(needed)
        self.needed = needed

    def __str__(self) -> str:
        return f"the budget is too small: the smallest that works is {self.needed} bytes"


class LessonError(RowRefused, TinybayesError):
    """The PC refused the row, and learned none of the batch."""
