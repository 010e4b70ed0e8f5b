"""What a token carries: whether its path is alive, the variables that travel with it, and any fault."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final, TypeAlias

from geeg.extensions.workflows.expressions import MESSAGE, Code
from geeg.extensions.workflows.plan import FAULT, MAX_DATA, NOTHING, Fault, Token, pack, unpack

LIVE: Final = ""
DEAD: Final = "dead"
"""On a path that was not taken."""
CUT: Final = "cut"
"""On a path that a fault elsewhere has terminated."""
EXIT: Final = "exit"
SKIPPED: Final = "skipped"
"""From a false join to its activity's outgoing links. It comes alive again there."""
TRUE: Final = "true"
FALSE: Final = "false"

MAX_VALUES: Final = 1_500_000
"""Bytes, in one message or in the variables of one token. A token can hold both, within the enactment's limit."""

LOST: Final = b"\xc1"
"""Stands for a value that a token had no room for. MessagePack never uses this byte."""

_RANK: Final = {DEAD: 1, CUT: 2, FAULT: 3, EXIT: 4}

Entries: TypeAlias = dict[str, Sequence[Any]]
"""Each slot's version, and its packed value or None. Writes to a slot are ordered, so the higher version is newer."""


class Typed(Fault):
    """A fault whose data a catch can select by type."""

    def __init__(self, name: str, value: Any, forms: list[Any]) -> None:
        super().__init__(name, value)
        self.forms = forms


def packed(value: Any) -> bytes:
    try:
        data = pack(value)
        unpack(data)
    except Exception as error:
        raise Fault("invalidExpressionValue", f"a token cannot carry the value: {error}") from None
    check_size(len(data))
    return data


def unpacked(data: bytes) -> Any:
    if data == LOST:
        raise Fault("tooLarge", f"a value that it needs did not fit in a token, whose limit is {MAX_DATA:,} bytes")
    return unpack(data)


def check_size(size: int) -> None:
    if size > MAX_VALUES:
        raise Fault("tooLarge", f"a token would carry {size:,} bytes of values, and the limit is {MAX_VALUES:,}")


class State:
    __slots__ = ("clock", "entries", "event", "fault", "homes", "instance", "now", "status")

    def __init__(self, token: Token, now: int = 0) -> None:
        self.instance, self.status, self.now = token.instance, token.tag, now
        self.clock: int
        """Orders completed scopes, for compensation: it follows the time, but never runs against a chain of causes."""
        self.entries: Entries
        self.fault: Any
        """Its name, its value, and its typed forms."""
        self.event: Any
        """For the next step alone: the message, answer or alarm that has come."""
        self.clock, self.entries, self.fault, self.event = unpack(token.data) or (0, {}, None, None)
        self.homes: dict[str, Entries] = {}
        """For slots that parallel branches share, the entries of the token that they are kept in."""

    def merge(self, token: Token) -> None:
        self.worsen(token.tag)
        if token.data != NOTHING:
            clock, entries, fault, _ = unpack(token.data)
            self.clock, self.fault = max(self.clock, clock), self.fault or fault
            for slot, entry in entries.items():
                if slot not in self.entries or self.entries[slot][0] < entry[0]:
                    self.entries[slot] = entry

    def worsen(self, status: str) -> None:
        if _RANK.get(status, 0) > _RANK.get(self.status, 0):
            self.status = status

    def fail(self, fault: Fault) -> None:
        try:
            value = unpack(packed(fault.value))
        except Fault:
            value = repr(fault.value)
        self.status, self.fault = FAULT, [fault.name, value, fault.forms if isinstance(fault, Typed) else []]
        if (size := len(pack(self.fault))) > 2 * MAX_VALUES:
            self.fault = ["tooLarge", f"a fault would carry {size:,} bytes", []]

    def token(self, tag: str | None = None, only: Collection[str] | None = None, event: Any = None) -> Token:
        tag = self.status if tag is None else tag
        entries = self.entries if only is None else {slot: each for slot, each in self.entries.items() if slot in only}
        fault = self.fault if tag == FAULT else None
        data = pack((self.clock, entries, fault, event))
        if len(data) > MAX_DATA:
            data = pack((self.clock, _lightened(entries, len(data) - MAX_DATA), fault, event))
        return Token(self.instance, tag, data)

    def dead_token(self) -> Token:
        """For a path that this one does not take."""
        return self.token(CUT if self.status in (CUT, FAULT, EXIT) else DEAD)

    def blank(self, tag: str = LIVE) -> Token:
        return Token(self.instance, tag)

    def raw(self, slot: str) -> bytes | None:
        entry = self.homes.get(slot, self.entries).get(slot)
        return entry[1] if entry else None

    def set_raw(self, slot: str, data: bytes | None) -> None:
        entries = self.homes.get(slot, self.entries)
        version, old = entries.get(slot, (0, None))
        if data is not None or old is not None:
            entries[slot] = version + 1, data

    def get(self, slot: str) -> Any:
        return unpacked(self.raw(slot) or NOTHING)

    def set(self, slot: str, value: Any) -> None:
        self.set_raw(slot, pack(value))

    def assign(self, slot: str, value: Any) -> None:
        data, entries = packed(value), self.homes.get(slot, self.entries)
        check_size(len(data) + sum(len(each[1] or b"") for other, each in entries.items() if other != slot))
        self.set_raw(slot, data)

    def clear(self, *slots: str) -> None:
        for slot in slots:
            self.set_raw(slot, None)

    @contextmanager
    def all_or_none(self, slots: Collection[str]) -> Iterator[None]:
        before = {slot: self.raw(slot) for slot in slots}
        try:
            yield
        except Fault:
            for slot, data in before.items():
                self.set_raw(slot, data)
            raise

    def value(self, code: Code, **given: Any) -> Any:
        """`given` has values for the names that have no slot: the message, or a join's links."""
        return code.evaluate(_Variables(self, code.slots, given))

    def about(self, code: Code, message: Any) -> Any:
        return self.value(code, **{MESSAGE: message})

    def holds(self, code: Code, /, **given: Any) -> bool:
        value = code.evaluate(_Variables(self, code.slots, given))
        try:
            return bool(value)
        except Exception as error:
            raise Fault("invalidExpressionValue", f"a condition is neither true nor false: {error}") from None


def _lightened(entries: Entries, excess: int) -> Entries:
    """A join cannot fault for what its branches bring. It loses the largest values, and a step that needs one does."""
    entries = dict(entries)
    for slot, (version, data) in sorted(entries.items(), key=lambda each: -len(each[1][1] or b"")):
        if excess > 0 and data:
            entries[slot], excess = (version, LOST), excess - len(data) + len(LOST)
    return entries


class _Variables:
    __slots__ = ("_given", "_slots", "_state", "now")

    def __init__(self, state: State, slots: dict[str, str], given: dict[str, Any]) -> None:
        self._state, self._slots, self._given, self.now = state, slots, given, state.now

    def __getitem__(self, name: str) -> Any:
        if not (slot := self._slots[name]):
            return self._given[name]
        if (data := self._state.raw(slot)) is None:
            raise Fault("uninitializedVariable", f"{name} has no value")
        return unpacked(data)

    def get(self, name: str) -> Any:
        return self._state.get(slot) if (slot := self._slots[name]) else self._given[name]
