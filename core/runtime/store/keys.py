"""The idempotency keys of recent sends."""

import sqlite3
from hashlib import blake2b
from typing import NamedTuple

from geeg.core.runtime.codec import encode
from geeg.core.runtime.limits import Payload
from geeg.core.runtime.store.file import reading, summed, verified
from geeg.spec.extension.values import DAY
from geeg.spec.gateway import Channel
from geeg.spec.language import require

LIFETIME = 7 * DAY
TRACING = ("traceparent", "tracestate")
"""Headers in which a retry may differ, since a traced client gives each attempt a span of its own."""


class Key(NamedTuple):
    member: int
    text: str
    digest: bytes
    """Of the message, so that a key which is used for another is refused."""


def key_for(member: int, text: str, channel: Channel, payload: Payload) -> Key:
    headers = sorted(item for item in payload.headers.items() if item[0] not in TRACING) if payload.headers else []
    content = encode((channel.value, headers, payload.body))
    return Key(member, text, blake2b(content, digest_size=12).digest())


class Keys:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.unsaved: dict[tuple[int, str], tuple[bytes, str, int]] = {}

    def find(self, key: Key, now: int) -> str | None:
        """The id of the message that was sent with it."""
        if (found := self.unsaved.get(key[:2])) is None:
            with reading():
                query = "SELECT * FROM keys WHERE member = ? AND key = ? AND time > ?"
                row = self._connection.execute(query, (key.member, key.text, now - LIFETIME)).fetchone()
            if row is None:
                return None
            found = verified(row)[2:]
        require(found[0] == key.digest, "that key was used for a different message")
        return found[1]

    def add(self, key: Key, id: str, now: int) -> None:
        self.unsaved[key[:2]] = key.digest, id, now

    def save(self) -> None:
        """Each new key takes away up to two that have expired."""
        rows = [summed(*place, *facts) for place, facts in self.unsaved.items()]
        self.unsaved.clear()
        self._connection.executemany("REPLACE INTO keys VALUES (?, ?, ?, ?, ?, ?)", rows)
        expired = "rowid < (SELECT min(rowid) FROM keys) + ? AND time <= ?"
        self._connection.execute(f"DELETE FROM keys WHERE {expired}", (2 * len(rows), rows[-1][4] - LIFETIME))
