"""What a trainer produces, and its bytes as a model file's base."""

import hashlib
import io
import json
import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import ubayes
from tinybayes.dataset import Column
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_CLASSES, MAX_COLUMNS, MAX_NAME_BYTES
from tinybayes.model.cells import Input, Test, pack_inputs, pack_tests
from ubayes import container
from ubayes.container import PREDICTION_SECTIONS
from ubayes.format import LIVE
from ubayes.learn import RULES, SETTINGS
from ubayes.rows import join_categories, join_names


@dataclass
class Blueprint:
    label: str
    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    inputs: list[Input]
    # Cells by classes, from 0 to 2**bits - 1; higher is likelier. Bag cells follow the tables'.
    values: np.ndarray
    bits: int
    # Per class, in the same unit as the values; -inf for a class with no rows.
    bias: np.ndarray
    nats_per_unit: float
    spare_classes: int = 2
    # A grouped model's tests, table by table.
    tests: list[list[Test]] = field(default_factory=list)
    # A plain model has a table for so many of its inputs, with a last cell for a missing value.
    plain_tables: int = 0
    # Values in a scored row, if not one per column: a stream's rows are its window features.
    width: int | None = None
    # Further sections, by tag.
    sections: dict[str, bytes] = field(default_factory=dict)
    # Facts for the PC alone. `kind` is one; `integral` says that the columns held whole numbers.
    meta: dict[str, Any] = field(default_factory=dict)

    @property
    def capacity(self) -> int:
        """Classes that the model has room for."""
        return min(len(self.classes) + self.spare_classes, MAX_CLASSES)

    @property
    def gain(self) -> int:
        """Bits of log-probability per unit of score, times 2**20."""
        return max(1, round(self.nats_per_unit / math.log(2) * (1 << 20)))

    @property
    def model_bytes(self) -> int:
        sections = self.all_sections()
        return sum(len(sections.get(tag, b"")) for tag in PREDICTION_SECTIONS)

    def all_sections(self) -> dict[str, bytes]:
        check_names(self.columns, self.classes)
        head = struct.pack(
            ubayes.HEAD,
            bool(self.tests),
            self.bits,
            self.capacity,
            len(self.columns) if self.width is None else self.width,
            len(self.inputs),
            len(self.tests) or self.plain_tables,
            len(self.values),
            self.gain,
        )
        records, edges = pack_inputs(self.inputs)
        meta = {**self.meta, "label": self.label, "columns": [c.kind for c in self.columns]}
        sections = {
            "HEAD": head,
            "CLAS": join_names(self.classes),
            "BIAS": pack_bias(self.bias),
            "INPT": records,
            "EDGE": edges,
            "TEST": pack_tests(self.tests),
            "TABL": pack_values(self.values, self.bits),
            "NAME": join_names([column.name for column in self.columns]),
            "CATS": join_categories([list(column.categories) for column in self.columns]),
            "META": json.dumps(meta, sort_keys=True, separators=(",", ":")).encode(),
            **self.sections,
        }
        return {tag: payload for tag, payload in sections.items() if payload}

    def to_bytes(self) -> bytes:
        return assemble(self.all_sections())


def overhead_bytes(classes: tuple[str, ...]) -> int:
    """The part of `model_bytes` that depends on the classes alone."""
    return struct.calcsize(ubayes.HEAD) + len(join_names(classes)) + 4 * len(classes)


def cell_bytes(classes: int, bits: int) -> int:
    return max(1, (classes * bits + 7) // 8)


def check_names(columns: tuple[Column, ...], classes: tuple[str, ...]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise TinybayesError(f"{len(columns)} columns is past the limit of {MAX_COLUMNS}")
    if len(classes) > MAX_CLASSES:
        raise TinybayesError(f"{len(classes)} classes is past the limit of {MAX_CLASSES}")
    for name in (*classes, *(name for c in columns for name in (c.name, *c.categories))):
        if "\0" in name or "\1" in name:
            raise TinybayesError(f"the name {name[:40]!r} holds a control character")
        if len(name.encode()) > MAX_NAME_BYTES:
            raise TinybayesError(
                f"the name {name[:40]!r}... is past the limit of {MAX_NAME_BYTES} bytes"
            )


def rule_section(rule: str, forget: int) -> bytes:
    """RULE, which names the module of `ubayes.learn` that says what a lesson does."""
    return struct.pack(SETTINGS, RULES.index(rule), forget)


def pack_bias(bias: np.ndarray) -> bytes:
    """Raise the classes that have rows above LIVE, which keeps their differences."""
    live = np.isfinite(bias)
    raised = np.zeros(len(bias), "<u4")
    if live.any():
        whole = np.round(bias[live]).astype(np.int64)
        raised[live] = whole if whole.min() >= LIVE else whole - whole.min() + LIVE
    return raised.tobytes()


def pack_values(values: np.ndarray, bits: int, row_bytes: int | None = None) -> bytes:
    """Cells by classes, little-endian, with each cell padded to `row_bytes`."""
    cells, classes = values.shape
    row_bytes = row_bytes or cell_bytes(classes, bits)
    if not classes:
        return bytes(cells * row_bytes)
    lanes = np.zeros((cells, row_bytes * 8 // bits), "<u2")
    lanes[:, :classes] = values
    if bits == 4:
        lanes = lanes[:, ::2] | lanes[:, 1::2] << 4
    return (lanes if bits == 16 else lanes.astype(np.uint8)).tobytes()


def unpack_values(table: bytes | bytearray, cells: int, bits: int) -> np.ndarray:
    """The inverse of `pack_values`, padding included."""
    lanes = np.frombuffer(table, "<u2" if bits == 16 else np.uint8)
    if bits == 4:
        lanes = np.stack([lanes & 15, lanes >> 4], axis=1)
    return lanes.reshape(cells, -1) if cells else np.zeros((0, MAX_CLASSES), np.uint8)


def assemble(sections: Mapping[str, bytes], base_id: bytes | None = None) -> bytes:
    """A whole model file. Its id is a hash of the sections, unless one is given."""
    needed = "".join(f"{tag} " for tag, _ in ubayes.EXTENSIONS if tag in sections)
    sections = {"NEED": needed.encode(), **sections}
    if base_id is None:
        base_id = hashlib.sha256(assemble(sections, bytes(8))).digest()[:8]
    file = io.BytesIO()
    container.write(
        file, base_id, [(t.encode(), len(data), [data]) for t, data in sections.items()]
    )
    return file.getvalue()
