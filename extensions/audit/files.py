"""A history as a JSON Lines file: writing one, and reading one back with its chain checked."""

import asyncio
import json
import os
from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from geeg.extensions.audit.entries import MAX_PAGE, ORIGIN, Entry, Head, text_of
from geeg.spec.user_files import open_text

MAX_LINE = 64 * 1024 * 1024

_FIELDS = [field.name for field in fields(Entry)]
_TYPES = {"number": int, "time": int, "headers": dict, "reason": str | None}


class Broken(ValueError):
    """A file is not the history that it should be. `line` is the first at which that shows, counted from 1."""

    def __init__(self, path: str, line: int, reason: str) -> None:
        super().__init__(path, line, reason)
        self.path, self.line, self.reason = path, line, reason

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.reason}"


async def export(audit: Any, path: str | os.PathLike[str]) -> Head:
    """Write the history as it is now, given a handle on an `Audit`, and return its head.

    A file that is already there is replaced only once the whole of the new one is on disk.
    """
    head: Head = await audit.head()
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot export to {os.fspath(path)!r}: it is not a regular file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot export to {os.fspath(path)!r}: its folder does not exist")
    draft = NamedTemporaryFile(dir=target.parent, prefix=".audit-", delete=False)  # noqa: SIM115
    try:
        with draft:
            for start in range(0, head.count, MAX_PAGE):
                page = await audit.page(start=start, limit=min(MAX_PAGE, head.count - start))
                await asyncio.to_thread(_write, draft, page)
            draft.flush()
            await asyncio.to_thread(os.fsync, draft.fileno())
        os.replace(draft.name, target)
    finally:
        Path(draft.name).unlink(missing_ok=True)
    return head


def verify(path: str | os.PathLike[str], head: Head | None, *, max_line: int = MAX_LINE) -> Head:
    """Check a whole file, and return its head. Raises `Broken`.

    With None for `head`, a file that was cut short at a line's end, or hashed anew after an edit, passes.
    """
    found = Head(0, ORIGIN)
    for entry in read(path, head, max_line=max_line):
        found = Head(entry.number + 1, entry.hash)
    return found


def read(path: str | os.PathLike[str], head: Head | None, *, max_line: int = MAX_LINE) -> Iterator[Entry]:
    """Each entry of a file, as the queries give it. It raises as `verify` does, so trust none before the end."""
    broken, count, previous = partial(Broken, os.fspath(path)), 0, ORIGIN
    with open_text(path) as file:
        for count, line in enumerate(iter(partial(file.readline, max_line + 1), ""), 1):
            if head and count > head.count:
                raise broken(count, f"it is past the head, which has {head.count:,} entries")
            if len(line) > max_line:
                raise broken(count, f"it has more bytes than max_line, which is {max_line:,}")
            try:
                entry = _checked(line.removesuffix("\n"), count - 1, previous)
            except ValueError as error:
                raise broken(count, str(error)) from None
            previous = entry.hash
            yield entry
    if head and count < head.count:
        raise broken(count + 1, f"it is missing: the head has {head.count:,} entries")
    if head and head != Head(count, previous):
        raise broken(max(count, 1), "its hash is not the head's, so it or an earlier line was replaced")


def _write(file: IO[bytes], page: Iterable[Entry]) -> None:
    for entry in page:
        file.write(_text(entry) + _ending(entry))


def _text(entry: Entry) -> bytes:
    return text_of(*(getattr(entry, name) for name in _FIELDS[:-1]))


def _ending(entry: Entry) -> bytes:
    return f',"hash":{json.dumps(entry.hash)}}}\n'.encode()


def _checked(line: str, number: int, previous: str) -> Entry:
    if not line.isascii():
        raise ValueError("it is not ASCII text, as an export is")
    entry = _parsed(line)
    text = _text(entry)
    if f"{line}\n".encode() != text + _ending(entry):
        raise ValueError("it is not written as an export writes it")
    if sha256(text).hexdigest() != entry.hash:
        raise ValueError("its content does not match its hash")
    if entry.number != number:
        raise ValueError(f"it is entry {entry.number:,}, where entry {number:,} belongs")
    if entry.previous != previous:
        raise ValueError("it does not follow from the line before, so one of the two was replaced")
    return entry


def _parsed(line: str) -> Entry:
    try:
        values = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON, or is cut short") from None
    if not isinstance(values, dict) or values.keys() != set(_FIELDS):
        raise ValueError(f"it is not an object with just these fields: {', '.join(_FIELDS)}")
    for name, value in values.items():
        if not isinstance(value, _TYPES.get(name, str)):
            raise ValueError(f"its {name} has the wrong type")
    if not all(isinstance(text, str) for text in values["headers"].values()):
        raise ValueError("one of its headers is not text")
    try:
        values["body"] = b64decode(values["body"], validate=True)
    except ValueError:
        raise ValueError("its body is not Base64") from None
    return Entry(**values)
