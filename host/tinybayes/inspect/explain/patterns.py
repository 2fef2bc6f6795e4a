"""Traces the evidence of a model's blends back to the measurements that they are made of."""

from collections.abc import Mapping

import numpy as np

from tinybayes.model import Model
from tinybayes.signal.quantities import BLEND_UNIT
from tinybayes.signal.takes import EventPlan
from tinybayes.signal.windowing import layout_of


class Patterns:
    def __init__(self, model: Model) -> None:
        self.means, spreads = np.array(model.meta["usual"])
        # Which of a row's columns are the blends, and which their sources.
        if model.section("EVNT"):
            plan = EventPlan.of(model.device)
            self.weights = plan.mix / 2.0**plan.shift
            self.blends, self.sources = slice(len(plan.mix)), slice(len(plan.mix), None)
        else:
            blends = layout_of(model).blends
            self.weights = np.array(blends.weights) / 2.0 ** (
                blends.shift + np.array(blends.shifts)
            )
            self.sources, self.blends = slice(len(spreads)), slice(len(spreads), None)
        self.columns = np.arange(sum(self.weights.shape))
        sway = np.abs(self.weights) * spreads
        self.sway = sway / (sway.sum(axis=1, keepdims=True) + 1e-9)  # Blends by sources

    @classmethod
    def of(cls, model: Model) -> "Patterns | None":
        return cls(model) if "usual" in model.meta else None

    def chief_sources(self) -> dict[int, int]:
        """For each blend's column, the column that sways it most."""
        chiefs = self.columns[self.sources][self.sway.argmax(axis=1)]
        return dict(zip(self.columns[self.blends].tolist(), chiefs.tolist(), strict=True))

    def passed_on(self, totals: Mapping[int, float], parts: np.ndarray) -> dict[int, float]:
        """Totals by column, with each blend's shared out by `parts`: blends by sources."""
        found = np.zeros(len(self.columns))
        found[list(totals)] = list(totals.values())
        found[self.sources] += found[self.blends] @ parts
        found[self.blends] = 0
        return {column: total for column, total in enumerate(found.tolist()) if total}

    def importance(self, totals: dict[int, float]) -> dict[int, float]:
        return self.passed_on(totals, self.sway)

    def evidence(self, bits: dict[int, float], row: np.ndarray) -> dict[int, float]:
        """Each feature takes as much of a blend's evidence as it moved the blend from its mean."""
        moves = self.weights * (row[self.sources] - self.means)
        moved = moves.sum(axis=1, keepdims=True)
        # Where the moves all but cancel, the evidence is none of theirs.
        return self.passed_on(bits, moves * moved / (moved**2 + (BLEND_UNIT / 2) ** 2))

    def strangeness(
        self, costs: dict[int, int], above: np.ndarray, row: np.ndarray
    ) -> dict[int, float]:
        """Each feature takes as much of a blend's gap as it moved the blend to that side."""
        sides = np.where(above[self.blends], 1, -1)[:, None]
        moves = np.maximum(sides * self.weights * (row[self.sources] - self.means), 0)
        return self.passed_on(costs, moves / (moves.sum(axis=1, keepdims=True) + 1e-9))

    def usual(self) -> dict[int, float]:
        """Each source's mean in training, by its column."""
        return dict(zip(self.columns[self.sources].tolist(), self.means.tolist(), strict=True))
