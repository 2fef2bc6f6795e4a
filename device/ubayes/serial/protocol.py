"""The text of the serial protocol, for both ends: frames and fields.

`docs/protocol.md` describes it.
"""

from binascii import crc32

# A frame's verb, which applies to each request in it, and the verbs of replies.
HELLO, INFO, CLASSES, COLUMNS, PREDICT, PUSH, BEGIN, LEARN, TEACH, SAVE = b"hicnpsbltw"
PREDICT_SCORED, PUSH_SCORED = b"PS"  # As PREDICT and PUSH, with the anomaly score
LEARN_HASHED, CATEGORIES, REMOVE = b"Lkr"
PUSH_BLOCK, FINISH = b"Bf"
BURST = 0x64  # "d": a block that a board has recorded
ANSWERS, AGAIN, NO_SESSION = b"=?x"
FRAME_START = 0x23  # "#", which a REPL takes for a comment
FRAME_BYTES = 128
KILL_LINE = 0x15  # Ctrl-U
RESERVED = (b"\\", b"!", b'"', b"#", b",", b";", b"@", b"\x7f")  # The backslash must be first.
TRUTHS = {b"!0": False, b"!1": True}  # Only the board knows how its model spells them.


def frame(number: int, verb: int, text: bytes) -> bytes:
    line = b"#%02x%c" % (number, verb) + text
    return line + b"%08x\n" % crc32(line)


def unframe(line: bytes) -> "tuple[int, int, bytes] | None":
    """A frame's number, verb and text, or None if it is damaged."""
    if len(line) < 12 or line[-8:] != b"%08x" % crc32(line[:-8]):
        return None
    return int(line[1:3], 16), line[3], line[4:-8]


def longest_request(width: int) -> int:
    return 4096 + 16 * width


def batch_hash(before: int, lesson: bytes) -> int:
    """The hash of a batch's rows so far. It starts at 0, and is never 0 again."""
    return crc32(lesson, before) & 0x3FFFFFFF or 1


def escape(text: str) -> bytes:
    """Text as a field that holds nothing with a meaning to the protocol or to a terminal."""
    field = text.encode()
    for byte in RESERVED:
        if byte in field:
            field = field.replace(byte, b"\\x%02x" % byte[0])
    if field and min(field) < 32:
        field = b"".join([b"\\x%02x" % code if code < 32 else bytes((code,)) for code in field])
    # Spaces around a field are dropped.
    if field[:1] == b" ":
        field = b"\\x20" + field[1:]
    return field[:-1] + b"\\x20" if field[-1:] == b" " else field


def unescape(field: bytes) -> str:
    parts = field.split(b"\\x")
    text = parts.pop(0)
    for part in parts:
        if len(part) > 1 and not part[:2].strip(b"0123456789abcdefABCDEF"):
            text += bytes((int(part[:2], 16),)) + part[2:]
        else:
            text += b"\\x" + part
    try:
        return str(text, "utf-8")
    except UnicodeError:
        raise ValueError("text must be UTF-8")


def split(line: bytes) -> "list[bytes]":
    """A line's fields. Only the first of comma, tab and space that it has outside quotes counts."""
    if b'"' not in line and b" " not in line and b"," in line:
        return line.split(b",")
    parts = line.split(b'"')
    outside = b"".join(parts[::2])
    separator = b"," if b"," in outside else b"\t" if b"\t" in outside else None
    if len(parts) > 1:
        # Escaping what is quoted lets one plain split do the rest.
        for i in range(1, len(parts)):
            if i & 1:
                for byte in b", \t":
                    parts[i] = parts[i].replace(bytes((byte,)), b"\\x%02x" % byte)
            elif not parts[i] and i < len(parts) - 1:
                parts[i] = b'"'
        line = b"".join(parts)
    return list(map(bytes.strip, line.split(separator)))
