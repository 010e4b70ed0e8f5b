"""The links' part of the file."""

from collections.abc import Mapping
from zlib import crc32

from geeg.core.runtime.amqp import Position
from geeg.core.runtime.store.durable import Durable
from geeg.core.runtime.store.file import checked, summed, verified


class FileLedger:
    def __init__(self, store: Durable) -> None:
        self._store, self._file = store, store.file

    def positions(self) -> Mapping[str, Position]:
        return {peer: Position(*position) for peer, *position in map(verified, self._file.read("SELECT * FROM links"))}

    def save(self, peer: str, position: Position) -> None:
        self._file.write("REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?, ?)", [summed(peer, *position)])

    def put(self, peer: str, number: int, entry: bytes) -> None:
        self._file.write("INSERT INTO backlog VALUES (?, ?, ?, ?)", [(peer, number, crc32(entry), entry)])

    def get(self, peer: str, number: int) -> bytes:
        rows = self._file.read("SELECT sum, data FROM backlog WHERE peer = ? AND number = ?", peer, number)
        return checked(*rows[0] if rows else (None, None))

    def drop(self, peer: str, number: int) -> None:
        self._file.write("DELETE FROM backlog WHERE peer = ? AND number = ?", [(peer, number)])

    def set_aside(self, source: str | None, reason: str, frame: bytes) -> None:
        self._store.set_aside(source, reason, frame)
