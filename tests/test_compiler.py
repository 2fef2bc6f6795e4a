"""Hot code means the same as viper on every processor as it does in plain Python."""

import ast
import importlib.util
import sys

import pytest
from beds import PROCESSORS

from tinybayes_board.compiler import compile_source, faults, word_bytes
from tinybayes_board.compiler.runtime import board_source

HOT = """
from array import array
from ubayes.hot import I16, I32, U8, U16, U32, hot, inline, long_loops

FLOOR = -5
FAR = 700

@inline
def doubled(number: int) -> int:
    return number + number

@inline
def clamped(number: int, top: int) -> int:
    if number < FLOOR:
        return FLOOR
    number = doubled(number)
    if number > top:
        return top
    return number

@hot
def far_apart(a: int, b: int, small: U8, middle: U16, large: U32) -> int:
    small[300] = small[FAR] + a
    middle[256] = middle[FAR + 400] + b
    large[512] += large[FAR]
    return small[300] + middle[256] + large[512]

@hot
@long_loops
def strided(middle: U16, count: int, ahead: int, small: U8) -> int:
    total = 0
    slot = 5
    for j in range(1, count):
        total += middle[(j << 2) + 1] * middle[(j << 2) + ahead] - middle[j] + j
        small[slot] = total & 127
        slot += 3
        if total > 90000:
            break
    return total

def bind(shorts: I16, words: I32, limit: int, note):
    @hot
    @long_loops
    def run(step: int) -> int:
        total = 0
        for i in range(4):
            shorts[i] >>= 1
            words[(i << 1) + 1] = clamped(shorts[i], limit) + clamped(words[i + 4], limit)
            if FLOOR <= shorts[i] < step != 3 or not words[i] >= 0:
                total += words[(i << 1) + 1] * 2
        note(total)
        return total

    return run

def results():
    small = bytearray([i % 100 for i in range(1200)])
    middle, large = array("H", range(1200)), array("I", range(1200))
    shorts, words = array("h", [-32768, -3, 9, 32767]), array("i", [-7, 2, 0, 1, -900, 3, 50, -1])
    notes = []
    run = bind(shorts, words, 40, notes.append)
    sums = [run(step) for step in (-1, 3, 8)], far_apart(1, 2, small, middle, large)
    notes += [strided(middle, count, 2, small) for count in (0, 9, 200)]
    return sums, notes, list(shorts), list(words), sum(small), sum(middle), sum(large)
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The source as a module of the runtime's."""
    (tmp_path / "sample.py").write_text(HOT)
    spec = importlib.util.spec_from_file_location("ubayes.sample", tmp_path / "sample.py")
    sample = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, spec.name, sample)
    spec.loader.exec_module(sample)
    return sample


def on_board(bed, module):
    source = board_source(HOT, vars(module), word_bytes(bed.arch))
    files = {"sample.mpy": compile_source(source, "sample.py", bed.arch)}
    return ast.literal_eval(bed.run("import sample\nprint(sample.results())", None, files))


@pytest.mark.beds("portable", "unix", *PROCESSORS)
def test_hot_code_gives_what_plain_python_does(bed, module):
    assert on_board(bed, module) == module.results()


LARGE_INDEX = """
from array import array
@micropython.viper
def read(a: int, b: int, c: int, words: ptr32) -> int:
    words[0] = int(words)
    return ptr32(words[0])[600] + words[256]
print(read(1, 2, 3, array("I", range(1000))))
"""


@pytest.mark.beds("xtensawin", "rv32imc")
def test_a_large_index_works_only_through_the_guard(bed, monkeypatch):
    def printed():
        files = {"large.mpy": compile_source(LARGE_INDEX, "large.py", bed.arch)}
        return bed.run_with(files, "import large")

    assert printed() == "856\n"
    monkeypatch.setattr(faults, "FAULTY", ())
    with pytest.raises(AssertionError, match="exit status"):  # Or else mpy-cross has been mended.
        printed()
