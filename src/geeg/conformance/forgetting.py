"""A `Channels` that can run for ever. Its actions are the spec's own, and only its containers differ.

The spec ranges over every member and channel, and keeps a history for its guarantees. Here a queue exists only once it
is used, and history is dropped as soon as no action will read it.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from geeg.spec.gateway import Channel, Channels, Member
from geeg.spec.language.model import ISSUED
from geeg.spec.language.primitives import lend
from geeg.spec.language.sorts import universe

Pair = tuple[Member, Channel]

_NOWHERE: deque[Any] = deque(maxlen=0)
_SWEPT_FROM = 1024


class _Made(dict[Any, Any]):
    def __init__(self, make: Callable[[Any], Any]) -> None:
        self._make = make

    def __missing__(self, key: Any) -> Any:
        made = self[key] = self._make(key)
        return made


class Issued:
    """The ids so far. Of those that end in a hyphen and a number, it keeps only the greatest with each prefix."""

    def __init__(self) -> None:
        self._greatest: dict[str, int] = {}
        self._others: set[str] = set()

    def __contains__(self, id: str) -> bool:
        prefix, hyphen, number = id.rpartition("-")
        if hyphen and number.isdecimal() and len(number) < 40:
            return int(number) <= self._greatest.get(prefix, -1)
        return id in self._others

    def add(self, id: str) -> None:
        """One that is not in it."""
        prefix, hyphen, number = id.rpartition("-")
        if hyphen and number.isdecimal() and len(number) < 40:
            self._greatest[prefix] = int(number)
        else:
            self._others.add(id)


class Forgetful:
    """`members` and `channels` give the values of the sorts by name. An id is just its text."""

    def __init__(self) -> None:
        self.spec: Any = Channels()
        self.members, self.channels, self.issued = _Made(Member), _Made(Channel), Issued()
        self._channels_of: dict[Member, set[Channel]] = defaultdict(set)
        self._members_of: dict[Channel, set[Member]] = defaultdict(set)
        self._until_sweep = _SWEPT_FROM
        lend(self.spec, ISSUED, self.issued)
        self.spec.gate_in, self.spec.gate_out = _Made(self._gate), _Made(self._gate)
        self.spec.subscribers, self.spec.received = defaultdict(set), _Made(lambda _: _NOWHERE)

    def _gate(self, pair: Pair) -> deque[Any]:
        self.note(*pair)
        return deque()

    def note(self, member: Member, channel: Channel) -> None:
        """The state has something about these two."""
        self._channels_of[member].add(channel)
        self._members_of[channel].add(member)

    def about_member(self, member: Member) -> AbstractContextManager[None]:
        """Within the block, `Channel` leaves out only those of which the state says nothing with this member."""
        return universe({Channel: self._channels_of[member] or 1})

    def about_channel(self, channel: Channel) -> AbstractContextManager[None]:
        return universe({Member: self._members_of[channel] or 1})

    def tidy(self) -> None:
        """After a step that may have ended a name's use. Now and then, it drops whatever is empty."""
        self._until_sweep -= 1
        if self._until_sweep > 0:
            return
        spec = self.spec
        for table in (spec.gate_in, spec.gate_out, spec.subscribers):
            for key in [key for key, value in table.items() if not value]:
                del table[key]
        for table in (spec.received, self.members, self.channels, self._channels_of, self._members_of):
            table.clear()
        subscriptions = [(member, channel) for channel, members in spec.subscribers.items() for member in members]
        for pair in (pairs := [*spec.gate_in, *spec.gate_out, *subscriptions, *spec.evicted]):
            self.note(*pair)
        self._until_sweep = _SWEPT_FROM + len(pairs)
