"""Kernels that each read one part of a line, from `at` on, and say where it ends.

Positions are made unsigned to index with, which spares a check for negative ones on every byte.
"""

import numpy as np
from numpy import int64, uint64

from vedette.core.batch import NO_TIME
from vedette.core.kernels import borrowing
from vedette.core.times import LATEST
from vedette.formats.lineprotocol.numbers import nearest_float

NEWLINE, RETURN, TAB, SPACE, COMMA, EQUALS, QUOTE, BACKSLASH, HASH = b'\n\r\t ,="\\#'
_PLUS, _MINUS, _POINT, _ZERO, _E, _I, _U = b"+-.0eiu"
_LOWER_CASE = 0x20

_EACH_BYTE = 0x0101010101010101
_TOP_BITS = -0x7F7F7F7F7F7F7F80

_ENDS_NAME = np.array([byte in b"\n ,=" for byte in range(256)])
_TRUE = tuple(int.from_bytes(word) for word in b"t T true True TRUE".split())
_FALSE = tuple(int.from_bytes(word) for word in b"f F false False FALSE".split())
FAILURES = b"nan", b"inf", b"ovf"
"""What printf and Arduino's print write for a value that could not be read."""
_FAILURES = tuple(int.from_bytes(word) for word in FAILURES)


@borrowing
def byte_at(body: bytes, at: int) -> int:
    return int(int64(body[uint64(at)]))


@borrowing
def word_at(body: bytes, at: int) -> int:
    """Return eight bytes as a word, the first one lowest. The compiler makes this one load."""
    word = 0
    for byte in range(8):
        word |= byte_at(body, at + byte) << 8 * byte
    return word


@borrowing
def _has_byte_below(word: int, limit: int) -> bool:
    return bool((word - limit * _EACH_BYTE) & ~word & _TOP_BITS)


@borrowing
def peek(body: bytes, at: int) -> int:
    """Return a byte of the body, which reads as if line ends followed it."""
    return byte_at(body, at) if at < len(body) else NEWLINE


@borrowing
def _digit(body: bytes, at: int) -> uint64:
    """Return the value of a digit, or ten or more if the byte is no digit."""
    return uint64(peek(body, at) - _ZERO)


@borrowing
def is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB) | (byte == RETURN)


@borrowing
def skip_blanks(body: bytes, at: int) -> int:
    while is_blank(peek(body, at)):
        at += 1
    return at


@borrowing
def line_end(body: bytes, at: int) -> int:
    while peek(body, at) != NEWLINE:
        at += 1
    return at


@borrowing
def end_of_head(body: bytes, at: int) -> int:
    """A head runs to a space that is not escaped."""
    while at + 8 <= len(body):
        word = word_at(body, at)
        if _has_byte_below(word, SPACE + 1) | _has_byte_below(word ^ BACKSLASH * _EACH_BYTE, 1):
            break
        at += 8
    while (peek(body, at) != SPACE) & (peek(body, at) != NEWLINE):
        at = _after(body, at)
    return at


@borrowing
def name_end(body: bytes, at: int) -> int:
    """A field's name also ends at a comma or an equals sign."""
    while not _ENDS_NAME[uint64(peek(body, at))]:
        at = _after(body, at)
    return at


@borrowing
def _after(body: bytes, at: int) -> int:
    """Return the position after a byte of a name, and after the one that it escapes."""
    if peek(body, at) == BACKSLASH and peek(body, at + 1) != NEWLINE:
        return at + 2
    return at + 1


@borrowing
def closing_quote(body: bytes, at: int) -> int:
    """Find the closing quote, or else the body's end. Clients send line breaks in a text, so it reads on."""
    while at < len(body) and peek(body, at) != QUOTE:
        at += 2 if peek(body, at) == BACKSLASH else 1
    return min(at, len(body))


@borrowing
def read_boolean(body: bytes, at: int) -> tuple[float, int]:
    """Return a boolean as 1 or 0, or infinity if there is none, and the position after it."""
    word, end = 0, at
    while end < at + 5 and peek(body, end) >= ord("A"):
        word = word << 8 | peek(body, end)
        end += 1
    return (1.0 if word in _TRUE else 0.0 if word in _FALSE else np.inf), end


@borrowing
def read_failure(body: bytes, at: int) -> tuple[float, int]:
    """Return NaN for a word such as `nan` or `-Inf`, or else infinity, and the position after the word."""
    at += (peek(body, at) == _MINUS) | (peek(body, at) == _PLUS)
    word, end = 0, at
    while end < at + 3 and peek(body, end) >= ord("A"):
        word = word << 8 | peek(body, end) | _LOWER_CASE
        end += 1
    return (np.nan if word in _FAILURES else np.inf), end


@borrowing
def read_number(body: bytes, at: int) -> tuple[float, int]:
    """Return a number and its end: infinity if none or too large, and NaN if only Python can round it."""
    negative = peek(body, at) == _MINUS
    at += negative | (peek(body, at) == _PLUS)
    start, point = at, -1
    digits, dropped = uint64(0), 0
    while True:
        digit = _digit(body, at)
        if digit < uint64(10):
            if digits < uint64(10**18):
                digits = digits * uint64(10) + digit
            else:
                dropped += 1
        elif peek(body, at) == _POINT and point < 0:
            point = at
        else:
            break
        at += 1
    if at - start == (point >= 0):
        return np.inf, at

    power = dropped - (at - point - 1 if point >= 0 else 0)
    suffix = peek(body, at)
    if suffix | _LOWER_CASE == _E:
        sign = peek(body, at + 1)
        at += 1 + ((sign == _MINUS) | (sign == _PLUS))
        start, exponent = at, 0
        while _digit(body, at) < uint64(10):
            exponent = min(exponent, 10**9) * 10 + peek(body, at) - _ZERO
            at += 1
        if at == start:
            return np.inf, at
        power += -exponent if sign == _MINUS else exponent
    elif point < 0 and (suffix == _I or (suffix == _U and not negative)):
        at += 1
    value = nearest_float(digits, power, dropped > 0)
    return (-value if negative else value), at


@borrowing
def _are_digits(word: int) -> bool:
    return not ((word + (0x7F - ord("9")) * _EACH_BYTE) | (word - _ZERO * _EACH_BYTE)) & _TOP_BITS


@borrowing
def _eight_digits(word: int) -> int:
    """Return the value of eight digits. Neighbours are joined into pairs, then fours, then all."""
    word -= _ZERO * _EACH_BYTE
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return (word * 10_000 + (word >> 32)) & 0xFFFFFFFF


@borrowing
def read_time(body: bytes, at: int, unit_ns: int) -> tuple[int, int]:
    """Return a time, or NO_TIME, and its end. One too large for its unit stays as is: the unit is wrong."""
    negative = peek(body, at) == _MINUS and bool(_digit(body, at + 1) < uint64(10))
    start = at = at + negative
    while peek(body, at) == _ZERO:
        at += 1
    first, ticks = at, uint64(0)
    while at + 8 <= len(body) and _are_digits(word_at(body, at)):
        ticks = ticks * uint64(10**8) + uint64(_eight_digits(word_at(body, at)))
        at += 8
    while _digit(body, at) < uint64(10):
        ticks = ticks * uint64(10) + _digit(body, at)
        at += 1
    if at == start:
        return NO_TIME, at
    if at - first > 19 or ticks > uint64(LATEST):
        return LATEST, at
    if float(ticks) * unit_ns > LATEST / 2 and ticks > uint64(LATEST) // uint64(unit_ns):  # Dividing is slow.
        unit_ns = 1
    return int(int64(ticks)) * (-unit_ns if negative else unit_ns), at
