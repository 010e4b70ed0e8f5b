"""One line on a terminal that says what a long run is doing."""

import os
from time import monotonic
from typing import TextIO

_QUIET, _PAUSE = 0.5, 0.1
"""Seconds before the first update, and between two."""


class Progress:
    """Call it with a status. It writes nothing unless the stream is a terminal."""

    def __init__(self, stream: TextIO, subject: str) -> None:
        self._stream, self._subject = stream, subject
        self._started = monotonic()
        self._due = self._started + _QUIET if stream.isatty() else float("inf")
        self._shown = False

    def __call__(self, status: str) -> None:
        if (now := monotonic()) >= self._due:
            self._due, self._shown = now + _PAUSE, True
            width = os.get_terminal_size(self._stream.fileno()).columns or 80
            self._write(f"{self._subject}: {status} ({now - self._started:.0f} s)"[: width - 1])

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        if self._shown:
            self._write("")

    def _write(self, line: str) -> None:
        self._stream.write(f"\r\x1b[K{line}")
        self._stream.flush()
