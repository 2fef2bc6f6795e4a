"""Seeded data and models for tests."""

import numpy as np

from tinybayes.dataset import Column, Dataset
from tinybayes.model.blueprint import Blueprint
from tinybayes.model.cells import MIN_EXPONENT, Input, Test
from ubayes.format import AT_LEAST, DIFFERENCE, SUBSET, SUM


def blobs(rows=300, features=4, classes=3, seed=0, spread=1.0):
    """Gaussian clusters, one per class. Take rows of one call to get a matching test set."""
    random = np.random.default_rng(seed)
    centres = random.normal(scale=3, size=(classes, features))
    labels = random.permutation(rows) % classes
    values = centres[labels] + random.normal(scale=spread, size=(rows, features))
    columns = tuple(Column(f"x{j}") for j in range(features))
    return Dataset(columns, values.astype("f4"), labels, tuple(f"c{k}" for k in range(classes)))


def random_model(seed, grouped, bits, classes, width, tables=20, integral=False, kinds="g"):
    """A blueprint of random structure, and rows that probe its edges.

    `kinds` cycles through the columns: g for a grid, b for one of few codes, e for edges, and c
    for categories.
    """
    random = np.random.default_rng(seed)
    columns, inputs, values = [], [], []
    for j in range(width):
        kind = kinds[j % len(kinds)]
        scale = 2.0 ** random.integers(2, 10) if integral else 10.0 ** random.integers(-8, 8)
        centre = scale * random.choice([0, 3, -5, 8])
        span = (centre - 2 * scale, centre + 2 * scale)
        column = random.normal(centre, scale / 2, 60)
        names = ()
        if kind == "g":
            spec = Input.grid(j, span, span, 256 if grouped else 12)
        elif kind == "b":
            spec = Input.grid(j, (centre, centre + scale / 8), span, 2 + j % 3)
        elif kind == "e":
            edges = np.sort(random.uniform(*span, 1 + j % 9))
            spec = Input.binned(j, edges, span, -1 if integral else MIN_EXPONENT)
        else:
            names = tuple(f"n{i}" for i in range(random.choice([2, 5, 40])))
            spec = Input.category(j, len(names))
            column = random.integers(len(names), size=60).astype(float)
        if kind != "c" and spec.top:
            column[10:25] = random.choice(spec.boundaries(), 15)
            column[20:25] = np.nextafter(column[20:25].astype("f4"), np.float32(-np.inf))
        odd = [0, -0.0, -1, 32767, -32768, span[1] * 2, span[0] - 9 * scale]
        if not integral:
            odd += [np.nan, np.inf, -np.inf, 3e38, -1e-30] + [1e-42, -1e-42] * (kind != "c")
        strange = np.flatnonzero(random.random(20) < 2 / width + 0.02) + 40
        column[strange] = random.choice(odd, len(strange))
        columns.append(Column(f"x{j}", "categorical" if names else "numeric", names))
        inputs.append(spec)
        values.append(np.clip(np.round(column), -32768, 32767) if integral else column)

    def random_test():
        first, second = (int(j) for j in random.integers(min(width, 255), size=2))
        middle = max(1, inputs[first].top // 2)
        if columns[first].categories:
            block = int(random.integers(inputs[first].top // 16 + 1))
            return Test(SUBSET, first, block, int(random.integers(65536)))
        return [
            Test(AT_LEAST, first, 0, middle),
            Test(SUM, first, second, middle + inputs[second].top // 2),
            Test(DIFFERENCE, first, second, middle - inputs[second].top // 2 - 1),
        ][random.integers(3)]

    tests = [[random_test() for _ in range(random.integers(1, 6))] for _ in range(tables)]
    cells = sum(1 << len(t) for t in tests) if grouped else sum(s.top + 2 for s in inputs)
    top = (1 << bits) - 1
    blueprint = Blueprint(
        label="label",
        columns=tuple(columns),
        classes=tuple(f"c{k}" for k in range(classes)),
        inputs=inputs,
        tests=tests if grouped else [],
        plain_tables=0 if grouped else len(inputs),
        # Many at the top, to fill the kernel's lanes to the brim.
        values=np.minimum(random.integers(3 * top, size=(cells, classes)), top),
        bits=bits,
        bias=random.integers(top, size=classes).astype(float),
        nats_per_unit=3 / top,
        meta={"integral": integral},
    )
    rows = np.array(values, "f4").T
    return blueprint, Dataset(blueprint.columns, rows, np.zeros(60, int), blueprint.classes)
