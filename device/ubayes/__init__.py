"""The tinybayes runtime: load a `.bayes` model and predict from it.

Only what every model needs is here. The rest is imported when a model or a call asks for it.
"""

import io
import struct
import sys
from array import array
from binascii import crc32

from ubayes.hot import BUILD, NATIVE, U8, U32, hot, long_loops
from ubayes.internals import length_of
from ubayes.odds import longest_lag, weigh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

VERSION = 2
MAGIC = b"BAYS"
HEADER = "<4sHI8s"
HEAD = "<BBBHHHII"

# A section that is present hands the model to its module's attach(), in this order. A file lists
# in NEED those that it has, so that a runtime which lacks one refuses it.
EXTENSIONS = (
    ("BAGS", "text.bag"),
    ("ANOM", "kept"),
    ("NEAR", "nearest"),
    ("TAUG", "learn.taught"),
    ("THRS", "thresholds"),
    ("WNDW", "signal.windows"),
    ("EVNT", "signal.events"),
    ("RULE", "learn"),
)


class ModelError(ValueError):
    """A model file that cannot be used."""


def require(holds: object, tag: str) -> None:
    if not holds:
        raise ModelError("model file is inconsistent: " + tag)


def module(name: str, keep: bool = True) -> "Any":
    """Import a part of the runtime. Unless kept, a board frees it after use.

    An ESP32 never frees native code, so a module with hot functions must be kept.
    """
    path = "ubayes." + name
    keep = keep or path in sys.modules or sys.implementation.name != "micropython"
    found = __import__(path, None, None, ("",))
    if not keep:
        unload(path)
    return found


def unload(path: str) -> None:
    del sys.modules[path]
    package, _, name = path.rpartition(".")
    delattr(sys.modules[package], name)


@hot
@long_loops
def spread_cells(table: U8, cells: int, length: int, stride: int) -> None:
    """Move cells of `length` bytes from the table's end to every `stride` bytes. Clear the rest."""
    source = cells * (stride - length)
    start = 0
    while start < cells * stride:
        taken = source
        for at in range(start, start + length):
            table[at] = table[taken]
            taken += 1
        for at in range(start + length, start + stride):
            table[at] = 0
        source += length
        start += stride


def read_index(file: "Any") -> "tuple[int, bytes, dict[bytes, tuple[int, int]]]":
    """Verify a model file. Returns its version, its id, and each section's offset and length."""
    header = file.read(18)
    if header[:4] != MAGIC[: len(header)]:
        raise ModelError("not a .bayes model file")
    _, version, end, base_id = struct.unpack(HEADER, header + bytes(18 - len(header)))
    if version > VERSION:
        raise ModelError("model file is newer (format %d): update tinybayes" % version)
    if file.seek(0, 2) < max(end, 22):
        raise ModelError("model file is truncated")
    end -= 4
    crc = file.seek(0)
    for at in range(0, end, 1024):
        crc = crc32(file.read(min(1024, end - at)), crc)
    if file.read(5) != struct.pack("<I", crc):
        raise ModelError("model file is damaged: wrong checksum")
    sections = {}
    at = 18
    while at + 8 <= end:
        file.seek(at)
        tag, length = struct.unpack("<4sI", file.read(8))
        sections[tag] = (at + 8, length)
        at += 8 + length
    require(at == end, "sections")
    return version, base_id, sections


class Model:
    """A loaded model. `docs/device.md` lists what programs may use."""

    fast = NATIVE
    id = b""
    file: "Any" = None  # Open while loading, since opening takes longer than reading.
    converter: "Any" = None
    scores_counts = False  # Whether `score` covers the count columns too, as a kernel's may.
    score: "Callable[[Any], int]"  # Given `work` for a row, it scores `codes` and fills `cells`.
    predict: "Callable[[Any], int]"
    confidence: "Callable[[], int]"
    # What the extensions and `rows` add.
    columns: "list[str]"
    categories: "list[list[str]]"
    bag: "Any"
    kept: "Any"
    anomaly: "Callable[[], int]"
    ready: "Callable[[], bool]"
    records: "Any"
    progress: "array[int]"
    unknown: "Callable[[], bool]"
    push: "Callable[[Any], int | None]"
    push_block: "Callable[..., int | None]"
    clear: "Callable[[], None]"
    features: "array[int] | None"
    rate_hz: "float | None"
    window: int
    hop: int
    frames: "Any"
    listener: "Any"
    finish: "Callable[[], int | None]"
    events: int
    on_event: "Callable[[int | None], object] | None"
    refiner: "Callable[[], int]"
    learner: "Any" = None
    store: "Any" = None
    claims: "array[int]"
    start_learning: "Callable[[], Any]"
    lessons: int
    unsaved: int
    autosave: int
    forget: int
    session: int
    sequence: int

    def __init__(self, source: "str | bytes") -> None:
        self.source = source
        with self.open() as self.file:
            version, self.id, self.sections = read_index(self.file)
            self.require_understood(version)
            self.make_buffers()
            self.restore()
        self.file = None

    def make_buffers(self) -> None:
        head = self.read("HEAD")
        require(len(head) == 17, "HEAD")
        self.tested, self.bits, capacity, self.width, inputs, tables, self.size, self.gain = (
            struct.unpack(HEAD, head)
        )
        require(self.bits in (4, 8, 16) and capacity and 0 < self.gain < 1 << 28, "HEAD")
        self.stride = stride = (capacity * self.bits + 7) // 8
        if self.bits == 4 and stride > 2:
            self.stride = stride + 3 & ~3  # A kernel adds eight values at a time, aligned.
        # One buffer, so that a lesson can set it all aside in one step.
        self.work = array("I", bytearray(4 * (inputs + tables + 3 * capacity + 3)))
        views = []
        rest = memoryview(self.work)
        for count in (inputs, 3, capacity, capacity, capacity):
            views.append(rest[:count])
            rest = rest[count:]
        # `status` holds the last class, the last row's faults, and whether to call `refine`.
        self.codes, self.status, self.scores, self.bias, self.weights = views
        self.cells = rest
        self.classes: list[str] = []
        self.table = bytearray()

    def open(self) -> "Any":
        """The model's file. Parts are read from it late, so it must still be the same model's."""
        file = self.open_source()
        if self.id and file.read(18)[10:] != self.id:
            file.close()
            raise ModelError("the file now holds another model: load it again")
        return file

    def open_source(self) -> "Any":
        source = self.source
        if not isinstance(source, str):
            return io.BytesIO(source)
        try:
            return open(source, "rb")
        except OSError as error:
            if error.errno != 2:  # ENOENT
                raise
            import os

            try:
                # FAT renames by deleting first, so a power cut can leave only the finished save.
                os.rename(source + ".new", source)
            except OSError:
                raise error
        return self.open_source()

    def require_understood(self, version: int) -> None:
        if version < VERSION:
            raise ModelError("model file is of format 1: tinybayes flash or build upgrades it")
        needed = self.read("NEED")
        for tag, _ in EXTENSIONS:
            needed = needed.replace(tag.encode() + b" ", b"")
        if needed:
            raise ModelError("model file needs %s: update tinybayes" % str(needed)[2:-2])

    def find(self, tag: str, base: bool = False) -> "tuple[int, int] | None":
        """Locate a section. Its learned twin, tagged in lower case, comes first unless `base`."""
        learned = None if base else self.sections.get(tag.lower().encode())
        return learned or self.sections.get(tag.encode())

    def read(self, tag: str, base: bool = False, into: "Any" = None) -> bytes:
        """A section's bytes; none if it is absent, or if they go `into` a buffer of their size."""
        at, length = self.find(tag, base) or (0, 0)
        if not length:
            return b""
        file = self.file or self.open()
        file.seek(at)
        section = b""
        if into:
            file.readinto(into)
        else:
            section = file.read(length)
        if not self.file:
            file.close()
        return section

    def numbers(self, tag: str, type_code: str, start: int = 0) -> "array[int]":
        return array(type_code, self.read(tag)[start:])

    def restore(self, base: bool = False) -> None:
        """Set the classes, biases and tables to the file's, in place."""
        self.classes[:] = self.read("CLAS", base).decode().split("\0")[:-1]
        count = len(self.classes)
        bias, stride = self.bias, self.stride
        section = self.read("BIAS", base)
        require(len(section) == 4 * count <= 4 * len(bias), "BIAS")
        bias[:] = array("I", section + bytes(4 * len(bias) - len(section)))
        require(max(bias) < 1 << 29, "BIAS")
        _, length = self.find("TABL", base) or (0, 0)
        size = self.size * stride
        # A base leaves out the room for spare classes; a learned state is a copy of memory.
        row = stride if length == size else (count * self.bits + 7) // 8 or 1
        require(length == self.size * row, "TABL")
        self.table = self.table or bytearray(size)
        self.read("TABL", base, memoryview(self.table)[size - length :])
        if row < stride:
            spread_cells(self.table, self.size, row, stride)

    def kernel_name(self, build: int) -> str:
        """It holds a hash of all that a kernel takes for granted, this runtime included."""
        for tag in ("HEAD", "INPT", "EDGE", "TEST", "BAGS"):
            build = crc32(self.read(tag), build)
        return "kernel_%08x" % build

    def convert(self, row: "Any") -> "array[float]":
        """Any row as an array of floats, for those that the scorer cannot read in place."""
        self.converter = self.converter or module("rows").Converter(self)
        return self.converter.convert(row)

    def refine(self) -> int:
        """The last word on a row, once a class has been taught."""
        return self.refiner()

    def __getattr__(self, name: str) -> "Any":
        """Names, floats and the kept rows cost no memory until a program asks for them."""
        if name in ("columns", "categories", "code", "probabilities"):
            setattr(self, name, module("rows").member(self, name))
            return getattr(self, name)
        if name in ("kept", "anomaly", "unknown") and self.find("ANOM"):
            module("kept").attach(self)
            return getattr(self, name)
        raise AttributeError(name + ": not in this model, or left out with learning")


def bind_confidence(model: Model) -> "Callable[[], int]":
    scores: U32 = model.scores
    weights: U32 = model.weights
    status: U32 = model.status
    gain: int = model.gain
    longest: int = longest_lag(gain)
    classes = model.classes

    @hot
    def confidence() -> int:
        """How sure the last prediction was, from 0 to 100."""
        total = weigh(scores, weights, length_of(classes), gain, longest, status[0])
        return (100 * weights[status[0]] + (total >> 1)) // total if total else 0

    return confidence


def bind_score(model: Model) -> "Callable[[Any], int]":
    """The kernel that was generated for this model and board, or else the runtime's own scorer."""
    if NATIVE:
        try:
            return module(model.kernel_name(BUILD)).bind(model)
        except (ImportError, MemoryError, ValueError):  # ValueError: for another processor
            pass
    return module("scoring").bind(model)


def load(source: "str | bytes", learn: bool = True) -> Model:
    """Load a model from a file, or from its bytes. `learn=False` leaves learning out."""
    model = Model(source)
    with model.open() as model.file:
        model.predict = model.score = bind_score(model)
        model.confidence = bind_confidence(model)
        # A board that only predicts loads the kept rows if and when it asks for them.
        left_out = () if learn and model.find("RULE") else ("RULE", NATIVE and "ANOM")
        for tag, name in EXTENSIONS:
            if model.find(tag) and tag not in left_out:
                module(name).attach(model)
    model.file = None
    return model


def serve(model: Model) -> None:
    """Answer the serial protocol until interrupted."""
    module("server").Server(model).run()
