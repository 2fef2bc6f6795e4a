"""Native code that is broken on purpose never takes over a board. The portable path does."""

import ast

import pytest
from beds import PICO_FIRMWARE, Bed, emulated_pico
from boards import preloaded, trained
from samples import blobs
from test_flashing import contents
from test_processors import gesture_model, table_model

from tinybayes_board.client.client import Client
from tinybayes_board.compiler import compile_source, faults, word_bytes
from tinybayes_board.compiler.runtime import module_source
from tinybayes_board.errors import BoardError
from tinybayes_board.flash import bundle, flashing
from tinybayes_board.flash.flashing import flash
from tinybayes_board.on_board import lacking
from tinybayes_board.repl import Repl, Silent
from tinybayes_board.sim import micropython

ROWS = blobs(200)

SABOTAGE = """
@micropython.viper
def crash():
    ptr32(0x7000001)[0] = 0

@micropython.viper
def hang():
    while True:
        pass

def off_by_some(row, code):
    is_target = repr(row).startswith("array('" + code)
    return array(code, [value + 2 for value in row]) if is_target else row

sound_load = load
def load(source, learn=True):
    model = sound_load(source, learn)
    predict, push, teach = model.predict, getattr(model, "push", None), model.learn
    %s
    return model
"""
# What is broken, and what `flash` says of it.
FAULTS = {
    "array of shorts": ("model.predict = lambda row: predict(off_by_some(row, 'h'))", "on rows"),
    "array of floats": ("model.predict = lambda row: predict(off_by_some(row, 'f'))", "on rows"),
    "window": ("model.push = lambda sample: push(off_by_some(sample, 'f'))", "on windows"),
    "lesson": ("model.learn = lambda row, label, weight: teach(row, label, 3)", "on lessons"),
    "exception": ("model.confidence = lambda: 1 // 0", "failed with ZeroDivisionError"),
    "memory": ("bytearray(1 << 28)", "does not fit"),
    "crash": ("model.learn = lambda *lesson: crash()", "stopped the board"),
    "hang": ("model.confidence = hang", "stopped the board"),
}


@pytest.fixture
def esp32(bed_named, monkeypatch):
    """Puts the ESP32's processor behind the virtual board."""
    interpreter = bed_named("xtensawin").interpreter
    monkeypatch.setattr(micropython, "find", lambda: interpreter)


def break_native_code(monkeypatch, statement):
    sound = bundle.compile_module

    def compile_module(name, arch):
        if name != "__init__" or arch is None:
            return sound(name, arch)
        source = module_source(name, word_bytes(arch)) + SABOTAGE % statement
        return compile_source(source, "ubayes/__init__.py", arch)

    monkeypatch.setattr(bundle, "compile_module", compile_module)


def flashed(model, port, **options):
    said = []
    flash(model.data, port, say=said.append, **options)
    return "\n".join(said)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_native_code_installs_the_portable_path(
    unix, tmp_path, monkeypatch, request, fault
):
    statement, message = FAULTS[fault]
    model = gesture_model(64)[0] if fault == "window" else trained(ROWS)
    break_native_code(monkeypatch, statement)
    if fault == "hang":  # Unlike a board, Unix MicroPython lets Ctrl-C stop native code.
        request.getfixturevalue("esp32")
        monkeypatch.setenv("TINYBAYES_TIMEOUT", "6")
    said = flashed(model, f"sim://{tmp_path}")
    assert message in said and "answers on the portable path" in said and "fast path" not in said
    assert contents(tmp_path) == flashing.board_files(model.data, None)
    with Client(f"sim://{tmp_path}") as board:
        info = board.require(model.device.id)
    assert not info.fast and not info.lessons


def test_a_miscompiled_kernel_is_tried_though_the_runtime_stays(esp32, tmp_path, monkeypatch):
    port = preloaded(tmp_path, trained(ROWS), "xtensawin")
    monkeypatch.setattr(faults, "FAULTY", ())
    said = flashed(table_model("wide")[0], port)
    assert "Trying the portable path" in said and "answers on the portable path" in said
    assert not list(tmp_path.glob("ubayes/kernel*"))


def test_too_little_executable_ram_installs_the_portable_path(esp32, tmp_path, monkeypatch):
    small = tmp_path / "small"
    small.write_text(f'#!/bin/sh\nexec "{Bed("xtensawin").interpreter}" -X codesize=2k "$@"\n')
    small.chmod(0o755)
    monkeypatch.setattr(micropython, "find", lambda: small)
    said = flashed(trained(ROWS), f"sim://{tmp_path / 'board'}")
    assert "does not fit" in said and "answers on the portable path" in said


def test_a_picos_watchdog_ends_a_hang_and_is_off_afterwards(pico, monkeypatch):
    monkeypatch.setenv("TINYBAYES_TIMEOUT", "120")
    hang = compile_source("@micropython.viper\ndef hang():\n while True: pass", "hang.py", "armv6m")
    with emulated_pico(PICO_FIRMWARE, {"hang.mpy": hang}) as port:
        with Client(port) as client, Repl(client.link.transport) as board:
            board.call("use", "nowhere", False, True)
            board.run("import hang, time\nWATCHDOG_MS = 100\nwith Watchdog(): pass")
            assert board.evaluate("time.sleep_ms(300) or WATCHDOG_MS") == 100
            board.timeout = 5
            with pytest.raises(Silent):
                board.run("with Watchdog(): hang.hang()")
        transport = flashing.reconnect(port, print)
        assert Repl(transport).evaluate("'hang' in globals()") is False
        transport.close()


def test_a_board_that_restarts_into_an_endless_print_is_given_up_on(tmp_path):
    with Client(f"sim://{tmp_path}") as client, Repl(client.link.transport) as board:
        board.run("import time\ndef stream():\n while True: time.sleep(0.01); print('1,2,3')")
        board.timeout = 0.5
        with pytest.raises(Silent):
            board.call("stream")


def test_the_firmware_is_asked_for_every_module_that_the_runtime_imports():
    trees = (ast.parse(module_source(name, 0)) for name in bundle.modules())
    imports = (
        n for tree in trees for n in ast.walk(tree) if type(n) in (ast.Import, ast.ImportFrom)
    )
    paths = (getattr(node, "module", alias.name) for node in imports for alias in node.names)
    imported = {path.partition(".")[0] for path in paths}
    names = {name.removeprefix("u") for name in imported - {"ubayes", "sys"}}
    assert "struct" in names and names <= set(lacking.NEEDED)


@pytest.mark.parametrize("absent", ["binascii.crc32", "hashlib.sha256"])
def test_what_the_firmware_lacks_is_named_before_any_upload(unix, tmp_path, absent):
    module, name = absent.split(".")
    boot = (
        f"import sys, {module}\nclass Smaller: pass\nfor name in dir({module}):\n"
        f"    if name != '{name}': setattr(Smaller, name, getattr({module}, name))\n"
        f"sys.modules['{module}'] = Smaller\n"
    )
    (tmp_path / "boot.py").write_text(boot)
    with pytest.raises(BoardError, match=f"MicroPython lacks {absent}, "):
        flash(trained(ROWS).data, f"sim://{tmp_path}")
    assert list(contents(tmp_path)) == ["boot.py"]


def test_portable_can_be_asked_for_and_left_again(unix, tmp_path):
    model = trained(ROWS)
    port = preloaded(tmp_path, model)
    native = contents(tmp_path)
    assert "answers on the portable path" in flashed(model, port, portable=True)
    assert "answers on the fast path" in flashed(model, port)
    assert contents(tmp_path) == native


def test_a_retrained_model_keeps_the_runtime_and_the_fast_path(unix, tmp_path):
    new = trained(ROWS, "grouped", budget=600)
    said = flashed(new, preloaded(tmp_path, trained(ROWS)))
    assert "answers on the fast path" in said and "portable" not in said
    assert contents(tmp_path) == flashing.board_files(new.data, unix.arch)
