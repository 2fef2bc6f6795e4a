"""The places where device code runs in tests and benchmarks."""

import asyncio
import functools
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from tinybayes_board.compiler import architecture
from tinybayes_board.flash.bundle import MODEL_FILE, bundle
from tinybayes_board.sim import micropython

# What `tests/emulators/build` made.
EMULATORS = Path(
    os.environ.get("TINYBAYES_EMULATORS") or platformdirs.user_cache_path("tinybayes") / "emulators"
).absolute()
PICO_FIRMWARE = os.environ.get("PICO_FIRMWARE")
if not PICO_FIRMWARE and (EMULATORS / "pico.uf2").exists():
    PICO_FIRMWARE = str(EMULATORS / "pico.uf2")

# The processors of the ESP32, the ESP32-C3 and the Pico 2, under qemu.
QEMU = ("xtensawin", "rv32imc", "armv7emsp")
PROCESSORS = (*QEMU, "pico")
ALL = ("cpython", "portable", "unix", *PROCESSORS)
ALL_BUT_PICO = ALL[:-1]


def run_process(command, files, script):
    with tempfile.TemporaryDirectory() as folder:
        for path, content in {**files, "script.py": script}.items():
            target = Path(folder, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content.encode() if isinstance(content, str) else content)
        done = subprocess.run(
            [*command, "script.py"], cwd=folder, capture_output=True, encoding="utf-8", timeout=600
        )
    printed = done.stdout[-2000:] + done.stderr[-2000:]
    assert done.returncode == 0, f"{printed}\n(exit status {done.returncode})"
    return done.stdout


def run_on_unix(files, script, heap="8m"):
    return run_process([micropython.find(), "-X", f"heapsize={heap}"], files, script)


@functools.cache
def unix_architecture():
    return architecture(int(run_on_unix({}, "import sys; print(sys.implementation._mpy)")))


def littlefs_image(files):
    """The contents of a Pico's flash filesystem."""
    from littlefs import LittleFS

    flash = LittleFS(block_size=4096, block_count=352, prog_size=256, disk_version=0x20000)
    for path, content in files.items():
        if "/" in path:
            flash.makedirs(path.rpartition("/")[0], exist_ok=True)
        with flash.open(path, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
    return flash.context.buffer


@contextmanager
def emulated_pico(firmware, files=None):
    """Boot the firmware, with blank flash or with `files`, and yield its port on loopback."""
    command = [sys.executable, Path(__file__).with_name("pico_emulator.py"), "--log-level", "info"]
    command += ["micropython", "--image", firmware, "--tcp-port", "0"]
    with tempfile.TemporaryDirectory() as folder:
        if files:
            Path(folder, "flash.img").write_bytes(littlefs_image(files))
            command += ["--littlefs", Path(folder, "flash.img")]
        log = Path(folder, "log")
        with (
            log.open("wb") as output,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output) as pico,
        ):
            try:
                while not (found := re.search(rb"listening on .*:(\d+)", log.read_bytes(), re.I)):
                    assert pico.poll() is None, log.read_text()
                    time.sleep(0.1)
                yield f"socket://127.0.0.1:{int(found[1])}"
            finally:
                pico.kill()


def run_on_pico(files, script, firmware=PICO_FIRMWARE):
    """Boot an emulated Pico with `files` in its flash, and run `script` at its raw REPL."""
    from tests import pico_emulator

    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "flash.img")
        image.write_bytes(littlefs_image({**files, "script.py": script}))
        output, errors = asyncio.run(pico_emulator.run(firmware, image, "import script"))
    assert not errors, (output[-2000:] + errors).decode()
    return output.decode().replace("\r\n", "\n")


@dataclass(frozen=True)
class Bed:
    name: str  # One of ALL. `portable` is Unix MicroPython without native code.

    @property
    def fast(self):
        return self.name not in ("cpython", "portable")

    @property
    def arch(self):
        """The native code that it runs, as `bundle` takes it."""
        if self.name == "unix":
            return unix_architecture()
        if self.name == "pico":
            return "armv6m"
        return self.name if self.name in QEMU else None

    @property
    def interpreter(self):
        """The MicroPython program, which a virtual board can run too. The Pico has none."""
        return EMULATORS / self.name if self.name in QEMU else micropython.find()

    def missing(self):
        """Why it cannot run on this machine, or None if it can."""
        if self.name in PROCESSORS:
            built = PICO_FIRMWARE if self.name == "pico" else self.interpreter.exists()
            return None if built else f"no emulator in {EMULATORS}; tests/emulators/build makes it"
        if self.name != "cpython" and micropython.find() is None:
            return "no Unix MicroPython could be had for this machine"
        if self.name == "unix" and self.arch is None:
            return "this Unix MicroPython takes no native code that mpy-cross builds"
        return None

    def run(self, script, model, files=None, **options):
        """Run a script beside `model.bayes` and the runtime, and return what it printed."""
        if self.name == "cpython":
            return self.run_with({MODEL_FILE: model, **(files or {})}, script)
        return self.run_with({**bundle(model, self.arch, **options), **(files or {})}, script)

    def run_with(self, files, script):
        """Run a script beside these files alone, and return what it printed."""
        if self.name == "cpython":
            return run_process([sys.executable, "-X", "utf8"], files, script)
        if self.name == "pico":
            return run_on_pico(files, script)
        output = run_process([self.interpreter, "-X", "heapsize=8m"], files, script)
        if self.fast:
            return output
        return "".join(line for line in output.splitlines(True) if "portable path" not in line)
