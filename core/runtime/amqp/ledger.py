"""What the links need a host to store."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol


class Position(NamedTuple):
    """How far the two links with one peer have come. Each number fits a signed 64-bit integer."""

    sent: int = 0
    acknowledged: int = 0
    expected: int = 0
    sent_tag: int = 0
    """The tag of the last payload sent."""
    expected_tag: int = 0
    """The tag of the last payload received."""


class Ledger(Protocol):
    """Every call is part of the host's open transaction."""

    def positions(self) -> Mapping[str, Position]: ...

    def save(self, peer: str, position: Position, /) -> None: ...

    def put(self, peer: str, number: int, entry: bytes, /) -> None: ...

    def get(self, peer: str, number: int, /) -> bytes: ...

    def drop(self, peer: str, number: int, /) -> None: ...

    def set_aside(self, source: str | None, reason: str, frame: bytes, /) -> None: ...


class Backlog:
    """Stands in for a sender's dict."""

    def __init__(self, ledger: Ledger, peer: str) -> None:
        self._ledger, self._peer = ledger, peer

    def __setitem__(self, number: int, entry: bytes) -> None:
        self._ledger.put(self._peer, number, entry)

    def __getitem__(self, number: int) -> bytes:
        return self._ledger.get(self._peer, number)

    def __delitem__(self, number: int) -> None:
        self._ledger.drop(self._peer, number)
