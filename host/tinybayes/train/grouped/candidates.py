"""Draws random tests for the search to choose among."""

from typing import NamedTuple

import numpy as np

from tinybayes.model.cells import Input, Test
from tinybayes.train.histograms import counts_by_class, quantile_bins
from ubayes.format import AT_LEAST, CATEGORY, DIFFERENCE, SUBSET, SUM

# How many of the tests drawn are on the sum or difference of two inputs.
PAIR_SHARE = 0.6
# An input's chance of being drawn starts at this plus its relevance, and gains as much per use.
APPEAL = 0.3


class Pool(NamedTuple):
    """Tests of the form `features[first] + sign * features[second] >= value`, table by table."""

    first: np.ndarray
    sign: np.ndarray
    second: np.ndarray
    value: np.ndarray


class Candidates:
    """Treats every test as one on features: the numeric codes, then a 0 or 1 for each subset."""

    def __init__(
        self, inputs: list[Input], codes: np.ndarray, truth: np.ndarray, random: np.random.Generator
    ) -> None:
        self.inputs, self.random = inputs, random
        self.numeric = [j for j, spec in enumerate(inputs) if spec.reach != CATEGORY]
        labels, priors = truth.argmax(axis=0), truth.mean(axis=1, keepdims=True)
        self.subsets = [
            test
            for j, spec in enumerate(inputs)
            if spec.reach == CATEGORY
            for test in subset_tests(j, codes[j], labels, priors)
        ]
        fields = np.array(self.subsets, np.uint16).reshape(-1, 4)
        own, blocks, masks = codes[fields[:, 1]], fields[:, 2:3], fields[:, 3:]
        outcomes = (own >> 4 == blocks) & (masks >> (own & 15) & 1 > 0)
        self.features = np.vstack([codes[self.numeric], outcomes], dtype=np.int16)
        # The input behind each feature.
        self.source = np.array(self.numeric + [test.first for test in self.subsets])
        self.share = 1 / np.bincount(self.source)[self.source]
        self.appeal = relevance(codes, truth)

    def draw(
        self, shape: tuple[int, int], rows: np.ndarray, allowed: np.ndarray
    ) -> tuple[Pool, np.ndarray]:
        """Tests on the `allowed` inputs, and whether each of `rows` passes each."""
        random = self.random
        chances = ((self.appeal * allowed)[self.source] * self.share).cumsum()
        luck = random.random((4, *shape))
        first, second = chances.searchsorted(luck[:2] * chances[-1], "right")
        paired = (np.maximum(first, second) < len(self.numeric)) & (first != second)
        paired &= luck[2] < PAIR_SHARE
        sign = np.where(luck[2] < PAIR_SHARE / 2, -1, 1).astype(np.int16) * paired
        second = np.where(paired, second, first)
        projected = project(self.features.take(rows, axis=1), first, sign, second)
        # Mostly near one row's value, but at times well towards another's, so as to find gaps.
        starts = np.arange(0, projected.size, len(rows)).reshape(shape)
        near, far = projected.take(starts + random.integers(len(rows), size=(2, *shape)))
        value = np.ceil(near + (far - near + 0.01) * luck[3] ** 3).astype(np.int16)
        value[first >= len(self.numeric)] = 1
        return Pool(first, sign, second, value), projected >= value[..., None]

    def settle(self, chosen: Pool) -> tuple[list[list[Test]], np.ndarray]:
        """The chosen as a model's tests, and the cell of each table that each row falls in."""
        first, sign, second, value = chosen
        projected = project(self.features, first, sign, second)
        passes = projected >= value[..., None]
        # Midway between the nearest rows on either side leaves the most room for drift.
        # As unsigned numbers, the gaps of passing rows are the least and the others' the greatest.
        gaps = (projected - value[..., None]).view(np.uint16)
        above, below = gaps.min(axis=2).view(np.int16), gaps.max(axis=2).view(np.int16)
        parted = (above >= 0) & (below < 0)
        value = np.where(parted, value + (above + below + 1) // 2, np.minimum(value, 255))
        self.appeal[self.source[[first, second]]] += APPEAL
        fields = np.stack([first, sign, second, value], axis=2).tolist()
        cells = np.zeros_like(passes[:, 0], np.uint8)
        for level in range(passes.shape[1]):
            cells += cells + passes[:, level]
        return [[self.as_test(*test) for test in table] for table in fields], cells

    def as_test(self, first: int, sign: int, second: int, value: int) -> Test:
        if first >= len(self.numeric):
            return self.with_spares(self.subsets[first - len(self.numeric)])
        operation = (AT_LEAST, SUM, DIFFERENCE)[sign]
        return Test(operation, self.numeric[first], self.numeric[second] if sign else 0, value)

    def with_spares(self, test: Test) -> Test:
        """Send the spare codes each a random way, so a taught category has cells of its own."""
        top = self.inputs[test.first].top
        for code in (top - 1, top):
            if code >> 4 == test.second and top < 254 and self.random.random() < 0.5:
                test = test._replace(value=test.value | 1 << (code & 15))
        return test


def project(
    features: np.ndarray, first: np.ndarray, sign: np.ndarray, second: np.ndarray
) -> np.ndarray:
    projected = features.take(second, axis=0)
    projected *= sign[..., None]
    projected += features.take(first, axis=0)
    return projected


def subset_tests(j: int, codes: np.ndarray, labels: np.ndarray, priors: np.ndarray) -> list[Test]:
    """Each category alone, and each cut of the categories ranked by their share of a class."""
    counts = counts_by_class(codes[None], labels, int(codes.max()) + 1, len(priors))[0].T
    totals = counts.sum(axis=0)
    shares = (counts + priors) / (totals + 1)
    tests = []
    for block in sorted({*(np.flatnonzero(totals) >> 4).tolist()}):
        present = np.flatnonzero(totals[16 * block :][:16])
        bits = 1 << present
        ranked = bits[np.argsort(shares[:, 16 * block + present], axis=1)].cumsum(axis=1)
        masks = sorted({*bits.tolist(), *ranked[:8, :-1].ravel().tolist()})
        tests += [Test(SUBSET, j, block, mask) for mask in masks]
    return tests


def relevance(codes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How often to draw each input: more if it tells the class by itself, and never if constant."""
    step = len(codes[0]) // 5000 + 1
    labels = truth[:, ::step].argmax(axis=0)
    seen = counts_by_class(quantile_bins(codes[:, ::step], 8), labels, 8, len(truth))
    totals = seen.sum(axis=2, keepdims=True)
    expected = totals * seen.sum(axis=1, keepdims=True) / len(labels)
    freedom = (len(truth) - 1) * (np.count_nonzero(totals, axis=(1, 2)) - 1)
    excess = ((seen - expected) ** 2 / (expected + 1e-9)).sum(axis=(1, 2)) - freedom
    evidence = np.clip(excess / np.sqrt(2 * freedom + 1) - 2, 0, 6)
    return (np.ptp(codes, axis=1) > 0) * (APPEAL + evidence / (evidence.mean() + 1e-9)) + 1e-9
