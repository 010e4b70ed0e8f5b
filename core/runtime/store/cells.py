"""Machines as rows, so that a step costs what it wrote.

Each machine and each mutable container is a *holder*, with a number. It has a row for each field, key, item or index,
whose value is either encoded or the number of another holder. Holder 0 has the names of the machines.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from zlib import crc32

from geeg.core.runtime.codec import Misfit, decode, encode
from geeg.core.runtime.store.file import Damaged, File
from geeg.core.runtime.store.holders import Holder, Shape, built, moved, shape_of
from geeg.spec.language import Journal
from geeg.spec.language import types as t
from geeg.spec.language.containers import End, Entry
from geeg.spec.language.state import ABSENT, State, model_of

Name = tuple[str | int, ...]
Row = tuple[int, bytes, bytes | int, int]


class Rows(list[tuple[Any, Any]]):
    """A holder's keys and values as MessagePack holds them. A value that is a holder is its `Rows`."""


class Cells:
    def __init__(self, file: File, numbers: Iterator[int]) -> None:
        self._file, self._numbers = file, numbers
        self._holders: dict[int, Holder] = {}
        """By the identity of their values."""
        self._machines: dict[Name, Holder] = {}
        self._changes: dict[int, dict[bytes, tuple[bytes | int | None, bool]]] = defaultdict(dict)
        """For each holder and key: its value, or None for none, and whether the key goes last in the holder's order."""
        self._dropped: list[tuple[int]] = []
        self._unread: dict[int, list[tuple[bytes, bytes | int]]] = defaultdict(list)
        self._read: dict[int, Holder] = {}
        for holder, key, value, checksum in file.read("SELECT holder, key, value, sum FROM cells ORDER BY rowid"):
            if type(key) is not bytes or checksum != _sum(holder, key, value):
                raise Damaged("a row of its state fails its checksum")
            self._unread[holder].append((key, value))
        self._stored: dict[Name, Any] = {tuple(decode(key)): number for key, number in self._unread.pop(0, ())}

    # Whole machines

    def names(self) -> list[Name]:
        """Those that are in the file and have not been loaded."""
        return list(self._stored)

    def load(self, name: Name, cls: type[State], journal: Journal) -> Any:
        """None if the file has no such machine. Raises `Misfit` if it is not of this class."""
        if name not in self._stored:
            return None
        holder = self._machines[name] = self._load(self._stored.pop(name), shape_of(model_of(cls).type), journal)
        self._read.clear()
        return holder.value

    def _load(self, number: int, shape: Shape, journal: Journal) -> Holder:
        if number not in self._read:
            values, children, spellings = {}, {}, {}
            for data, value in self._unread.pop(number, ()):
                if (slot := shape.slot(key := shape.key.loads(data))) is None:
                    raise Misfit(f"the field {key} is gone")
                if shape.has_variant_keys:
                    spellings[key] = data
                if isinstance(value, bytes):
                    values[key] = slot.codec.loads(value)
                elif slot.shape:
                    children[key] = self._load(value, slot.shape, journal)
                    values[key] = children[key].value
                else:
                    raise Misfit("a container stands where none belongs")
            holder = self._read[number] = Holder(number, journal.watched(built(shape, values)), shape)
            holder.children, self._holders[id(holder.value)] = children, holder
            holder.spellings = spellings if shape.has_variant_keys else None
            holder.start = min(values, default=0) if isinstance(shape.kind, t.Seq) else 0
            for name in shape.fields.keys() - values.keys():
                self._write(holder, name, is_last=True)
        self._read[number].uses += 1
        return self._read[number]

    def take(self, name: Name) -> Rows:
        """Drop a machine that has not been loaded, and give what it had."""

        @cache
        def rows(number: int) -> Rows:
            self._dropped.append((number,))
            pairs = self._unread.pop(number, ())
            return Rows((decode(k), decode(v) if isinstance(v, bytes) else rows(v)) for k, v in pairs)

        if name not in self._stored:
            raise Damaged("the state of an extension is missing")
        self._changes[0][encode(name)] = None, False
        return rows(self._stored.pop(name))

    def keep(self, name: Name, machine: State) -> None:
        """From now on, `note` must be shown each write to it."""
        self._machines[name] = holder = self._hold(machine, shape_of(machine._model.type))
        self._changes[0][encode(name)] = holder.number, True

    def drop(self, name: Name) -> None:
        self._release(self._machines.pop(name))
        self._changes[0][encode(name)] = None, False

    # Writes

    def check(self, entries: list[Entry]) -> None:
        """Raises `Misfit` unless these writes could be stored."""
        for target, key, old in entries:
            if (holder := self._holders.get(id(target))) is None or key in (End.POPPED, End.POPPED_LEFT):
                continue
            if not isinstance(holder.shape.kind, t.Seq):
                holder.check(key)
            elif key in (End.PUSHED, End.PUSHED_LEFT):
                holder.shape.check([old])
            else:  # An assignment's index is where the item is now, unless the length has changed since.
                is_in_place = type(key) is int and not any(isinstance(each[1], End) for each in entries)
                holder.shape.check([target[key]] if is_in_place else target)

    def note(self, entries: Iterable[Entry]) -> None:
        """Take in what a journal has just committed."""
        written: dict[tuple[Holder, Any], bool] = {}
        ends: dict[Holder, list[Any]] = {}
        for target, key, old in entries:
            if (holder := self._holders.get(id(target))) is None:
                continue
            if isinstance(target, list | deque):
                ends.setdefault(holder, []).append(key)
            elif old is ABSENT:
                written.pop((holder, key), None)
                written[holder, key] = True
            else:
                written.setdefault((holder, key), False)
        for holder, keys in ends.items():
            written.update(((holder, index), False) for index in moved(holder, keys))
        replaced = [self._write(holder, key, is_last) for (holder, key), is_last in written.items()]
        for holder in filter(None, replaced):
            self._release(holder)

    def _write(self, holder: Holder, key: Any, is_last: bool) -> Holder | None:
        """Gives the holder that was there."""
        if (slot := holder.shape.slot(key)) is None:
            return None
        value, old = holder.get(key), holder.children.pop(key, None)
        stored: bytes | int | None
        if slot.shape and type(value) in slot.shape.classes:
            holder.children[key] = self._hold(value, slot.shape)
            stored = holder.children[key].number
        else:
            stored = None if value is ABSENT else slot.codec.dumps(value)
        changes, data = self._changes[holder.number], holder.spelling(key, is_present=stored is not None)
        if is_last:
            changes.pop(data, None)
        changes[data] = stored, is_last or changes.get(data, (None, False))[1]
        return old

    def _hold(self, value: Any, shape: Shape) -> Holder:
        if type(value) is frozenset:  # It has no identity of its own.
            value = set(value)
        if (holder := self._holders.get(id(value))) is None:
            holder = self._holders[id(value)] = Holder(next(self._numbers), value, shape)
            for key in shape.keys(value):
                self._write(holder, key, is_last=True)
        holder.uses += 1
        return holder

    def _release(self, holder: Holder) -> None:
        holder.uses -= 1
        if not holder.uses:
            del self._holders[id(holder.value)]
            self._changes.pop(holder.number, None)
            self._dropped.append((holder.number,))
            for child in holder.children.values():
                self._release(child)

    def save(self) -> bool:
        """Whether there was anything to write."""
        if not self._changes and not self._dropped:
            return False
        gone: list[tuple[int, bytes]] = []
        rows: dict[bool, list[Row]] = {False: [], True: []}
        for holder, changes in self._changes.items():
            for key, (value, is_last) in changes.items():
                if value is None:
                    gone.append((holder, key))
                else:
                    rows[is_last].append((holder, key, value, _sum(holder, key, value)))
        write = self._file.write
        write("DELETE FROM cells WHERE holder = ?", self._dropped)
        write("DELETE FROM cells WHERE holder = ? AND key = ?", gone)
        update = "ON CONFLICT (holder, key) DO UPDATE SET value = excluded.value, sum = excluded.sum"
        write(f"INSERT INTO cells VALUES (?, ?, ?, ?) {update}", rows[False])
        write("REPLACE INTO cells VALUES (?, ?, ?, ?)", rows[True])
        self._changes.clear()
        self._dropped.clear()
        return True


def _sum(holder: int, key: bytes, value: bytes | int) -> int:
    return crc32(value if type(value) is bytes else repr(value).encode(), crc32(key, hash(holder) & 0xFFFFFFFF))
