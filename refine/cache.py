"""A folder of plain data by key. An entry that is damaged, misplaced or unreadable is simply not there."""

import marshal
import os
import re
from contextlib import suppress
from hashlib import blake2b
from time import time
from typing import Any

_DIGEST = 32

_NAME = r"[0-9a-f]{64}(\.[0-9a-f]{16})?"
"""That of an entry, or of its draft. The folder may hold other files."""

_DAY = 24 * 60 * 60
_KEPT = 30 * _DAY
"""Seconds for which an entry that nothing uses is kept."""


def digest(*parts: Any) -> bytes:
    """Of plain values, lists and tuples. Later versions of `marshal` also say which are one object."""
    return blake2b(marshal.dumps(parts, 2), digest_size=_DIGEST).digest()


def cache_home() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "geeg")


class Cache:
    """An entry is one file: a checksum of its key and its data, and then the data. It is replaced in one step."""

    def __init__(self) -> None:
        self._folder = os.environ.get("GEEG_PROOF_CACHE") or os.path.join(cache_home(), "proofs")

    def get(self, key: bytes) -> Any:
        """The data, or None."""
        try:
            with open(self._path(key), "rb") as file:
                checksum, data = file.read(_DIGEST), file.read()
        except OSError:
            return None
        if checksum != _checksum(key, data):
            return None
        with suppress(OSError):
            os.utime(self._path(key))
        return marshal.loads(data)

    def put(self, key: bytes, value: Any) -> None:
        data, draft = marshal.dumps(value), f"{self._path(key)}.{os.urandom(8).hex()}"
        with suppress(OSError):
            os.makedirs(self._folder, 0o700, exist_ok=True)
            with open(draft, "wb") as file:
                file.write(_checksum(key, data) + data)
            os.replace(draft, self._path(key))
            self._sweep()

    def _path(self, key: bytes) -> str:
        return os.path.join(self._folder, key.hex())

    def _sweep(self) -> None:
        """Once a day, removes what has gone unused."""
        today, now = digest("swept", int(time() // _DAY)), time()
        if not os.path.exists(self._path(today)):
            open(self._path(today), "wb").close()
            for entry in list(os.scandir(self._folder)):
                with suppress(OSError):
                    if re.fullmatch(_NAME, entry.name) and entry.stat().st_mtime < now - _KEPT:
                        os.remove(entry)


def _checksum(key: bytes, data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST, key=key, salt=b"marshal %d" % marshal.version).digest()
