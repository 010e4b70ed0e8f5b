"""Takes each line's step on `Channels`, and checks that the spec moved the message that the line names."""

import linecache
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from traceback import walk_tb
from typing import Any, NoReturn

from geeg.conformance.forgetting import Forgetful
from geeg.core.runtime.extend.all_but import AllBut
from geeg.core.runtime.recording import lines
from geeg.spec.gateway import Amend, Bounce, Channels, Message, Outgoing, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language import Refused
from geeg.spec.language.state import model_of

_REJECTED = Reject("")
"""A log has no reasons, since they may quote a body."""


class Forbidden(Exception):
    """Its arguments are a message and a hint."""


def _passing(question: object) -> None:
    pass


class Replay:
    """`takers` has a function for each class of step. It raises `Forbidden`."""

    def __init__(self, starts: Iterable[lines.Start]) -> None:
        self._world = world = Forgetful()
        self._spec, self._members, self._channels = world.spec, world.members, world.channels
        self._do = {action.name: partial(action.function, world.spec) for action in model_of(Channels).actions}
        self._queued: dict[str, Any] = {}
        """The spec's `sent`, for the messages in gates-in. It has only the one that an action reads."""
        self.takers: dict[type, Callable[[Any], None]] = {
            lines.Register: self._register,
            lines.Unregister: self._unregister,
            lines.Create: self._on_a_channel,
            lines.Destroy: self._on_a_channel,
            lines.Subscribe: self._on_a_channel,
            lines.Unsubscribe: self._on_a_channel,
            lines.Evict: self._evict,
            lines.Release: self._release,
            lines.Send: self._send,
            lines.Distribute: self._settle,
            lines.Bounce: self._settle,
            lines.Receive: self._receive,
            lines.Transfer: self._transfer,
        }
        for start in starts:
            self._take_over(start)

    def _take_over(self, start: lines.Start) -> None:
        spec, members, channels, ids = self._spec, self._members, self._channels, self._world.issued
        spec.members.update(members[name] for name in start.members)
        spec.owner.update({channels[channel]: members[owner] for channel, owner in start.owners.items()})
        for channel, subscribers in start.open.items():
            spec.open.add(channels[channel])
            for name in subscribers:
                spec.subscribers[channels[channel]].add(members[name])
                self._world.note(members[name], channels[channel])
        for member, channel in start.evicted:
            spec.evicted.add(pair := (members[member], channels[channel]))
            self._world.note(*pair)
        for sent in start.gate_in:
            message = _message(sent.id, members[sent.member], channels[sent.channel], sent.content)
            spec.put(Outgoing(message, self._excluded(sent)))
            self._queued[sent.id] = spec.sent.pop(sent.id)
        for got in start.gate_out:
            message = _message(got.id, members[got.sender], channels[got.channel], got.content)
            spec.gate_out[members[got.member], message.channel].append(
                Bounce(message, None) if got.bounced else message
            )
        for id in (*self._queued, *(got.id for got in start.gate_out)):
            if id not in ids:
                ids.add(id)

    def _act(self, name: str, *arguments: Any) -> None:
        try:
            self._do[name](*arguments)
        except (Refused, KeyError) as refusal:  # The latter, if the log starts in a state that the spec cannot have.
            raise _guard(name, refusal) from None

    # Members and channels

    def _register(self, line: lines.Register) -> None:
        self._act("register", self._members[line.member])

    def _unregister(self, line: lines.Unregister) -> None:
        with self._world.about_member(member := self._members[line.member]):
            self._act("unregister", member)
        self._world.tidy()

    def _on_a_channel(self, line: Any) -> None:
        pair = self._members[line.member], self._channels[line.channel]
        self._act(line.__struct_config__.tag, *pair)
        self._world.note(*pair)
        self._world.tidy()

    def _evict(self, line: lines.Evict) -> None:
        member, channel = self._members[line.member], self._channels[line.channel]
        self._act("evict", self._members[line.owner], channel, member)
        self._world.note(member, channel)

    def _release(self, line: lines.Release) -> None:
        with self._world.about_channel(channel := self._channels[line.channel]):
            self._act("release", channel)

    # Messages

    def _excluded(self, line: lines.Send | lines.Distribute) -> Any:
        excluded = frozenset(map(self._members.__getitem__, line.excluded)) if line.excluded else NOBODY
        return (
            excluded if line.only is None else AllBut(frozenset(map(self._members.__getitem__, line.only))) | excluded
        )

    def _amending(self, line: lines.Send) -> Callable[[object], Amend]:
        return lambda _: Amend(line.content, self._excluded(line))  # type: ignore[arg-type]

    def _send(self, line: lines.Send) -> None:
        hook = _passing if line.excluded is None and line.only is None else self._amending(line)
        try:
            self._do["send"](self._members[line.member], self._channels[line.channel], line.id, line.content, hook)
        except Refused as refusal:
            raise self._unsent("send", line, refusal) from None
        self._queued[line.id] = self._spec.sent.pop(line.id)

    def _unsent(self, name: str, line: lines.Send, refusal: Refused) -> Forbidden:
        if line.id in self._world.issued:
            hint = "It is repeated, or is out of order: the numbers that end a process's ids must grow."
            return Forbidden(f"{line.member!r} sends {line.id!r}, which is not a new id", hint)
        return _guard(name, refusal)

    def _settle(self, line: lines.Distribute | lines.Bounce) -> None:
        spec, id = self._spec, line.id
        sender, channel = pair = self._members[line.sender], self._channels[line.channel]
        if not (gate := spec.gate_in[pair]) or gate[0].message.id != id:
            verb = "bounced" if isinstance(line, lines.Bounce) else "distributed"
            _not_next(
                f"{id!r} is {verb}", id, gate, f"the gate-in of {line.sender!r} on {line.channel!r}", "never sent"
            )
        spec.sent[id] = self._queued.pop(id)
        if isinstance(line, lines.Bounce):
            self._act("bounce", sender, channel, _REJECTED if line.rejected else None)
        elif line.excluded is None and line.only is None and line.content is None:
            self._act("distribute", sender, channel, None)
        else:
            self._act("distribute", sender, channel, Amend(line.content, self._excluded(line)))  # type: ignore[arg-type]
        del spec.sent[id], spec.settled[id]
        spec.cut_off.discard(id)

    def _check_next(self, line: lines.Receive, pair: tuple[Any, Any]) -> None:
        """That the spec is about to take the item that the line has."""
        item = gate[0] if (gate := self._spec.gate_out[pair]) else None
        message: Any = item.message if type(item) is Bounce else item
        if message is None or message.id != line.id:
            what = f"{line.member!r} takes {line.id!r}"
            _not_next(what, line.id, gate, f"its gate-out on {line.channel!r}", "misdelivered")
        if message.sender.value != line.sender:
            fault = f"from {line.sender!r}, and its sender is {message.sender.value!r}"
        elif line.bounced is (message is item):
            fault = "as a bounce, and it was distributed" if line.bounced else "as a message, and it was bounced"
        elif line.content is not None and message.content is not None and line.content != message.content:
            fault = "with another body or other headers than it was given"
        else:
            return
        raise Forbidden(f"{line.member!r} takes {line.id!r} {fault}", "It was changed on its way.")

    def _receive(self, line: lines.Receive) -> None:
        self._check_next(line, pair := (self._members[line.member], self._channels[line.channel]))
        self._act("receive", *pair, _passing)

    def _transfer(self, line: lines.Transfer) -> None:
        taken, sent = line.taken, line.sent
        if taken.member != sent.member:
            raise Forbidden(f"{sent.member!r} sends on what {taken.member!r} takes", "One member does both.")
        self._check_next(taken, pair := (self._members[taken.member], self._channels[taken.channel]))
        try:
            self._do["transfer"](*pair, self._channels[sent.channel], sent.id, _passing, self._amending(sent))
        except Refused as refusal:
            raise self._unsent("transfer", sent, refusal) from None
        self._queued[sent.id] = self._spec.sent.pop(sent.id)

    def left(self) -> int:
        return sum(map(len, [*self._spec.gate_in.values(), *self._spec.gate_out.values()]))

    def check_left(self, stops: list[lines.Stop]) -> None:
        """The spec lets a message wait for ever, so only this shows that the last of a queue is lost."""
        for name in ("gate_in", "gate_out"):
            held, due, first = Counter[str](), Counter[str](), {}
            for stop in stops:
                held.update(getattr(stop, name))
            for (member, _), gate in getattr(self._spec, name).items():
                if gate:
                    due[member.value] += len(gate)
                    first[member.value] = gate[0].id
            for member in sorted(member for member in held | due if held[member] != due[member]):
                where = f"the {name.replace('_', '-')} of {member!r}"
                message = f"at the stop {where} holds {held[member]:,}, and in the spec it holds {due[member]:,}"
                if held[member] > due[member]:
                    raise Forbidden(message, "A message was repeated or misdelivered.")
                raise Forbidden(message, f"A message was dropped. In the spec, {first[member]!r} is still there.")


def _message(*fields: Any) -> Message:
    """The spec only compares ids and contents, so they stay as the log has them."""
    return Message(*fields)


def _not_next(what: str, id: str, gate: Any, where: str, otherwise: str) -> NoReturn:
    if any(each.id == id for each in gate):
        hint = "That one was dropped, or the two were reordered."
        raise Forbidden(f"{what}, but {gate[0].id!r} is ahead of it in {where}", hint)
    raise Forbidden(f"{what}, but it is not in {where}", f"It is repeated, or was {otherwise}.")


def _guard(action: str, refusal: Exception) -> Forbidden:
    """Quotes the line of the spec that refused."""
    spec = Channels.register.__code__.co_filename
    numbers = [number for frame, number in walk_tb(refusal.__traceback__) if frame.f_code.co_filename == spec]
    guard = linecache.getline(spec, numbers[-1]).strip() if numbers else str(refusal)
    return Forbidden(f"the spec does not allow this {action}", f"Its guard fails: {guard}")
