"""The counts in a model file: reading, writing, recounting and merging them."""

import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

import ubayes
from tinybayes.dataset import UNLABELLED, Dataset
from tinybayes.errors import TinybayesError
from tinybayes.model import BLOCK_ROWS, Model, bag, corrections, history
from tinybayes.model.blueprint import (
    Blueprint,
    assemble,
    check_names,
    pack_values,
    rule_section,
    unpack_values,
)
from tinybayes.model.cells import encode
from tinybayes.train.plain.tables import Table, tally
from tinybayes.train.sampling import row_weights
from ubayes.format import CATEGORY
from ubayes.learn.counts import HEADER, LIMIT, MAX_SHIFT, Rule
from ubayes.learn.tally import DENSITY, MULTINOMIAL
from ubayes.rows import join_categories, join_names

# A new model's largest total has about this many bits, since a density's tails need them.
START_BITS = 26
PRIOR_UNIT = 1 << 24
TELLING_ROWS = 16


@dataclass
class Counts:
    """A CNTS section. See `ubayes.learn.tally` for the meaning of the arrays."""

    shift: int
    scale: int
    priors: np.ndarray
    fitted: np.ndarray
    tables: np.ndarray  # rule, end, vocabulary and alpha of each
    cells: np.ndarray  # classes by cells, then the class's own count; int64

    @classmethod
    def of(
        cls,
        tables: Sequence[Table],
        class_rows: np.ndarray,
        priors: np.ndarray | None,
        scale: int,
        capacity: int,
    ) -> "Counts":
        largest = max(1, class_rows.sum(), *(table.counts.sum() for table in tables))
        # Whole counts stay whole for as long as the limit allows.
        shift = min(MAX_SHIFT, max(12, START_BITS - math.ceil(math.log2(largest))))
        ends = np.cumsum([len(table.counts) for table in tables])
        records = [
            (table.rule, end, table.vocabulary, max(1, round(table.alpha * 2**shift)))
            for table, end in zip(tables, ends, strict=True)
        ]
        shares, fitted = np.zeros((2, capacity), np.int64)
        fitted[: len(class_rows)] = class_rows > 0
        if priors is not None:
            shares[:] = PRIOR_UNIT // max(1, len(priors))
            shares[: len(priors)] = np.maximum(1, np.round(priors * PRIOR_UNIT))
        cells = np.concatenate([*(table.counts for table in tables), class_rows[None]]).T
        cells = np.round(cells * 2.0**shift * min(1, 2.0**48 / largest)).astype(np.int64)
        cells[:, -1] = np.maximum(cells[:, -1], class_rows > 0)
        own = (MULTINOMIAL, cells.shape[1], 0, 1)
        return cls(shift, scale, shares, fitted, np.array([*records, own], np.int64), cells)

    @classmethod
    def read(cls, model: Model) -> "Counts":
        if not model.section("CNTS"):
            raise TinybayesError(
                "the model holds no plain counts: it is grouped, or was built without learning"
            )
        try:
            rule = Rule(model.device)
        except ubayes.ModelError as error:
            raise TinybayesError(str(error)) from None
        priors, fitted = np.array([rule.priors, rule.fitted], np.int64)
        tables = np.array(rule.tables, np.int64).reshape(-1, 4)
        cells = np.array(rule.counts, np.int64).reshape(-1, rule.span)[: len(model.classes)]
        return cls(rule.shift, rule.scale, priors, fitted, tables, cells)

    def to_bytes(self) -> bytes:
        """Count more coarsely if that is needed to fit, as `Rule.count_more_coarsely` does."""
        shift, tables, cells = self.shift, self.tables.copy(), self.cells
        starts = np.append(0, tables[:-1, 1])
        sizes = np.maximum(2, tables[:, 1] - starts)
        while (
            np.add.reduceat(cells.sum(axis=0), starts).max() >= LIMIT
            or shift
            and (tables[:, 3] * sizes).max() > LIMIT
        ):
            cells = cells + 1 >> 1
            if shift:
                shift -= 1
                tables[:, 3] = tables[:, 3] + 1 >> 1
        parts = [self.priors, self.fitted, tables.ravel(), cells.ravel()][: 3 + cells.any()]
        header = struct.pack(HEADER, shift, self.scale, len(tables) - 1)
        return header + np.concatenate(parts).astype("<u4").tobytes()


def refreshed(data: bytes) -> ubayes.Model:
    device = ubayes.Model(data)
    Rule(device).rebuild()
    return device


def integers(blueprint: Blueprint) -> tuple[np.ndarray, np.ndarray]:
    """The values and biases that a blueprint's counts give."""
    device, classes = refreshed(blueprint.to_bytes()), len(blueprint.classes)
    bias = np.array(device.bias[:classes], float)
    values = unpack_values(device.table, device.size, device.bits)[:, :classes]
    return values.copy(), np.where(bias > 0, bias, -np.inf)


def read_counts(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """A model's counts in rows, as cells by classes, and the rows of each class."""
    counts = Counts.read(model)
    rows = counts.cells.T / 2**counts.shift
    return rows[:-1], rows[-1]


def like(model: Model, batches: Iterable[Dataset], as_base: bool = False) -> Model:
    """Count rows afresh in a model's bins and vocabulary, by the rule that a board learns by.

    The result is a learned state on an emptied copy of the model, so that shards can be merged.
    `as_base` is for a model fitted to a sample of these rows: it gives a base, and keeps densities.
    """
    if model.section("FRAM"):
        raise TinybayesError("a stream model cannot be the pattern for another: train it afresh")
    fitted = Counts.read(model)
    counts = replace(fitted, fitted=0 * fitted.fitted, cells=0 * fitted.cells)
    base = {tag: model.section(tag) for tag in model.sections if tag.isupper()}
    base |= blank_tables(model, len(model.classes)) | {"CNTS": counts.to_bytes()}
    if not as_base:
        # Shards are their counts, whichever rule their pattern learns by.
        base = {tag: data for tag, data in base.items() if tag not in ("STEP", "ROWS", "FREE")}
        base["RULE"] = rule_section("counts", ubayes.load(model.data).forget)
    base_id = ubayes.Model(assemble(base)).id

    classes, categories = list(model.classes), [list(c.categories) for c in model.columns]
    totals = np.zeros((model.device.size + 1, len(counts.priors)))
    first_rows: dict[bytes, None] = {}
    for batch in batches:
        batch = renumber(model, batch.take(batch.labels != UNLABELLED), classes, categories)
        note_first_rows(first_rows, batch, classes)
        for at in range(0, len(batch), BLOCK_ROWS):
            count_rows(model, batch.take(slice(at, at + BLOCK_ROWS)), totals)
    if not totals[-1].any():
        raise TinybayesError("there are no labelled rows to train on")
    check_names((), tuple(classes))
    if as_base:
        counts.fitted = fitted.fitted
        stretch_densities(fitted, totals)
    counts.cells = np.round(totals.T[: len(classes)] * 2**counts.shift).astype(np.int64)
    state = {"clas": join_names(classes), "cats": join_categories(categories)}
    state["cnts"] = counts.to_bytes()
    state |= {tag.lower(): data for tag, data in blank_tables(model, len(classes)).items()}
    device = refreshed(assemble(base | state))
    state |= {"bias": bytes(device.bias[: len(classes)]), "tabl": bytes(device.table)}
    if as_base:
        values = unpack_values(device.table, device.size, device.bits)[:, : len(classes)]
        if "STEP" in base:
            # It was measured on the sample's scores, so these must stand at the same height.
            bias = np.array(device.bias[: len(classes)], np.int64)
            values = corrections.centred(values, bias > 0, device.bits)
            bias[bias > 0] += model.bias.max() - bias.max()
            state["bias"] = bias.astype("<u4").tobytes()
        state["tabl"] = pack_values(values, device.bits)
        return Model(assemble(base | {tag.upper(): data for tag, data in state.items()}))
    # A base with no lessons has no learned state, so the rows stand as lessons.
    state["seqn"] = struct.pack("<III", int(np.clip(totals[-1].sum(), 1, LIMIT)), 0, 0)
    state["hist"] = history.of_origin(history.SHARD, b"".join(first_rows))
    return Model(assemble(base | state, base_id))


def note_first_rows(first_rows: dict[bytes, None], batch: Dataset, classes: list[str]) -> None:
    """Collect a shard's first distinct rows, by which `merge` knows another of the same data."""
    for i in range(min(len(batch), BLOCK_ROWS)):
        if len(first_rows) == TELLING_ROWS:
            return
        words = [classes[batch.labels[i]], *(texts[i] for texts in batch.texts.values())]
        first_rows[batch.values[i].tobytes() + repr(words).encode()] = None


def stretch_densities(fitted: Counts, totals: np.ndarray) -> None:
    """Give each fitted class's bins the shape of its density, and the total that they have."""
    classes, start = np.flatnonzero(fitted.fitted), 0
    for rule, end, _, _ in fitted.tables:
        if rule == DENSITY:
            shape = fitted.cells[classes, start:end].T
            rows = totals[start:end, classes].sum(axis=0)
            totals[start:end, classes] = shape / np.maximum(1, shape.sum(axis=0)) * rows
        start = end


def blank_tables(model: Model, classes: int) -> dict[str, bytes]:
    values = np.zeros((model.device.size, classes))
    return {"BIAS": bytes(4 * classes), "TABL": pack_values(values, model.device.bits)}


def renumber(
    model: Model, rows: Dataset, classes: list[str], categories: list[list[str]]
) -> Dataset:
    """Number the rows' classes and categories by these lists, which grow by the new names."""

    def numbers(names: Sequence[str], used: np.ndarray, known: list[str]) -> np.ndarray:
        if list(names) != known[: len(names)]:
            present, first = np.unique(used, return_index=True)
            known += [names[i] for i in present[np.argsort(first)] if names[i] not in known]
        return np.array([known.index(name) if name in known else -1 for name in names], int)

    labels = numbers(rows.classes, rows.labels, classes)[rows.labels]
    if len(classes) > len(model.device.bias):
        raise TinybayesError(f"the model has no room for another class, such as {classes[-1]!r}")
    values = rows.values
    for spec in model.inputs:
        column, known = rows.columns[spec.column], categories[spec.column]
        if spec.reach == CATEGORY and list(column.categories) != known[: len(column.categories)]:
            values = values.copy() if values is rows.values else values
            own = values[:, spec.column]
            present = own >= 0
            used = own[present].astype(int)
            own[present] = numbers(column.categories, used, known)[used]
            if len(known) > spec.top + 1:
                raise TinybayesError(
                    f"the model has no room for another category of {column.name!r}, "
                    f"such as {known[-1]!r}"
                )
    return replace(rows, values=values, labels=labels)


def count_rows(model: Model, rows: Dataset, totals: np.ndarray) -> None:
    """The twin of `Rule.learn`, adding to cells by classes."""
    codes, labels, weights = encode(model.inputs, rows.values).codes, rows.labels, row_weights(rows)
    capacity = totals.shape[1]
    for start, end, own in zip(model.starts, model.starts[1:], codes, strict=False):
        tally(own, labels, rows.weights, totals[start:end])
        totals[end - 1] = 0
    if model.section("BAGS"):
        for cell, amounts in enumerate(bag.amounts(model, codes), model.device.bag.first):
            totals[cell] += np.bincount(labels, amounts * weights / 256, capacity)
    for column, first, cells, options in bag.texts(model):
        row, found, _ = bag.text_items(rows.texts[column], cells, options)
        tally(found, labels[row], weights[row], totals[first : first + cells])
    totals[-1] += np.bincount(labels, weights, capacity)


def merge_counts(
    base: Model, learned: Sequence[Model], classes: Sequence[str], categories: list[list[str]]
) -> dict[str, bytes]:
    """The base's counts, plus what each model has added to them, under the merged names."""
    counts = Counts.read(base)
    total = np.zeros((len(classes), counts.cells.shape[1]), np.int64)
    total[: len(counts.cells)] = counts.cells
    for model in learned:
        own = Counts.read(model)
        halvings = max(0, counts.shift - own.shift)
        gained = own.cells << halvings
        # What the model made of the base when it began to count more coarsely.
        gained[: len(counts.cells)] -= -(-counts.cells >> halvings) << halvings
        cells = np.arange(total.shape[1])
        for start, spec in zip(model.starts[:-1], model.inputs, strict=False):
            if spec.reach == CATEGORY:
                for i, name in enumerate(model.columns[spec.column].categories[: spec.top + 1]):
                    cells[start + i] = start + categories[spec.column].index(name)
        rows = np.array([classes.index(name) for name in model.classes], int)
        np.add.at(total, (rows[:, None], cells), gained)
    return {"cnts": replace(counts, cells=total.clip(0)).to_bytes()}
