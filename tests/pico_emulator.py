"""rp2040py, with a USB host that leaves the Pico in peace. It runs like the `rp2040py` command.

With nothing to send, rp2040py's host sends an empty packet every 10 µs, and each one interrupts
the Pico. A real host sends none. This one sends one a millisecond, to look for more to send.
"""

from rp2040py.boards import BOARDS, resolve_firmware
from rp2040py.cli import main
from rp2040py.device import MicroPythonDevice
from rp2040py.peripherals.usb import RPUSBController

QUIET_MICROSECONDS = 1000
send_packet = RPUSBController.endpoint_read_done


def send_packet_quietly(usb, endpoint, packet, delay=None):
    send_packet(usb, endpoint, packet, QUIET_MICROSECONDS if endpoint and not packet else delay)


RPUSBController.endpoint_read_done = send_packet_quietly


async def run(firmware, filesystem, code):
    """Boot a Pico, and run code at its raw REPL. Returns the output and the errors."""
    board = resolve_firmware(BOARDS["pico"], "micropython", firmware)
    async with MicroPythonDevice(board=board, filesystem=filesystem) as device:
        return await device.aexec(code, timeout=1200)


if __name__ == "__main__":
    main()
