"""Everything on the board that relies on how MicroPython lays out its objects.

Python has no way to learn an array's type code, or to bind a buffer to a viper function, without
allocating. So native code reads the objects themselves, whose layouts belong to the native ABI of
.mpy 6.3 (`py/obj.h`, `py/objarray.h`). Tests run it on MicroPython 1.25 and 1.29.
The faults of the compiler are in `tinybayes_board/compiler/faults.py`.
"""

from ubayes.format import EXPONENT_BIAS, LIMIT, MISSING, input_column, input_scale
from ubayes.hot import I32, NATIVE, U16, WORD, inline, ptr8, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# How a row holds its values. The first two are the arrays' type codes.
FLOATS, SHORTS = ord("f"), ord("h")
OTHER, OBJECTS, TUPLED = 0, 2, 3  # Anything else, a list and a tuple
# Further type codes, for blocks of samples
BYTES, BYTEARRAY, UNSIGNED_SHORTS, WORDS = ord("B"), 1, ord("H"), ord("i")
UNREADABLE = MISSING + 1  # In place of the level of a value that only Python can convert
# The words of an object: every object's type; then an array's or a list's; then a tuple's.
TYPE, LENGTH, ITEMS, TUPLE_LENGTH, TUPLE_ITEMS = 0, 2, 3, 1, 2
ARRAY, LIST, TUPLE, FLOAT = range(4)  # The places in `row_types`
NOT_A_NUMBER = 255  # The exponent of a float32 that is infinite or NaN


@inline
def address_of(value: "Any") -> int:
    """Viper gives a conditional the type of its last branch, so this is a cast that is free."""
    return value if WORD else 0


@inline
def object_at(address: "Any") -> "Any":
    return address if WORD else ""


@inline
def boxed(small: int) -> "Any":
    """A small int as an object, for which viper would make a call."""
    return object_at(small + small + 1)


@inline
def word_at(address: int, index: int) -> int:
    """A machine word in memory. Viper has no 64-bit pointer."""
    if WORD == 4:
        return ptr32(address)[index]
    return ptr32(address)[2 * index] | ptr32(address)[2 * index + 1] << 32


@inline
def tuple_item(address: int, index: int) -> int:
    return word_at(address, TUPLE_ITEMS + index)


@inline
def same(one: "Any", other: "Any") -> bool:
    """The condition `one is other`, for which viper would make two calls."""
    if NATIVE:
        return not address_of(one) - address_of(other)
    return one is other


@inline
def length_of(items: "list[Any]") -> int:
    if NATIVE:
        return word_at(address_of(items), LENGTH)
    return len(items)


@inline
def word_from(buffer: "Any", at: int) -> int:
    """The bytes from `at` to the next multiple of 4, as a number. The heap pads every buffer."""
    if NATIVE:
        return ptr32((at >> 2 << 2) + int(buffer))[0] >> (at << 3 & 24)
    return int.from_bytes(buffer[at : (at | 3) + 1], "little")


@inline
def row_types(array: type, lists: bool) -> "tuple[Any, ...]":
    """The types that `read_levels` may read in place. Only a single-precision float is one."""
    single = float(1 << 24) + 1 == 1 << 24
    return array, lists and list, lists and tuple, single and float


@inline
def kind_of(row: int, types: int, width: int) -> int:
    """How a row holds its values, if it has `width` of them. It and `types` are addresses."""
    kind = OTHER
    if not row & 3:
        length = word_at(row, LENGTH)
        if word_at(row, TYPE) == tuple_item(types, ARRAY):
            kind = ptr8(row)[WORD]
        elif word_at(row, TYPE) == tuple_item(types, LIST):
            kind = OBJECTS
        elif word_at(row, TYPE) == tuple_item(types, TUPLE):
            kind = TUPLED
            length = word_at(row, TUPLE_LENGTH)
        if length != width:
            kind = OTHER
    return kind


@inline
def items_of(row: int, kind: int) -> int:
    """The address of the values in an array, list or tuple."""
    return row + TUPLE_ITEMS * WORD if kind == TUPLED else word_at(row, ITEMS)


@inline
def float_bits(item: int) -> int:
    return ptr32(item)[1]


@inline
def holds_objects(kind: int) -> bool:
    return kind >> 1 == 1


@inline
def shifted(number: int, shift: int) -> int:
    """floor(number / 2**shift), within ±LIMIT. A mark in place of the shift is passed on."""
    if not shift >> 5:
        return number >> shift
    if shift > 0:
        return shift if shift >> 29 else number >> 31
    shift = 0 - shift if shift > -29 else 29
    room = LIMIT >> shift
    return (room if number > room else number if number + room > 0 else 0 - room) << shift


@inline
def level_at(items: int, kind: int, column: int, scale: int, types: int) -> int:
    """One value's level, by shifts alone. It is `number >> scale`, once `scale` suits the value."""
    if kind == SHORTS:
        number = ptr16(items)[column] << 8 * WORD - 16 >> 8 * WORD - 30
        scale -= EXPONENT_BIAS - 14
    else:
        if kind == FLOATS:
            number = ptr32(items)[column]
        elif holds_objects(kind):
            number = word_at(items, column)
            if number & 1:
                if not number + (1 << 25) >> 26:  # An int that float32 holds exactly
                    number = number >> 1 << 5
                    scale -= EXPONENT_BIAS - 5
                    kind = SHORTS
            elif not number & 2 and word_at(number, TYPE) == tuple_item(types, FLOAT):
                number = float_bits(number)
                kind = FLOATS
        if kind == FLOATS:
            power = number >> 23 & 255
            sign = number << 8 * WORD - 32 >> 8 * WORD - 1
            scale -= power
            number &= 0x7FFFFF
            if power == NOT_A_NUMBER and number:
                scale = MISSING
            number = ((power + 255 >> 8 << 23 | number) ^ sign) - sign
        elif kind != SHORTS:
            scale = UNREADABLE
    return shifted(number, scale)


@inline
def read_levels(
    row: "Any", width: int, types: "Any", convert: "Any", records: U16, count: int, levels: I32,
    first: int,
) -> None:  # fmt: skip
    """Set `count` levels from `first` on, from a row of `width` values, as INPT's records ask.

    A level is floor(value / 2**exponent) within ±LIMIT, or MISSING. Where the row cannot be read
    in place, `convert(row)` must check it, and return an `array("f")` that it keeps.
    """
    if NATIVE:
        known = address_of(types)
        items = address_of(row)
        kind = kind_of(items, known, width)
        if kind:
            items = items_of(items, kind)
        unread = 1
        while unread:
            if not kind:
                items = word_at(address_of(convert(row)), ITEMS)
                kind = FLOATS
            unread = 0
            slot = first
            for j in range(count):
                column = input_column(records, j)
                level = level_at(items, kind, column, input_scale(records, j), known)
                if level == UNREADABLE:
                    kind = OTHER
                    unread = 1
                    break
                levels[slot] = level
                slot += 1
    else:
        values = convert(row)
        for j in range(count):
            value = values[input_column(records, j)]
            scaled = value * 2.0 ** (EXPONENT_BIAS - input_scale(records, j))
            if -LIMIT < scaled < LIMIT:
                # A negative value too small to scale must still round down.
                levels[first + j] = int(scaled // 1) or -(value < 0)
            else:
                levels[first + j] = MISSING if value != value else LIMIT if value > 0 else -LIMIT


@inline
def type_code(block: "Any", types: "Any") -> int:
    """A type code that reads a buffer rightly. `types` is (array, memoryview, bytes, bytearray)."""
    if NATIVE:
        address = address_of(block)
        kind = 0 if address & 3 else word_at(address, TYPE)
        known = address_of(types)
        if kind == tuple_item(known, 0) or kind == tuple_item(known, 1):
            code = ptr8(address)[WORD] & 127  # The top bit marks a view that may be written.
            return BYTES if code == BYTEARRAY else code
        return BYTES if kind == tuple_item(known, 2) or kind == tuple_item(known, 3) else OTHER
    if type(block) not in types or len(block) and isinstance(block[0], float):
        return OTHER
    shorts = UNSIGNED_SHORTS if len(block) and max(block) >> 15 > 0 else SHORTS
    return {0: BYTES, 1: BYTES, 2: shorts, 4: WORDS}.get(len(bytes(block[:1])), OTHER)
