"""Generates a model's kernel: the runtime's `score`, with its loops unrolled for one structure.

The kernel reads the tables and biases from memory, so learning changes them in place. Unusual rows
go through the runtime's own loops. No name that a user chose ever appears in the source.
"""

import json
from textwrap import indent

from tinybayes_board.compiler import compile_source, word_bytes
from tinybayes_board.compiler.runtime import board_source, build_number
from tinybayes_board.kernel.encoding import Encoder
from tinybayes_board.kernel.summing import Summer, unrolled_counts
from tinybayes_board.kernel.text import block, lines
from ubayes import Model, format, internals, scoring

# Past these, straight-line code costs more memory than its speed is worth.
MOST_INPUTS, MOST_CLASSES, MOST_LOADS = 130, 32, 2000

# A kernel is a tenth quicker if it reaches its model through a global, and then each load needs a
# copy of its own. But an ESP32 never frees native code, so there one closure serves every load.
KEEPS_CODE = ("xtensawin", "rv32imc")
OWN_COPY = "    global score_bound\n    unload(__name__)"

BINDING = """
from array import array
from ubayes import unload

def bind(model):
{sharing}
    codes: U32 = model.codes
    status: U32 = model.status
    scores: U32 = model.scores
    cells: U32 = model.cells
    table: U8 = model.table
    records: U16 = input_records(model)
    edges: I32 = model.numbers("EDGE", "i")
    levels: I32 = array("i", bytearray({level_bytes}))
    work, convert, refine = model.work, model.convert, model.refine
    types = row_types(array, {lists})
    model.scores_counts = {counts}
{score}
    return score
"""


def name(model: Model) -> str:
    """The module that `ubayes.load` looks for."""
    return model.kernel_name(build_number())


def suits(model: Model) -> bool:
    if model.find("EVNT") or model.find("FRAM") and model.frames.bands:
        return False  # Scoring is a small part of their time, so a kernel would only cost memory.
    loads = len(model.cells) * (model.stride if model.bits == 4 else len(model.scores))
    small = len(model.codes) <= MOST_INPUTS and len(model.scores) <= MOST_CLASSES
    return small and loads <= MOST_LOADS and bool(loads or unrolled_counts(model))


def compiled(model: Model, arch: str | None) -> dict[str, bytes]:
    """The kernel by its path on the board; nothing where the runtime's scorer must serve."""
    if arch is None or not suits(model):
        return {}
    scope = vars(format) | vars(internals) | vars(scoring)
    native = board_source(source(model, arch), scope, word_bytes(arch))
    return {f"ubayes/{name(model)}.mpy": compile_source(native, f"ubayes/{name(model)}.py", arch)}


def source(model: Model, arch: str) -> str:
    encoder = Encoder(model, arch, bool(json.loads(model.read("META")).get("integral")))
    score = block("def score(row)", encoder.source(), Summer(model).source())
    return BINDING.format(
        sharing="" if arch in KEEPS_CODE else OWN_COPY,
        level_bytes=4 * encoder.scratch_words,
        counts=bool(unrolled_counts(model)),
        lists=encoder.reads_lists,
        score=indent(lines("@hot", score), "    "),
    )
