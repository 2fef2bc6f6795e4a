"""Reads a line's numbers as exactly the nearest float32, which a board's `float` may miss.

A float32 is handled as its two halves, since all 32 bits would not be a small int.
"""

import struct

from ubayes.hot import U8, hot, inline
from ubayes.serial.protocol import unescape

COMMA, POINT, MINUS, DOLLAR, ZERO, SMALL_A = b",.-$0a"
UNREAD = -1
MOST_DIGITS, TOO_LARGE = 8, 100000000
# The high halves of these floats, and of a sign
ONE, NOT_A_NUMBER, NEGATIVE = 0x3F80, 0x7FC0, 0x8000
UNIT = 1 << 23  # A mantissa's leading 1, and a step of the exponent


@inline
def place_of(byte: int, text: U8, start: int, end: int) -> int:
    """The first place of a byte, or `end`."""
    while start < end and text[start] != byte:
        start += 1
    return start


@inline
def hexadecimal(text: U8, start: int, end: int) -> int:
    """The value of lower-case digits; negative if one is anything else."""
    value = 0
    while start < end:
        digit = text[start] - ZERO
        if digit > 9:
            digit = text[start] - SMALL_A + 10 if 0 <= text[start] - SMALL_A < 6 else UNREAD
        value = value << 4 | digit
        start += 1
    return value


@inline
def digits(text: U8, start: int, end: int, point: int) -> int:
    """A decimal's digits as one whole number, or UNREAD."""
    value = 0 if end - start > (1 if point < end else 0) else UNREAD
    while start < end and value != UNREAD:
        if start != point:
            digit = text[start] - ZERO
            value = value * 10 + digit
            if not 0 <= digit <= 9 or value >= TOO_LARGE:
                value = UNREAD
        start += 1
    return value


@inline
def nearest_float(value: int, places: int) -> int:
    """The bits of value / 10**places, less those of 1.0. The value is above 0."""
    divisor = 1
    while places > 0:
        divisor *= 10
        places -= 1
    bits = 0 - UNIT  # The division's leading 1 makes this up.
    while value >= divisor << 1:
        divisor <<= 1
        bits += UNIT
    while value < divisor:
        value <<= 1
        bits -= UNIT
    # Long division to 24 bits, then rounding to the nearest, ties to even.
    bit = UNIT
    while bit and value:
        if value >= divisor:
            value -= divisor
            bits += bit
        value <<= 1
        bit >>= 1
    return bits + 1 if value + (bits & 1) > divisor else bits


@hot
def scan(text: U8, length: int, floats: U8, room: int) -> int:
    """Fill `floats` from comma-separated fields, and return their count.

    It is UNREAD unless each is empty, a decimal of up to MOST_DIGITS digits, or `$` and bits.
    """
    start = count = 0
    while start <= length:
        end = place_of(COMMA, text, start, length)
        low = high = 0
        if start == end:
            high = NOT_A_NUMBER
        elif text[start] == DOLLAR and end == start + 9:
            high = hexadecimal(text, start + 1, start + 5)
            low = hexadecimal(text, start + 5, end)
        else:
            if text[start] == MINUS:
                high = NEGATIVE
                start += 1
            point = place_of(POINT, text, start, end)
            places = end - 1 - point
            value = digits(text, start, end, point)
            if value == UNREAD or places > MOST_DIGITS:
                return UNREAD
            if value:
                bits = nearest_float(value, places)
                high += ONE + (bits >> 16)
                low = bits & 0xFFFF
        if count == room or high < 0 or low < 0:
            return UNREAD
        floats[4 * count] = low & 255
        floats[4 * count + 1] = low >> 8
        floats[4 * count + 2] = high & 255
        floats[4 * count + 3] = high >> 8
        count += 1
        start = end + 1
    return count


def number(field: bytes) -> float:
    """Any number that `scan` or `float` reads."""
    bits = bytearray(4)
    if scan(field, len(field), bits, 1) == 1:  # type: ignore[arg-type]
        return struct.unpack("<f", bits)[0]
    return float(unescape(field))
