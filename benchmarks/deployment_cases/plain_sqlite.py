"""A relay on SQLite, in WAL mode with `synchronous=FULL`, that commits each message."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from itertools import count
from pathlib import Path

from deployment_cases import SUBSCRIBERS


class Inboxes:
    """A send writes straight into the three inboxes, so the owner costs it nothing."""

    def __init__(self, database: sqlite3.Connection, commits_acks: bool) -> None:
        self.database, self.commits_acks, self.numbers = database, commits_acks, count()
        self.queues = {name: asyncio.Queue[tuple[int, bytes]]() for name in SUBSCRIBERS}

    async def send(self, body: bytes) -> None:
        rows = [(next(self.numbers), name, body) for name in SUBSCRIBERS]
        self.database.executemany("INSERT INTO inbox VALUES (?, ?, ?)", rows)
        self.database.commit()
        for number, name, _ in rows:
            self.queues[name].put_nowait((number, body))
        await asyncio.sleep(0)

    async def consume(self, subscriber: str, messages: int, see: Callable[[bytes], None]) -> None:
        for _ in range(messages):
            number, body = await self.queues[subscriber].get()
            see(body)
            self.database.execute("DELETE FROM inbox WHERE number = ?", (number,))
            if self.commits_acks:
                self.database.commit()
        self.database.commit()


@asynccontextmanager
async def plain_sqlite(
    roles: Sequence[str], folder: Path, addresses: Mapping[str, str], commits_acks: bool
) -> AsyncIterator[Inboxes]:
    """Unless it commits each acknowledgement too, those are saved with the next message."""
    with closing(sqlite3.connect(folder / "plain.db")) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            CREATE TABLE inbox (number INTEGER PRIMARY KEY, member TEXT, body BLOB);
        """)
        yield Inboxes(database, commits_acks)
