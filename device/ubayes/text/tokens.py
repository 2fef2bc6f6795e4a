"""Splits UTF-8 text into tokens and hashes them. The PC calls this very code."""

from array import array

from ubayes.hot import U32, Bytes, hot, inline

# Options. With SPANS, each hash is followed by its token's first character and the one after it.
NO_STOP_WORDS, NO_NUMBERS, NO_PUNCTUATION, SPANS = 1, 2, 4, 8

STOP_WORDS = (
    b"a about after all also am an and any are as at be because been before being both but by can "
    b"could did do does each for from had has have he her here him his how i if in into is it its "
    b"me more most my of on or other our out over she should so some such than that the their "
    b"them then there these they this those through to too under until up very was we were what "
    b"when where which while who why will with would you your"
)

# What the characters from each code point on are. UNSPACED scripts have no spaces between words.
SPACE, MARK, DIGIT, UNSPACED, IGNORED = range(5)
# A capital is read as its small letter. Where the two alternate, capitals are the EVEN or the ODD
# code points; elsewhere, `LETTER + n` is a capital whose small letter lies n further on.
EVEN, ODD, LETTER = 5, 6, 0x2000
PAIRED = 7  # An unspaced character that has been in a token already, with the one before it
SMALL_A, SMALL_Z, ZERO = ord("a"), ord("z"), ord("0")
LEAD_BYTE = 0xC0  # In UTF-8, bytes from this on start a character of several.
# fmt: off
RANGES = array("I", (
    0, SPACE, 0x21, MARK, 0x30, DIGIT, 0x3A, MARK, 0x41, LETTER + 32, 0x5B, MARK, 0x61, LETTER,
    0x7B, MARK, 0x7F, SPACE, 0xA1, MARK, 0xAD, IGNORED, 0xAE, MARK,
    # Latin
    0xC0, LETTER + 32, 0xD7, MARK, 0xD8, LETTER + 32, 0xDF, LETTER, 0xF7, MARK, 0xF8, LETTER,
    0x100, EVEN, 0x130, LETTER - 199, 0x131, EVEN, 0x138, ODD, 0x149, EVEN, 0x178, LETTER - 121,
    0x179, ODD, 0x17F, LETTER, 0x18F, LETTER + 202, 0x190, LETTER, 0x1A0, EVEN, 0x1A6, LETTER,
    0x1AF, ODD, 0x1B1, LETTER, 0x1CD, ODD, 0x1DD, EVEN, 0x1F0, LETTER, 0x1F8, EVEN, 0x220, LETTER,
    # Greek
    0x386, LETTER + 38, 0x387, MARK, 0x388, LETTER + 37, 0x38C, LETTER + 64, 0x38E, LETTER + 63,
    0x390, LETTER, 0x391, LETTER + 32, 0x3AC, LETTER, 0x3C2, LETTER + 1, 0x3C3, LETTER,
    # Cyrillic
    0x400, LETTER + 80, 0x410, LETTER + 32, 0x430, LETTER, 0x460, EVEN, 0x482, LETTER, 0x48A, EVEN,
    0x4C0, LETTER + 15, 0x4C1, ODD, 0x4CF, EVEN, 0x530, LETTER,
    # Thai, Lao, Tibetan, Burmese, Khmer; then more Latin
    0xE00, UNSPACED, 0x10A0, LETTER, 0x1780, UNSPACED, 0x1800, LETTER,
    0x1E00, EVEN, 0x1E96, LETTER, 0x1E9E, LETTER - 7615, 0x1E9F, EVEN, 0x1F00, LETTER,
    # Spaces, invisible characters and symbols
    0x2000, SPACE, 0x200B, IGNORED, 0x2010, MARK, 0x2028, SPACE, 0x2030, MARK, 0x2C00, LETTER,
    # Chinese and Japanese
    0x2E80, UNSPACED, 0x3000, SPACE, 0x3001, MARK, 0x3040, UNSPACED, 0xA4D0, LETTER,
    0xF900, UNSPACED, 0xFB00, LETTER, 0xFE00, IGNORED, 0xFE10, MARK, 0xFE70, LETTER,
    0xFEFF, IGNORED, 0xFF00, MARK, 0xFF10, DIGIT, 0xFF1A, MARK, 0xFF21, LETTER + 32, 0xFF3B, MARK,
    0xFF41, LETTER, 0xFF5B, MARK, 0xFF66, UNSPACED, 0xFFE0, MARK, 0x10000, LETTER,
    # Emoji, and rare Chinese characters
    0x1F000, MARK, 0x20000, UNSPACED, 0x200000, SPACE,
))
# fmt: on


@inline
def action_for(code: int, ranges: U32) -> int:
    at = 2
    while ranges[at] <= code:
        at += 2
    return ranges[at - 1]


@inline
def folded(code: int, action: int) -> int:
    """What a character counts as. All digits are alike, so a number's token is its length."""
    if action > ODD:
        return code + action - LETTER
    if action == EVEN:
        return code | 1
    if action == ODD:
        return code + (code & 1)
    return ZERO if action == DIGIT else code


@inline
def hashed(before: int, code: int) -> int:
    return before * 167 + code & 0x3FFFFF


@inline
def is_kept(kind: int, token: int, options: int, stops: U32, stop_count: int) -> int:
    """1 if a run of characters of this kind, and with this hash, is a token."""
    if kind == LETTER:
        low = 0
        high = stop_count
        while low < high:
            middle = low + high >> 1
            if stops[middle] < token:
                low = middle + 1
            else:
                high = middle
        return 0 if low < stop_count and stops[low] == token else 1
    if kind == DIGIT:
        return 0 if options & NO_NUMBERS else 1
    if kind == MARK:
        return 0 if options & NO_PUNCTUATION else 1
    return 1 if kind == UNSPACED else 0


@hot
def scan(
    text: Bytes, size: int, characters: int, out: U32, at: int,
    options: int, ranges: U32, stops: U32, stop_count: int,
) -> int:  # fmt: skip
    """Write the 22-bit hashes of the tokens in `size` bytes or `characters`, whichever ends first.

    A token is a run of characters of one kind, or each two neighbours of an unspaced script. Its
    hash goes in every other word of `out` from `at`. Returns the place after the last.
    """
    byte = start = token = 0
    reading = SPACE
    for position in range(characters + 1):
        code = 0  # Past the end, this space ends the last token.
        if byte < size and position < characters:
            code = text[byte]
            byte += 1
            if code >= LEAD_BYTE:
                code &= 0x1F if code < 0xE0 else 0x0F if code < 0xF0 else 0x07
                while byte < size and text[byte] >> 6 == 2:
                    code = (code & 0x7FFF) << 6 | text[byte] & 63
                    byte += 1
        kind = LETTER
        if not SMALL_A <= code <= SMALL_Z:
            action = action_for(code, ranges)
            code = folded(code, action)
            kind = action if action < EVEN else LETTER
        if kind == reading and kind != UNSPACED:
            token = hashed(token, code)
        elif kind != IGNORED:
            end = position
            if kind == UNSPACED and (reading == UNSPACED or reading == PAIRED):
                token = hashed(token, code * 31)
                reading = UNSPACED
                kind = PAIRED
                end += 1
            if is_kept(reading, token, options, stops, stop_count):
                out[at] = token
                if options & SPANS:
                    out[at + 1] = start
                    out[at + 2] = end
                    at += 1
                at += 2
            reading = kind
            token = code
            start = position
    return at


def stop_hashes(options: int) -> "array[int]":
    """The sorted hashes of the words to leave out."""
    words = STOP_WORDS if options & NO_STOP_WORDS else b""
    out = array("I", bytearray(8 * words.count(b" ") + 8))
    end = scan(words, len(words), len(words), out, 0, 0, RANGES, out, 0)
    return array("I", sorted([out[i] for i in range(0, end, 2)]))
