"""The stated limits, and the error for a document that cannot be used."""

from typing import Final

MAX_SOURCE: Final = 1024 * 1024
"""Bytes in a schema, a stylesheet or an expression."""
MAX_DOCUMENT: Final = 8 * 1024 * 1024
"""Bytes in a body or an output."""
MAX_DEPTH: Final = 256
"""Levels of elements, or of arrays and objects."""
MAX_DIGITS: Final = 1000
"""Characters in a JSON number, and the size of its exponent."""
MAX_REASON: Final = 500
"""Characters in a reason."""
MAX_SECONDS: Final = 5
"""Processor time to compile one source, or for one message."""
MAX_MEMORY: Final = 1024 * 1024 * 1024
"""Bytes of address space for the worker."""

TOO_DEEP: Final = f"it is nested more than {MAX_DEPTH} deep"


class Unfit(ValueError):
    """A document cannot be used. The text says why, and is for whoever sent it."""


def brief(text: str, limit: int = MAX_REASON) -> str:
    """One printable line, with its middle cut out if it is too long."""
    if len(text) > 2 * limit:
        text = text[:limit] + text[-limit:]
    if not text.isprintable():
        text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    half = (limit - 3) // 2
    return text if len(text) <= limit else f"{text[:half]}...{text[-half:]}"


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise Unfit(f"{what} has more than {limit:,} bytes")
