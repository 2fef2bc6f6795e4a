"""What each request of the serial protocol does to a model. Each takes and returns bytes."""

import json
from array import array
from binascii import a2b_base64, hexlify

from ubayes import Model, module
from ubayes.kept import UNKNOWN
from ubayes.serial.numbers import number, scan
from ubayes.serial.protocol import TRUTHS, batch_hash, escape, split, unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def category_codes(names: "list[str]") -> "dict[bytes, bytes]":
    """The field of each category, and the empty one, as the field of its number."""
    codes = {escape(name): b"%d" % code for code, name in enumerate(names)}
    codes[b""] = b""
    return codes


def label_in(field: bytes) -> "str | bool":
    return TRUTHS[field] if field in TRUTHS else unescape(field)


class Commands:
    def __init__(self, model: Model) -> None:
        self.model = model
        kinds = json.loads(model.read("META"))["columns"]
        self.channels = len(kinds)
        self.named = [column for column, kind in enumerate(kinds) if kind != "numeric"]
        self.codes: Any = None  # For each column, as trained. Text has no such short cut.
        if self.named and "text" not in kinds:
            trained = module("rows").categories(model, True)
            self.codes = [category_codes(names) for names in trained]
            self.numeric = [column for column, kind in enumerate(kinds) if kind == "numeric"]
        self.is_stream = bool(model.find("FRAM"))
        self.has_events = bool(model.find("EVNT"))
        self.starts_blank = bool(model.find("NEAR"))
        self.detects = hasattr(model, "ready")
        self.learns = hasattr(model, "learn")
        self.measure = getattr(model, "anomaly", int)
        self.score = 0  # The anomaly score of the last verdict
        self.floats = bytearray(4 * max(model.width, self.channels))
        self.latest: Any = None  # The row that `learn` takes if given none.
        self.pushing = False  # Whether the window holds samples that came over the port.

    def row(self, text: bytes, width: int) -> "Any":
        if not self.named and (row := self.scanned(text, width)):
            return row
        # A lone text is the whole line, unless all of it is in quotes.
        lone = width == 1 and self.named
        fields = [text] if lone and text[:1] != b'"' else split(text)
        return self.values([text] if lone and len(fields) > 1 else fields, width)

    def values(self, fields: "list[Any]", width: int) -> "Any":
        if len(fields) != width:
            raise ValueError("row has %d values; the model takes %d" % (len(fields), width))
        if self.codes and (row := self.numbered(fields)):
            return row
        named = self.named
        for column in range(width):
            field = fields[column]
            if not field:
                fields[column] = None
            elif field in TRUTHS:
                fields[column] = TRUTHS[field]
            elif column in named:
                fields[column] = unescape(field)
            else:
                try:
                    fields[column] = number(field)
                except ValueError:
                    raise ValueError("value %d is not a number" % (column + 1))
        return fields

    def numbered(self, fields: "list[bytes]") -> "array[float] | None":
        """The row as an array, which is several times faster than a list, if it has no new name."""
        codes: Any = list(map(dict.get, self.codes, fields))
        for column in self.numeric:
            codes[column] = fields[column]
        return None if None in codes else self.scanned(b",".join(codes), len(codes))

    def scanned(self, text: bytes, width: int) -> "array[float] | None":
        count = scan(text, len(text), self.floats, width)  # type: ignore[arg-type]
        return array("f", self.floats[: 4 * width]) if count == width else None

    def has_classes(self) -> bool:
        """A blank model's `predict` gives a name that is no class."""
        if self.starts_blank:
            return not module("nearest").is_nameless(self.model)
        return bool(self.model.classes)

    def verdict(self, k: int, doubted: bool = False) -> bytes:
        model = self.model
        if not self.has_classes():
            raise ValueError("the model has learned no rows yet, so it cannot predict")
        self.score = self.measure()
        return b"%d,%d,%d" % (k, model.confidence(), doubted or self.score >= UNKNOWN)

    def predict(self, text: bytes) -> bytes:
        self.latest = row = self.row(text, self.model.width)
        return self.verdict(self.model.predict(row))

    def take_window(self) -> None:
        """From the sensor, for samples that come over the port."""
        if not self.is_stream:
            raise ValueError("this model takes rows and has no window")
        if not self.pushing:
            self.model.clear()
            self.pushing = True

    def push(self, text: bytes) -> bytes:
        sample = self.row(text, self.channels)  # First, so that noise leaves the window alone.
        if not self.pushing:
            self.take_window()
        k = self.model.push(sample)
        return b"" if k is None or not self.has_classes() else self.verdict(k)

    def push_block(self, text: bytes) -> bytes:
        """Push 16-bit samples in base64. Each verdict follows the number of its sample."""
        block, sample_bytes = memoryview(a2b_base64(text)), 2 * self.channels
        if len(block) % sample_bytes:
            raise ValueError("a block must hold whole samples, of %d bytes each" % sample_bytes)
        self.take_window()
        model, answers, at = self.model, [], 0
        while at < len(block):
            end = at + model.frames.until_answer() * sample_bytes
            k = model.push_block(block[at:end])
            if k is not None and self.has_classes():
                answers.append(b"%d," % (end // sample_bytes - 1) + self.scored(self.verdict(k)))
            at = end
        return b" ".join(answers)

    def finish(self, _: bytes) -> bytes:
        if not self.has_events:
            raise ValueError("only a model trained with --events can finish")
        k = self.model.finish()
        if k is None and self.has_classes():
            raise ValueError("too few samples have come since the last clear")
        return self.verdict(k or 0)

    def scored(self, verdict: bytes) -> bytes:
        return verdict and verdict + b",%d" % self.score

    def finish_scored(self, text: bytes) -> bytes:
        return self.scored(self.finish(text))

    def predict_scored(self, text: bytes) -> bytes:
        return self.scored(self.predict(text))

    def push_scored(self, text: bytes) -> bytes:
        return self.scored(self.push(text))

    def anomaly(self, text: bytes) -> bytes:
        """The score of a row, or with none, of the last one."""
        if text.strip():
            self.predict(text)
        return b"%d" % self.measure()

    def lesson(self, text: bytes) -> "tuple[Any, str | bool | None]":
        """The row and the label in `label,values`."""
        if self.detects:
            return self.normal_row(text), None
        label, comma, rest = text.partition(b",")
        if comma and b'"' not in label and (b"," in rest or self.model.width == 1):
            return self.row(rest, self.model.width), label_in(label.strip())
        fields = split(text)
        if not fields:
            raise ValueError("the label is missing")
        label = fields.pop(0)
        if fields:
            return self.values(fields, self.model.width), label_in(label)
        return None if self.is_stream else self.latest, label_in(label)

    def normal_row(self, text: bytes) -> "Any":
        """A detector's lesson needs no label, and may have the label `normal`."""
        fields, width = split(text), self.model.width
        if fields in ([], [b"normal"]):
            return None if self.is_stream else self.latest
        labelled = len(fields) == width + 1 and fields[0] == b"normal"
        return self.values(fields[1:], width) if labelled else self.row(text, width)

    def learn(self, text: bytes) -> bytes:
        self.model.learn(*self.lesson(text))
        return b""

    def unlearn(self, text: bytes) -> bytes:
        self.model.unlearn(*self.lesson(text))
        return b""

    def begin(self, text: bytes) -> bytes:
        """Name the batch of rows to come, and answer how many of them are learned already."""
        model = self.model
        session = int(text)
        if not 0 <= session < 1 << 30:
            raise ValueError("a batch's number has 30 bits")
        if session != model.session or not session:
            model.session, model.sequence = session, 0
        return b"%d" % model.sequence

    def learn_next(self, text: bytes, session: int = 0) -> bytes:
        """Learn the batch's next row. It is counted first, since learning it may save."""
        model = self.model
        row, label = self.lesson(text)
        lessons, before = model.lessons, model.session
        sequence = model.sequence
        try:
            model.session, model.sequence = session or before, sequence + 1
            model.learn(row, label)
        finally:
            if model.lessons == lessons:  # It was refused, or Ctrl-C took it back.
                model.session, model.sequence = before, sequence
        return b""

    def learn_hashed(self, text: bytes) -> bytes:
        """The batch's number becomes a hash of its rows so far, so any file with those resumes."""
        return self.learn_next(text, batch_hash(self.model.session, text))

    def remove(self, text: bytes) -> bytes:
        fields = split(text)
        if not fields:
            raise ValueError("the label is missing")
        self.model.remove(label_in(fields[0] if len(fields) == 1 else text.strip()))
        return b""

    def undo(self, _: bytes) -> bytes:
        self.model.undo()
        return b""

    def reset(self, _: bytes) -> bytes:
        self.model.reset()
        self.model.session = self.model.sequence = 0
        return b""

    def save(self, _: bytes) -> bytes:
        self.model.save()
        return b""

    def clear(self, _: bytes) -> bytes:
        if self.is_stream:
            self.model.clear()
        return b""

    def info(self, _: bytes) -> bytes:
        model = self.model
        more = ",stream:1" if self.is_stream else ""
        more += ",channels:%d" % self.channels if self.is_stream else ""
        more += ",events:%d" % model.events if self.has_events else ""
        more += ",ready:%d" % model.ready() if self.detects else ""
        more += ",batch:%d,batch_rows:%d" % (model.session, model.sequence) if self.learns else ""
        return (
            "id:%s,width:%d,fast:%d,learning:%d,lessons:%d,unsaved:%d,rate_hz:%g,anomaly:1%s"
            % (
                str(hexlify(model.id), "ascii"),
                model.width,
                model.fast,
                self.learns,
                model.lessons if self.learns else 0,
                model.unsaved if self.learns else 0,
                self.is_stream and model.rate_hz or 0,
                more,
            )
        ).encode()

    def classes(self, _: bytes) -> bytes:
        return b",".join([escape(name) for name in self.model.classes if self.has_classes()])

    def categories(self, text: bytes) -> bytes:
        """Those of the column with this number."""
        column = int(text)
        if not 0 <= column < len(self.model.categories):
            raise ValueError("no such column")
        return b",".join([escape(name) for name in self.model.categories[column]])

    def columns(self, _: bytes) -> bytes:
        return b",".join([escape(name) for name in self.model.columns])
