"""Reads a file that a user has saved, within a limit, and says where it is not text."""

import os
from codecs import register_error
from contextlib import ExitStack
from io import IncrementalNewlineDecoder, TextIOWrapper
from typing import Final

MAX_FILE: Final = 64 * 1024 * 1024
"""Bytes in a file that is read whole, unless its kind has a limit of its own."""


class Unreadable(ValueError):
    """A file is too large, or is not in its encoding."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason, line)
        self.reason, self.line = reason, line

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}" if self.line else self.reason


def read_bytes(path: str | os.PathLike[str], most: int = MAX_FILE) -> bytes:
    """Raises `Unreadable` or `OSError`."""
    with open(path, "rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise Unreadable(f"it has more than {most:,} bytes")
    return data


def read_text(path: str | os.PathLike[str]) -> str:
    """In any encoding that JSON may have."""
    return json_text_of(read_bytes(path))


def open_text(path: str | os.PathLike[str]) -> TextIOWrapper:
    """For a file that is read a line at a time. What cannot be decoded becomes a lone surrogate."""
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb"))
        text = TextIOWrapper(file, _codec_of(file.peek(4)), errors=_STRAY)
        stack.pop_all()
    return text


def json_text_of(data: bytes) -> str:
    return text_of(data, _codec_of(data))


def _codec_of(opening: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, as `json.loads` tells them apart."""
    from json import detect_encoding  # A small proof would notice the import.

    return detect_encoding(opening)


def _stray(error: UnicodeError) -> tuple[str, int]:
    """As `surrogateescape` does, which fails on the bytes below 128 that UTF-16 may stumble on."""
    assert isinstance(error, UnicodeDecodeError)
    return chr(0xDC00 + error.object[error.start]), error.end


_STRAY = "geeg.stray"
register_error(_STRAY, _stray)


def text_of(data: bytes, codec: str = "utf-8-sig") -> str:
    """With line feeds. Raises `Unreadable`."""
    try:
        return with_line_feeds(data.decode(codec))
    except UnicodeDecodeError as error:
        line = with_line_feeds(error.object[: error.start].decode(codec, "replace")).count("\n") + 1
        raise Unreadable(f"it is not {codec.upper().removesuffix('-SIG')} text", line) from None


def with_line_feeds(text: str) -> str:
    """One in place of each CRLF and CR."""
    return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
