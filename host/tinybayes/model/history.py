"""A `hist` section for lessons that no board has hashed, so that `merge` can still follow them."""

import struct
from zlib import crc32

from ubayes.learn.upkeep import HISTORY_WORDS

# In the place of a mark's power, which is at most 29
FORMAT_1, SHARD = 30, 31


def of_origin(origin: int, content: bytes) -> bytes:
    return bytes(4 * HISTORY_WORDS) + struct.pack("<I", origin << 24 | crc32(content) & 0xFFFFFF)
