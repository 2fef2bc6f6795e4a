"""Tables that are left empty in training, for classes that a board is taught later."""

import numpy as np

from tinybayes.model.blueprint import Blueprint
from tinybayes.model.cells import Test
from ubayes.format import AT_LEAST

DEPTH = 3


def add_tables(blueprint: Blueprint, columns: list[int], count: int) -> None:
    """Append tables that test the given columns and favour no class, for a new one to learn in."""
    inputs = [j for j, spec in enumerate(blueprint.inputs) if spec.column in columns and spec.top]
    if not inputs or not count:
        return
    # Each input's thresholds are spread evenly over its range, and dealt out among the tables.
    turns = np.arange(count * DEPTH)
    rounds = -(-len(turns) // len(inputs))
    tests = []
    for turn in np.random.default_rng(0).permutation(turns).tolist():
        j = inputs[turn % len(inputs)]
        share = (turn // len(inputs) + 1) / (rounds + 1)
        tests.append(Test(AT_LEAST, j, 0, max(1, round(share * blueprint.inputs[j].top))))
    blueprint.tests += [tests[t::count] for t in range(count)]
    blueprint.values = np.pad(blueprint.values, ((0, count << DEPTH), (0, 0)))
