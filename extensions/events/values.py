"""The values that events hold and filters name."""

from math import floor, inf, nextafter
from numbers import Integral
from sys import float_info
from typing import Any

Value = bool | int | float | str
Event = dict[str, Value]

NUMBER, TEXT, BOOLEAN = "a number", "a text", "a boolean"
KINDS: dict[type, str] = {int: NUMBER, float: NUMBER, str: TEXT, bool: BOOLEAN}
"""Values compare only within a kind."""

MOST_DIGITS = 1000
HUGE: int = 10**MOST_DIGITS
"""Every integer is nearer to zero than this."""

LONGEST_NAME = 255


def plain(value: Any) -> Value:
    """As one of the four built-in types. Raises `ValueError` with what it is instead."""
    if isinstance(value, str):
        if not value.isascii() and not _is_unicode(value):
            raise ValueError("a text with a lone surrogate")
        return str.__str__(value)
    if isinstance(value, float):
        return float(value)
    if type(value) is bool:
        return value
    if not isinstance(value, int | Integral):
        raise ValueError("None" if value is None else f"a value of type {type(value).__name__}")
    if not -HUGE < int(value) < HUGE:
        raise ValueError(f"an integer of more than {MOST_DIGITS:,} digits")
    return int(value)


def is_name(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= LONGEST_NAME and _is_unicode(name)


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def number_after(number: float) -> float:
    """The least integer or float that is greater. The number is not NaN or positive infinity."""
    if -(2**52) <= number < 2**52:
        return nextafter(number, inf)
    return 1 - HUGE if number == -inf else floor(number) + 1


def is_float(number: float) -> bool:
    """Whether a float has exactly this value."""
    return type(number) is float or (abs(number) <= float_info.max and float(number) == number)


def text_after_all(prefix: str) -> str | None:
    """The least text that is greater than every one with this prefix, if there is one."""
    if not (stem := prefix.rstrip("\U0010ffff")):
        return None
    return stem[:-1] + ("\ue000" if stem[-1] == "\ud7ff" else chr(ord(stem[-1]) + 1))
