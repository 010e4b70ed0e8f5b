"""Copies of a gateway's file: taking one while it runs, and putting one back."""

import asyncio
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from geeg.core.runtime.store.cells import Cells
from geeg.core.runtime.store.file import NOT_A_GATEWAYS, Damaged, File, locked, summed, verified
from geeg.spec.language import Journal, Machine, Refused, refuse, require

Place = str | os.PathLike[str]

RESTORATION = ("restoration",)


class Restoration(Machine):
    unconfirmed: set[str]
    """In a copy, the organisations that have yet to say that it is in step with them."""


async def back_up(file: File, target: Place) -> None:
    """A copy of what has been committed by now. Other steps go on meanwhile."""
    path = Path(target).absolute()
    with _failing(f"back up to {os.fspath(target)!r}"):
        require(not _parts(path), "it exists")
        with _staged(path) as (copy, out):
            with file.frozen() as chunks:
                for chunk in chunks:
                    await asyncio.to_thread(out.write, chunk)
            out.close()
            await asyncio.to_thread(_check_and_mark, copy)
            _place(copy, path)


def backup(file: Place, target: Place) -> None:
    """Copy the file of a gateway that is stopped. It needs none of the extensions, and migrates nothing."""
    with _failing(f"back up {os.fspath(file)!r}"):
        require(Path(file).stat().st_size, NOT_A_GATEWAYS)
        opened = File(Path(file))
    with closing(opened), _failing(f"back up to {os.fspath(target)!r}"):
        require(not _parts(path := Path(target).absolute()), "it exists")
        with _staged(path) as (copy, out):
            with opened.frozen() as chunks, out:
                out.writelines(chunks)
            _check_and_mark(copy)
            _place(copy, path)


def restore(backup: Place, file: Place, *, replace: bool = False) -> Path | None:
    """Make a gateway's file from a backup. With `replace`, one that is there is moved aside, to the path returned."""
    source, path = Path(backup).resolve(), Path(file).resolve()
    with _failing(f"restore {os.fspath(backup)!r} to {os.fspath(file)!r}"), ExitStack() as stack:
        require(source != path, "they are the same file")
        if path.exists():
            stack.enter_context(locked(path, to_write=True))
        require(replace or not _parts(path), "that file exists. Ask to replace it, and it will be kept beside")
        original = stack.enter_context(locked(source, to_write=False))
        require(
            len(_parts(source)) == 1, f"part of it is in {source.name}-wal. Back that file up, and restore the copy"
        )
        copy, out = stack.enter_context(_staged(path))
        with out:
            shutil.copyfileobj(original, out)
        _check_and_mark(copy)
        names = (path.with_name(f"{path.name}.replaced-{n}") for n in count(1))
        aside = next(name for name in names if not _parts(name))
        for part in (parts := _parts(path)):
            part.rename(aside.with_name(aside.name + part.name.removeprefix(path.name)))
        _place(copy, path)
    return aside if parts else None


def _parts(path: Path) -> list[Path]:
    """SQLite would apply a log that it finds to whatever file has that name."""
    return [part for end in ("", "-wal", "-journal") if os.path.lexists(part := path.with_name(path.name + end))]


@contextmanager
def _failing(verb: str) -> Iterator[None]:
    try:
        yield
    except (Refused, OSError, sqlite3.Error) as error:
        refuse(f"cannot {verb}: {getattr(error, 'strerror', None) or error}")


@contextmanager
def _staged(path: Path) -> Iterator[tuple[Path, BinaryIO]]:
    with TemporaryDirectory(prefix=".geeg-", dir=path.parent, ignore_cleanup_errors=True) as folder:
        (copy := Path(folder, "copy")).touch(0o600)
        with copy.open("wb") as out:
            yield copy, out


def _check_and_mark(copy: Path) -> None:
    """However it is later put in place, it will ask its peers first, and give out none of its original's ids."""
    require(copy.stat().st_size, NOT_A_GATEWAYS)
    with closing(File(copy, is_thorough=True)) as file:
        if len(heads := file.read("SELECT * FROM head")) != 1:
            raise Damaged("its head is missing")
        number, latest, organisation, administrator = verified(heads[0])
        numbers = count(max(number + 1, time.time_ns() // 1000))  # No gateway uses a number each microsecond.
        cells, peers = Cells(file, numbers), {verified(row)[0] for row in file.read("SELECT * FROM links")}
        if organisation is not None:
            if cells.load(RESTORATION, Restoration, Journal()) is not None:
                cells.drop(RESTORATION)
            (restoration := Restoration()).unconfirmed.update(peers)
            cells.keep(RESTORATION, restoration)
            cells.save()
            head = summed(next(numbers), latest, organisation, administrator)
            file.write("UPDATE head SET number = ?, time = ?, organisation = ?, administrator = ?, sum = ?", [head])
            file.connection.commit()
    _sync(copy)


def _place(copy: Path, path: Path) -> None:
    path.touch(0o600, exist_ok=False)
    copy.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
