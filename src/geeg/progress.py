"""One line, on a terminal or under a notebook's cell, that says what a long run is doing."""

import os
from time import monotonic
from typing import Any, Self, TextIO

_QUIET, _PAUSE = 0.5, 0.1
"""Seconds before the first update, and between two."""


class _Line:
    """Call it with a status. The line goes when its `with` block ends."""

    def __init__(self, subject: str, *, is_seen: bool = True) -> None:
        self._subject, self._started = subject, monotonic()
        self._due = self._started + _QUIET if is_seen else float("inf")
        self._shown = False

    def __call__(self, status: str) -> None:
        if (now := monotonic()) >= self._due:
            self._due, self._shown = now + _PAUSE, True
            self._write(f"{self._subject}: {status} ({now - self._started:.0f} s)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._shown:
            self._write("")

    def _write(self, line: str) -> None:
        raise NotImplementedError


class Progress(_Line):
    """It writes nothing unless the stream is a terminal."""

    def __init__(self, stream: TextIO, subject: str) -> None:
        super().__init__(subject, is_seen=stream.isatty())
        self._stream = stream

    def _write(self, line: str) -> None:
        width = os.get_terminal_size(self._stream.fileno()).columns or 80
        self._stream.write(f"\r\x1b[K{line[: width - 1]}")
        self._stream.flush()


class CellProgress(_Line):
    """An output that is updated in place, so a saved notebook keeps none of its lines."""

    _output: Any = None

    def _write(self, line: str) -> None:
        from IPython.display import DisplayHandle

        show = self._output.update if self._output else None
        if show is None:
            self._output = DisplayHandle()  # type: ignore[no-untyped-call]
            show = self._output.display
        show({"text/plain": line}, raw=True)
