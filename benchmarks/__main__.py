"""Runs every benchmark, or those named, and prints Markdown tables.

Set PICO_FIRMWARE to a Pico's .uf2 file for the emulated timings.
"""

from importlib import import_module
from pathlib import Path

import click

from tests.beds import PICO_FIRMWARE

NAMES = (
    "accuracy", "honesty", "unknown", "anomalies", "kinds", "text", "streams", "sound", "events",
    "reading", "learning", "agreement", "board", "releases", "serial_line", "api", "cli", "large",
)  # fmt: skip


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(data: Path, names: tuple[str, ...]) -> None:
    for name in names or NAMES:
        print(f"## {name}\n", flush=True)
        if name in ("board", "releases") and not PICO_FIRMWARE:
            print("Skipped: PICO_FIRMWARE is not set.\n")
        else:
            import_module(f"benchmarks.{name}").main(data)


main()
