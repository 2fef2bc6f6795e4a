"""Finding a column or a class by a name that a person typed."""

import re
import unicodedata
from collections.abc import Iterable

from tinybayes.errors import TinybayesError
from tinybayes.wording import listed


def folded(name: str) -> str:
    """A name without the differences that a person would not see as one."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Header:
    """Finds a column by its exact name, or else by one that differs in case or spacing."""

    def __init__(
        self, names: Iterable[str], claimed: Iterable[str] = (), noun: str = "column"
    ) -> None:
        self.noun = noun
        self.names = dict.fromkeys(names)
        # A column that is wanted under its own name cannot stand in for another.
        exact = set(claimed)
        self.loose = {_loose(name): name for name in reversed(self.names) if name not in exact}

    def find(self, name: str) -> str | None:
        return name if name in self.names else self.loose.get(_loose(name))

    def match(self, names: Iterable[str]) -> dict[str, str]:
        """The header's own name for each of `names` that it has."""
        return {name: own for name in names if (own := self.find(name))}

    def require(self, name: str, option: str) -> str:
        if found := self.find(name):
            return found
        raise TinybayesError(
            f"{option}: no {self.noun} is called {name!r}; there are {listed(self.names)}"
        )


def _loose(name: str) -> str:
    return folded(re.sub(r"(?<=\w)[-_.](?=\w)", " ", name))
