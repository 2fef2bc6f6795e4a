"""The protocol's text, and the board's answers to what a person or a bad line may send."""

import random
import re
import select
import struct
from array import array
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from beds import ALL_BUT_PICO
from boards import trained
from click.testing import CliRunner
from plain_samples import table
from samples import blobs

from tinybayes.cli import tinybayes
from tinybayes.model import Model
from tinybayes_board.client.client import encode_value
from tinybayes_board.client.link import WINDOW, chunks
from ubayes.serial import numbers, protocol

needs_poll = pytest.mark.skipif(not hasattr(select, "poll"), reason="only the sim serves here")
HOSTILE = ['a,"b"', "x\r\n!reset", "=1+1", "</script>", "погода 雨", " #0;@\\x41 ", "\x03\x04\x15"]


def scanned(text, room=8):
    floats = bytearray(4 * room)
    count = numbers.scan(text, len(text), floats, room)
    return None if count < 0 else bytes(floats[: 4 * count])


def awkward_floats(count):
    rng = np.random.default_rng(0)
    bits = rng.integers(1 << 32, size=count, dtype=np.uint32).view("f4")
    decimals = rng.integers(-(10**7), 10**7, count) / 10.0 ** rng.integers(9, size=count)
    edges = [0, -0.0, np.inf, -np.inf, 1e-45, 0.1, 0.99999994, 16777216, 9999999, -0.5, 1e-5]
    return np.concatenate([bits[bits == bits], decimals, edges], dtype="f4")


def test_decimals_are_read_as_the_nearest_float32():
    rng = random.Random(0)
    texts = ["16777217", "16777219", "99999999", ".00000001", "8388608.5", "4194303.9", "5.", "007"]
    for _ in range(3000):
        digits = str(rng.randrange(10 ** rng.randint(1, 8)))
        at = rng.randint(0, len(digits))
        texts.append(f"{rng.choice(['', '-'])}{digits[:at]}.{digits[at:]}")
    for text in texts:
        (value,) = np.frombuffer(scanned(text.encode()), "<f4")
        assert value == np.float32(text)
        error = abs(Fraction(float(value)) - Fraction(text))
        for side in (-np.inf, np.inf):
            other = np.nextafter(value, np.float32(side))
            assert error <= abs(Fraction(float(other)) - Fraction(text))


@pytest.mark.parametrize(
    "text", [b"-", b".", b"1.2.3", b"1e5", b"1 2", b"$3f80", b"$3f80000g", b"123456789", b"," * 8]
)
def test_scan_declines_what_it_cannot_read_exactly(text):
    assert scanned(text) is None


@pytest.mark.beds(*ALL_BUT_PICO)
def test_every_float32_reaches_the_board_exactly(bed):
    values = awkward_floats(1500)
    script = """
from binascii import hexlify
from ubayes.serial.numbers import scan
text = open("values", "rb").read()
room = text.count(b",") + 1
floats = bytearray(4 * room)
print(scan(text, len(text), floats, room), str(hexlify(floats), "ascii"))
"""
    files = {"values": b",".join(map(encode_value, values.tolist()))}
    count, bits = bed.run(script, trained(blobs()).data, files).split()
    assert int(count) == len(values)
    assert bytes.fromhex(bits) == values.astype("<f4").tobytes()


def test_values_are_sent_no_longer_than_a_person_writes_them():
    values = [5.1, -0.25, 100, None, float("nan"), array("f", [9.7])[0], 1e300]
    assert list(map(encode_value, values)) == [
        b"5.1",
        b"-.25",
        b"100",
        b"",
        b"",
        b"9.7",
        b"$7f800000",
    ]
    assert scanned(b"1,,2") == struct.pack("<3f", 1, float("nan"), 2)


def test_any_text_survives_as_one_field():
    rng = random.Random(0)
    alphabet = ' \t\r\n\0,;"\\x41!#@é雨'
    names = HOSTILE + ["".join(rng.choices(alphabet, k=rng.randint(1, 8))) for _ in range(2000)]
    for name in names:
        field = protocol.escape(name)
        assert min(field) >= 32 and not set(field) & set(b'!#,;@"')
        fields = protocol.split(field + b", " + field)
        assert list(map(protocol.unescape, fields)) == [name, name]


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        (b" 1  2 3 ", ["1", "2", "3"]),
        (b"dark red\t\t3", ["dark red", "", "3"]),
        (b"a b, c\td,", ["a b", "c\td", ""]),
        (b'"a,""b""", "" ," c"', ['a,"b"', "", " c"]),
        (b'"a, b" 2', ["a, b", "2"]),
        (rb"C:\xyz,\x2c", ["C:\\xyz", ","]),
    ],
)
def test_lines_split_as_documented(line, fields):
    assert list(map(protocol.unescape, protocol.split(line))) == fields


def test_no_change_to_a_frame_goes_unnoticed():
    line = protocol.frame(7, protocol.LEARN, b"a,1,2;b,3")[:-1]
    assert protocol.unframe(line) == (7, protocol.LEARN, b"a,1,2;b,3")
    for at in range(len(line)):
        damaged = [line[:at] + bytes([line[at] ^ bits]) + line[at + 1 :] for bits in range(1, 256)]
        damaged += [line[:at], line[at + 1 :], line[:at] + line[at + 1 :]]
        assert not any(map(protocol.unframe, damaged))


def test_frames_in_flight_fit_an_esp32_buffer():
    requests = [b"1" * length for length in (0, 5, 900, 114, 115, 1)]
    texts = list(chunks(requests))
    assert b"".join(texts).split(b";")[:-1] == requests
    assert (
        max(len(protocol.frame(0, protocol.LEARN, text)) for text in texts) == protocol.FRAME_BYTES
    )
    assert WINDOW * protocol.FRAME_BYTES + 2 < 260


ANSWER_LINES = """
import ubayes
from binascii import unhexlify
from ubayes.server import Server
server = Server(ubayes.load("model.bayes"))
for line in open("lines"):
    print(str(server.answer(unhexlify(line.strip())), "utf-8").strip())
"""


def answers(bed, model, lines):
    files = {"lines": "".join(line.hex() + "\n" for line in lines)}
    return bed.run(ANSWER_LINES, model.data, files).split("\n")[:-1]


@needs_poll
def test_typed_commands(bed):
    rows = blobs(features=2)
    model = trained(rows)
    known = model.predict(rows)
    x, y = rows.values[0].tolist()
    k = known.best[0]
    verdict = f"@class {k},{known.confidence[0]},{known.unknown[0]:d},c{k}"
    script = [
        (f"{x},{y}", verdict),
        (f" {x} {y}", verdict),
        (f'!predict "{x}"\t{y}', verdict),
        ("1,2,3", "@error row has 3 values; the model takes 2"),
        ("1,two", "@error value 2 is not a number"),
        ("!learn new 1 2", "@ok"),
        ('!learn "a, b",1,', "@ok"),
        ("!classes", r"@ok c0,c1,c2,new,a\x2c b"),
        ("!undo", "@ok"),
        ("!learn c1", "@ok"),
        ("!info", f"@ok id:{model.device.id.hex()},width:2,fast:{bed.fast:d},learning:1,"
                  "lessons:2,unsaved:4,rate_hz:0,anomaly:1,batch:0,batch_rows:0"),
        ("!remove c1", "@error c1 was trained, not taught: train again without it"),
        ("!remove new", "@ok"),
        ("!classes", "@ok c0,c1,c2"),
        ("!reset", "@ok"),
        ("!columns", "@ok x0,x1"),
        ("!row", "@error the commands are predict finish anomaly learn unlearn undo remove "
                 "reset save clear info classes columns"),
    ]  # fmt: skip
    assert answers(bed, model, [line.encode() for line, _ in script]) == [r for _, r in script]


@needs_poll
@pytest.mark.beds(*ALL_BUT_PICO)
def test_a_text_may_open_with_a_quoted_word(bed):
    texts = ["free prize, win", "see you at lunch"]
    model = trained(table(["spam", "ham"] * 9, text=texts * 9), "multinomial", budget=300)
    lines = [b'"Free" prize, win', b'"see you, at lunch"', b'!learn spam,"Free" prize']
    spam, ham, learned = answers(bed, model, lines)
    assert spam.endswith(",spam") and ham.endswith(",ham") and learned == "@ok"


@needs_poll
@pytest.mark.beds(*ALL_BUT_PICO)
def test_damaged_frames_are_never_learned(bed):
    rng = random.Random(1)
    model = trained(blobs(features=2))
    good = protocol.frame(1, protocol.LEARN, protocol.escape("!learn c0") + b",1,2;c1,3,4;")[:-1]
    lines = [protocol.frame(0, protocol.HELLO, b"x")[:-1]]
    for _ in range(400):
        line = bytearray(good)
        for at in rng.sample(range(len(line)), rng.randint(1, 3)):
            line[at] = rng.choice([10, line[at] ^ rng.randint(1, 255)])
        lines += bytes(line).split(b"\n")
    replies = answers(bed, model, [*lines, b"!info", good, good, b"!info"])
    assert "lessons:0," in replies[-4] and "lessons:2," in replies[-1]
    assert replies[-3] == replies[-2] == protocol.frame(1, protocol.ANSWERS, b";;").decode().strip()


def garbage(rng, count):
    pieces = [
        b"!learn ",
        b"!unlearn ",
        b"!undo",
        b"!predict ",
        b"!",
        b"c0",
        b"nan",
        b"-inf",
        b"1e999",
    ]
    pieces += [b"$ffffffff", b"\\x00", b"\\xff", b"\xff", b"9" * 40, b"1", b"1,", b"2.5,", b"-."]
    pieces += [bytes([byte]) for byte in b',,; \t"#\\\0']
    for _ in range(count):
        text = b"".join(rng.choices(pieces, k=rng.randint(1, 6)))
        if rng.random() < 0.3:
            # Valid frames, so that the nonsense gets past the checksum.
            yield protocol.frame(0, protocol.HELLO, rng.randbytes(4).hex().encode())[:-1]
            yield protocol.frame(1, rng.choice(b"icpsbltz"), text + b";")[:-1]
        else:
            yield text


@needs_poll
@pytest.mark.beds(*ALL_BUT_PICO)
def test_garbage_gets_tagged_replies_and_does_no_harm(bed):
    model = trained(blobs(features=2), "grouped")
    lines = list(garbage(random.Random(2), 1500))
    first, *replies, last = answers(bed, model, [b"1,2", *lines, b"!reset", b"1,2"])
    assert first == last and first.startswith("@class ")
    assert len(replies) == len(lines) + 1
    for line, reply in zip(lines, replies, strict=False):
        assert reply.startswith(("@class ", "@ok", "@error ", "#")) or not line.strip()


@needs_poll
@pytest.mark.beds(*ALL_BUT_PICO)
def test_a_uart_takes_typing_errors_and_noise(bed):
    script = """
import io, ubayes
from ubayes.server import Server
server = Server(ubayes.load("model.bayes"))
typed, replies = io.BytesIO(open("typed", "rb").read()), io.BytesIO()
server.source, server.write, server.ready = typed, replies.write, lambda _: [1]
server.run()
print(str(replies.getvalue(), "utf-8"), ubayes.load("model.bayes").classes)
"""
    typed = "\x03\r# note\r\x7f!learn wx\x7fé雨\x08,1,2\r!reset\x15!classes\r".encode()
    output = bed.run(script, trained(blobs(features=2)).data, {"typed": typed})
    noise, again, learned, classes, saved = output.splitlines()
    assert noise.startswith("@error") and again.startswith("#00?")
    assert (learned, classes) == ("@ok", "@ok c0,c1,c2,wé")
    assert saved.count(",") == 3


@needs_poll
def test_the_manuals_conversations_are_the_boards(unix, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "protocol.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(tinybayes, re.search("`tinybayes (init .*)`", page)[1])
    sent, replies = (re.findall(f"^{mark} (.*)", page, re.MULTILINE) for mark in "><")
    assert len(sent) > 8
    assert answers(unix, Model.read("xy.bayes"), [line.encode() for line in sent]) == replies
