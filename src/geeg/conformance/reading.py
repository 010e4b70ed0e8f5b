"""Reads one log, a line at a time."""

import linecache
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from io import BufferedReader
from typing import Any, NoReturn, cast

from msgspec import DecodeError, Struct, ValidationError, json

from geeg.core.runtime.recording.lines import VERSION, Line, Start
from geeg.spec.language import ModelError
from geeg.spec.language.errors import Span
from geeg.spec.user_files import open_text

MAX_LINE = 256 * 1024 * 1024
"""Characters in a line, with its end. A `start` line has every message that waits."""

_decode = json.Decoder(Line).decode

_FORMAT = "docs/conform.md has the format."


class _Versioned(Struct):
    version: int


class Reader:
    """`lines` has what follows `start`. The latest one is line `number`."""

    def __init__(self, path: str, stack: ExitStack) -> None:
        self.path, self.number, self._text = path, 0, ""
        self.is_cut = False
        """Whether it has turned out to end in the middle of a line."""
        try:
            file = stack.enter_context(open_text(path))
            opening = cast(BufferedReader, file.buffer).peek(1).decode(file.encoding, "ignore").lstrip()
        except OSError as error:
            raise ModelError(f"cannot read {path}: {error.strerror}", None, "Give a gateway's log.") from None
        self._texts, self._codec = iter(partial(file.readline, MAX_LINE + 1), ""), file.encoding
        self.lines = self._read()
        start = next(self.lines, None) if opening[:1] in ("{", "") else None
        if not isinstance(start, Start):
            fault = "it is cut off in its first line" if self.is_cut else "it does not begin with a `start` line"
            raise ModelError(f"{path} is not a log: {fault}", None, "Give a file that a gateway has recorded in.")
        self.start = start

    def _read(self) -> Iterator[Line]:
        try:
            for self.number, self._text in enumerate(self._texts, 1):  # noqa: B020
                if len(self._text) > MAX_LINE:
                    self._text = self._text[:80]
                    hint = "A log has one step in each line. If a `start` line is this long, record without bodies."
                    self._refuse(f"the line has more than {MAX_LINE:,} characters", hint)
                try:
                    line = _decode(self._text)
                except (DecodeError, UnicodeError, RecursionError):
                    if (line := self._second_look()) is None:
                        continue
                if type(line) is Start:
                    self._check_version(line.version)
                yield line
        except OSError as error:
            raise ModelError(f"cannot read {self.path}: {error.strerror}", None, "Try a copy of it.") from None

    def _second_look(self) -> Any:
        """None if the line is blank, or is the last one and is cut off."""
        if not (text := self._text.removeprefix("\ufeff").strip()):
            return None
        try:
            return _decode(text)
        except ValidationError as error:
            if '"start"' in text and (version := _version_in(text)) is not None:
                self._check_version(version)
            self._refuse(f"the line is not a log's: {error}".replace("`$.", "`"))
        except RecursionError:
            self._refuse("the line is nested too deeply")
        except UnicodeError:
            if text.endswith("}") or not self._may_be_cut(text):
                self._refuse(f"the line is not {self._codec.upper().removesuffix('-SIG')} text", "Save it as UTF-8.")
        except DecodeError as error:
            if not self._may_be_cut(text):
                self._refuse(f"the line cannot be read: {error}")
        self.is_cut = True
        return None

    def _may_be_cut(self, text: str) -> bool:
        return text[0] in "{\0" and not any(later.strip() for later in self._texts)

    def _check_version(self, version: int) -> None:
        if version != VERSION:
            self._refuse(f"the log has format {version}, and this release reads format {VERSION}", "Upgrade geeg.")

    def _refuse(self, message: str, hint: str = _FORMAT) -> NoReturn:
        raise ModelError(message, self.place(), hint) from None

    def place(self) -> Span:
        """A report quotes the line through `linecache`, which would otherwise read the whole log."""
        lines: Any = _OneLine(self.number, self._text)
        linecache.cache[self.path] = (0, None, lines, self.path)
        return Span(self.path, self.number)


@dataclass
class _OneLine:
    """A file's lines up to this one. The others are blank."""

    number: int
    text: str

    def __len__(self) -> int:
        return self.number

    def __getitem__(self, index: int) -> str:
        return self.text if range(self.number)[index] + 1 == self.number else ""


def _version_in(text: str) -> int | None:
    try:
        return json.decode(text, type=_Versioned).version
    except (DecodeError, RecursionError):
        return None
