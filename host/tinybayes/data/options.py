"""What a user can say about data files, where the reader would otherwise decide."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tinybayes.dataset import ColumnKind
from tinybayes.settings import Settings


@dataclass(frozen=True)
class Options:
    label: str | None = None
    # Label each row with the name of its file or folder.
    label_files: bool = False
    # How many words of that name are the class, or 0 for all. None drops a take's number.
    name_words: int | None = None
    # Take the class from the file's own name, whatever folder it is in.
    ignore_folders: bool = False
    # No label is needed, and none is guessed. Rows that have none are of the class "normal".
    unlabelled: bool = False
    # The inputs, in order. Empty takes every column that is not bookkeeping.
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    types: Mapping[str, ColumnKind] = field(default_factory=dict)
    group: str | None = None
    weights: str | None = None
    time_of_day: str | None = None
    # Rows are consecutive samples: all are kept, and no recording spans two files.
    stream: bool = False
    # The samples in a window, if the user has said.
    window: int | None = None
    # For sound, the rate to resample to. For a log, its rate, whatever its clock shows.
    rate_hz: float | None = None
    # If each line is a whole take, how many channels take turns in it.
    channels: int | None = None
    # Names that differ only in letter case are different classes or categories.
    keep_case: bool = False

    # None, for each of these, reads it from the file.
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def suiting(self, settings: Settings) -> "Options":
        """For the job that is to be trained."""
        return replace(
            self,
            stream=settings.takes_samples,
            rate_hz=settings.rate_hz,
            unlabelled=settings.anomaly,
            window=settings.window if isinstance(settings.window, int) else None,
        )


DEFAULTS = Options()
