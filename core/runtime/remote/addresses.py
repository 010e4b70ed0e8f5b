"""Takes extensions' notes straight to other organisations. The administrator says whose each name is.

It says so once, and again if the name passes to another organisation. Until then a name stays its last holder's, so
what a channel sends as it closes still arrives.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from geeg.core.runtime.amqp.address import fault_in_name
from geeg.core.runtime.extend.memos import returning
from geeg.core.runtime.remote.batches import Locate, Located, Moved, Noting, PublicKey
from geeg.core.runtime.remote.seals import Seals
from geeg.core.runtime.signals import Memo, Name
from geeg.core.runtime.store.queues import Skipped
from geeg.spec.gateway import Member
from geeg.spec.language import Machine
from geeg.spec.language.annotations import type_of

if TYPE_CHECKING:
    from geeg.core.runtime.remote.border import Border

Route: TypeAlias = tuple[str, Name, Name]
"""The organisation that some notes come from, their source and their address."""

_MEMO = type_of(Memo)


@dataclass(frozen=True)
class Parked:
    queue: int
    asked: int
    """How many of its notes were there when the administrator was asked. The answer may be too old for the others."""


class Atlas(Machine):
    homes: dict[Name, str]
    parked: dict[Route, Parked]
    holders: dict[Name, str]
    """At the administrator: what it has said."""
    told: dict[Name, set[str]]
    """There too: to whom."""


class Addresses:
    def __init__(self, border: "Border") -> None:
        self._border, self._store, self._own = border, border.store, border.organisation
        self._atlas = border.store.machine(("atlas",), Atlas)
        self._seals = Seals(border)
        self._parked = {route: self._store.queue(each.queue, _MEMO) for route, each in self._atlas.parked.items()}

    def send(self, memo: Memo) -> None:
        self._route(self._own, memo)

    def take(self, home: str, signal: Noting) -> str | None:
        """Gives a fault, if it has one."""
        border = self._border
        match signal:
            case Memo():
                if (memo := self._seals.opened(home, signal)) is None:
                    return "a note does not open with that organisation's key"
                self._route(home, memo)
            case PublicKey():
                return self._seals.take(home, signal)
            case Locate(origin, source, to) if border.administrator == self._own:
                self._tell(home, Located(origin, source, to, self._holder(source, home), self._holder(to, home)))
            case Located() if home == border.administrator:
                self._located(signal)
            case Moved(name) if home == border.administrator:
                self._atlas.homes.pop(name, None)
            case _:
                return "only the administrator's organisation says whose a name is"
        return None

    def _route(self, origin: str, memo: Memo) -> None:
        route, homes = (origin, memo.source, memo.to), self._atlas.homes
        if route in self._parked:
            self._parked[route].append(memo)
        elif homes.get(memo.source) == origin and (origin != self._own or memo.to in homes):
            self._pass(origin, memo, homes.get(memo.to))
        else:
            self._parked[route] = self._store.queue(number := next(self._store.numbers), _MEMO)
            self._parked[route].append(memo)
            self._ask(route, number)

    def _ask(self, route: Route, number: int) -> None:
        self._atlas.parked[route] = Parked(number, len(self._parked[route]))
        self._tell(self._border.administrator, Locate(*route))

    def _located(self, answer: Located) -> None:
        if (route := (answer.origin, answer.source, answer.to)) not in self._parked:
            return
        for name, home in ((answer.source, answer.source_home), (answer.to, answer.to_home)):
            if home and not fault_in_name(home):
                self._atlas.homes[name] = home
        queue, parked, is_true = self._parked[route], self._atlas.parked[route], answer.source_home == answer.origin
        for _ in range(len(queue) if is_true and answer.to_home else parked.asked):
            with suppress(Skipped):
                memo = queue.popleft()
                if is_true:
                    self._pass(answer.origin, memo, answer.to_home)
                elif answer.origin != self._own:
                    self._border.set_aside(answer.origin, "a note's source is not that organisation's", memo)
        if queue:
            return self._ask(route, parked.queue)
        del self._parked[route], self._atlas.parked[route]

    def _pass(self, origin: str, memo: Memo, home: str | None) -> None:
        memos = self._border.host.memos
        if origin == self._own and home not in (None, self._own):
            self._seals.send(str(home), memo)
        elif returned := (returning(memo) if origin == self._own and home is None else memos.hand_over(memo)):
            if origin == self._own:
                memos.hand_over(returned)
            else:
                self._seals.send(origin, returned)

    def _tell(self, home: str, signal: Locate | Located | Moved) -> None:
        if home == self._own:
            self.take(home, signal)
        else:
            self._border.outbox.add(home, None, None, signal)

    # At the administrator

    def _holder(self, name: Name, asker: str) -> str | None:
        holder = name if isinstance(name, Member) else self._border.host.administrator.owner.get(name)
        if home := self._border.directory.homes.get(holder) or self._atlas.holders.get(name):  # type: ignore[arg-type]
            self.granted(name, home)
            self._atlas.holders[name] = home
            self._atlas.told.setdefault(name, set()).add(asker)
        return home

    def granted(self, name: Name, home: str) -> None:
        if self._atlas.holders.get(name, home) != home:
            del self._atlas.holders[name]
            for other in sorted(self._atlas.told.pop(name)):
                self._tell(other, Moved(name))
