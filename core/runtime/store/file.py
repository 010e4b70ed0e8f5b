"""Opens a gateway's file, or refuses it and leaves it as it was."""

import fcntl
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NoReturn
from zlib import crc32

from geeg.core.runtime.codec import encode
from geeg.spec.language import Refused, refuse, require

APPLICATION = int.from_bytes(b"geeg")
VERSION = 1
CHECKED_WHOLE = 64 * 1024 * 1024
"""The largest file that is all checked on opening. In a larger one, damage is found when it is read."""

KEYS = """
CREATE TABLE keys (member INTEGER, key TEXT, digest BLOB, id TEXT, time INTEGER, sum INTEGER, UNIQUE (member, key));
"""
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE head (number INTEGER, time INTEGER, organisation TEXT, administrator TEXT, sum INTEGER);
INSERT INTO head VALUES (0, 0, NULL, NULL, {crc32(encode((0, 0, None, None)))});
CREATE TABLE cells (holder INTEGER, key BLOB, value, sum INTEGER, UNIQUE (holder, key));
CREATE TABLE items (position INTEGER PRIMARY KEY, queues INTEGER, sum INTEGER, data BLOB);
CREATE TABLE places (queue INTEGER, position INTEGER, PRIMARY KEY (queue, position)) WITHOUT ROWID;
{KEYS}
CREATE TABLE links (
    peer TEXT PRIMARY KEY, sent INTEGER, acknowledged INTEGER, expected INTEGER, sent_tag INTEGER, expected_tag INTEGER,
    sum INTEGER
);
CREATE TABLE backlog (peer TEXT, number INTEGER, sum INTEGER, data BLOB, UNIQUE (peer, number));
CREATE TABLE aside (time INTEGER, source TEXT, reason TEXT, data BLOB);
COMMIT;
"""

_MISPLACED = """
SELECT sum(queues), sum(position % 1000003 * queues) FROM items
EXCEPT SELECT nullif(count(*), 0), sum(position % 1000003) FROM places
"""
"""The remainders keep the sums from overflowing."""

IN_USE, NOT_A_GATEWAYS = "another gateway has it open", "it is not a gateway's file"
_CHUNK = 4 * 1024 * 1024
_open_here: set[tuple[int, int]] = set()
"""Closing any descriptor of a file ends the process's locks on it, so these are not even read."""


class Damaged(Refused):
    def __init__(self, how: object) -> None:
        super().__init__(f"the file is damaged: {how}")
        self.how = str(how)


def checked(checksum: int | None, data: bytes | None) -> bytes:
    if type(data) is not bytes or crc32(data) != checksum:
        raise Damaged("a message fails its checksum")
    return data


def summed(*row: Any) -> tuple[Any, ...]:
    """A small row, with its checksum."""
    return (*row, crc32(encode(row)))


def verified(row: tuple[Any, ...]) -> tuple[Any, ...]:
    if summed(*row[:-1]) != row:
        raise Damaged("a row fails its checksum")
    return row[:-1]


class File:
    """No other connection can read or write it until it is closed."""

    def __init__(self, path: Path, *, is_thorough: bool = False) -> None:
        try:
            self._identity = _claim(path)
            self._raw = path.open("rb", buffering=0)  # For backups. It must outlast the connection's locks.
        except OSError as error:
            refuse(error.strerror or str(error))
        self.connection = sqlite3.connect(path.absolute(), isolation_level=None, timeout=0)
        self._is_frozen = False
        self.keeps_log = os.path.exists(f"{path.resolve()}-wal")
        """Whether closing is to leave a killed gateway's log as it was found, which it does until the file is used."""
        _open_here.add(self._identity)
        try:
            self._prepare(path, is_thorough)
        except BaseException:
            self.close()
            raise

    def _prepare(self, path: Path, is_thorough: bool) -> None:
        run = self.connection.execute
        with reading():
            run("PRAGMA locking_mode = EXCLUSIVE")
            run("PRAGMA synchronous = FULL")
            run("PRAGMA secure_delete = FAST")
            run("PRAGMA trusted_schema = OFF")
            run("BEGIN EXCLUSIVE")
            run("ROLLBACK")
            if not run("SELECT * FROM sqlite_master").fetchall():
                self.connection.executescript(_SCHEMA)
            _check_version(*run("PRAGMA user_version").fetchone())
            if {*re.findall("CREATE[^;]*", _SCHEMA)} - {sql for (sql,) in run("SELECT sql FROM sqlite_master")}:
                raise Damaged("its tables are not those of its format")
            if is_thorough or path.stat().st_size <= CHECKED_WHOLE:
                self._check_whole()
            run("PRAGMA journal_mode = WAL")
            run(f"PRAGMA journal_size_limit = {16 * 1024 * 1024}")

    def _check_whole(self) -> None:
        """But for the tables that are read whole anyway."""
        run = self.connection.execute
        if (fault := run("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise Damaged(fault.splitlines()[-1])
        for row in run("SELECT sum, data FROM items UNION ALL SELECT sum, data FROM backlog"):
            checked(*row)
        for row in run("SELECT * FROM keys"):
            verified(row)
        if run(_MISPLACED).fetchone():
            raise Damaged("its queues and its messages do not agree")

    def write(self, statement: str, rows: Iterable[Any]) -> None:
        """Within the transaction of the group that is being saved."""
        if rows:
            if not self.connection.in_transaction:
                self.connection.execute("BEGIN")
            self.connection.executemany(statement, rows)

    def read(self, statement: str, *values: Any) -> list[Any]:
        with reading():
            return self.connection.execute(statement, values).fetchall()

    @contextmanager
    def frozen(self) -> Iterator[Iterator[bytes]]:
        """All its bytes as they are now, between two groups. Later commits stay in the log until the block ends."""

        def chunks() -> Iterator[bytes]:
            self._raw.seek(0)
            while not self._raw.closed and (chunk := self._raw.read(_CHUNK)):
                yield chunk
            require(not self._raw.closed, "the gateway has closed")

        require(not self._is_frozen, "another backup is under way")
        self.connection.commit()
        [(usual,)], [(is_busy, *_)] = self.read("PRAGMA wal_autocheckpoint"), self.read("PRAGMA wal_checkpoint(FULL)")
        require(not is_busy, IN_USE)
        self.read("PRAGMA wal_autocheckpoint = 0")
        self._is_frozen, self.keeps_log = True, False
        try:
            yield chunks()
        finally:
            self._is_frozen = False
            if not self._raw.closed:
                self.read(f"PRAGMA wal_autocheckpoint = {usual}")

    def close(self) -> None:
        if self.keeps_log and not self._raw.closed:
            self.connection.interrupt()  # It stops the checkpoint that closing starts.
        self.connection.close()
        self._raw.close()
        _open_here.discard(self._identity)


@contextmanager
def locked(path: Path, *, to_write: bool) -> Iterator[BinaryIO]:
    """Keeps gateways out of a file, which may be damaged, or refuses if one has it."""
    reason = f"a gateway has {path.name} open. Stop it first"
    require(_identity(path) not in _open_here, reason)
    require(path.is_file(), f"{path.name} is not a file")
    with path.open("r+b" if to_write else "rb") as file:
        try:
            fcntl.lockf(file, (fcntl.LOCK_EX if to_write else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            refuse(reason)
        _open_here.add(identity := _identity(path))
        try:
            yield file
        finally:
            _open_here.discard(identity)


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # The latter, if SQLite's own report quotes the damage.
        _explain(error)


def _explain(error: Exception) -> NoReturn:
    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
        raise Damaged(error) from None
    raise Refused(IN_USE if name.startswith("SQLITE_BUSY") else str(error)) from None


def _claim(path: Path) -> tuple[int, int]:
    """Only its owner may read a new file, since extensions keep secret keys in it."""
    if path.exists() and _identity(path) in _open_here:
        refuse(IN_USE)
    if path.exists() and not path.is_file():
        refuse("it is not a file")
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "rb") as file:
        header = file.read(100)
    if not header:
        path.chmod(0o600)
    elif not header.startswith(b"SQLite format 3\0") or int.from_bytes(header[68:72]) != APPLICATION:
        refuse(NOT_A_GATEWAYS)
    else:
        _check_version(int.from_bytes(header[60:64]))
    return _identity(path)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _check_version(version: int) -> None:
    if version > VERSION:
        refuse(f"it has format {version}, and this release of geeg reads up to format {VERSION}. Upgrade geeg")
