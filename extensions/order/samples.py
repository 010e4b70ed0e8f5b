"""The arguments that a search of `Ordered` or `Consulted` tries. It could guess neither a net nor a ticket."""

from collections.abc import Callable
from itertools import product
from typing import Any, Final

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.draws import Drawers, Draws
from geeg.extensions.order.notes import Abort, Ask, Deny, Done, Grant, Patience, Recall, Yield
from geeg.extensions.order.part import Turns
from geeg.extensions.order.process import Event, Process, case_named
from geeg.extensions.order.tickets import Nonce, ticket_of
from geeg.extensions.vertical import CASE
from geeg.spec.nets import Net, as_pnml

ONCE: Final = as_pnml(Net({"a": ("start", "end")}, "start"))
"""In `Headers(1)`, the case and the step are both "a"."""
TWICE: Final = as_pnml(Net({"a": ("start", "half"), "b": ("half", "end")}, "start", labels={"b": "a"}))


def _messages(whole: Any) -> Draws:
    for id, sender, channel, headers in product(Id, Member, Channel, Headers):
        yield (Message(id, sender, channel, b"", headers),)


def _arrivals(whole: Any) -> Draws:
    """One with no case leads nowhere, so it is tried only at first."""
    return ((each,) for (each,) in _messages(whole) if each.header(CASE) or not whole.seen)


def _distributions(whole: Any) -> Draws:
    return ((message, final) for (message,) in _held(whole) for final in Headers)


def _held(whole: Any) -> Draws:
    return ((each,) for (each,) in _messages(whole) if whole.parts[each.channel].on_hold.get(each.id) == each.sender)


def _configs(whole: Any) -> Draws:
    for channel, coordinator, hold, nonce in product(Channel, Member, (True, False), Nonce):
        yield channel, Turns(coordinator, hold, nonce=nonce)


def _forgeries(whole: Any) -> Draws:
    for source, (channel, part) in product(Member, whole.parts.items()):
        for ticket in (asked.ticket for asked in part.asked.values()):
            yield from ((source, channel, note) for note in (Grant(ticket), Deny(ticket, ""), Recall(ticket)))


def _notes_up(whole: Any) -> Draws:
    """Those on their way, and what a stranger could say of a ticket that the coordinator has."""
    yield from {(each.source, each.message) for each in whole.up.packets}
    asks = {turn.ask for turn in whole.coordinator.turns.values()}
    for stranger, ask in product(
        whole.strangers, asks | {a for each in whole.coordinator.queues.values() for a in each}
    ):
        yield from ((stranger, note) for note in (ask, Done(ask.ticket), Abort(ask.ticket), Yield(ask.ticket)))


DRAWS: Final[Drawers] = {
    "offer": _messages,
    "hold": _arrivals,
    "distribute": _distributions,
    "bounce": _held,
    "configure_part": lambda whole: ((*each, now) for each in _configs(whole) for now in (0, 1)),
    "enable_again": lambda whole: (each for each in _configs(whole) if each[1].coordinator == whole.coordinator.me),
    "reach_part": lambda whole: ((each.to, each.message) for each in whole.down.packets),
    "forge_to_part": _forgeries,
    "come_back": lambda whole: ((each.source, each.to, each.message) for each in whole.up.packets),
    "reach_coordinator": _notes_up,
    "configure": lambda whole: ((Process(frozenset(Channel) - whole.strangers, net),) for net in (ONCE, TWICE)),
    "wake": lambda whole: ((case,) for case in whole.coordinator.queues),
    "close": lambda whole: (("a",),),
}


def _asks(alone: Any) -> Draws:
    """One with no step is denied."""
    for source, channel, id, nonce, step in product(Channel, Channel, Id, Nonce, ("a", None)):
        event = Event(channel, alone.coordinator.me, step)
        yield source, Ask(ticket_of(id, nonce, case_named("a"), event), Patience.WAITS)


def _about_asks(kind: type[Done | Abort | Yield]) -> Callable[[Any], Draws]:
    def draws(alone: Any) -> Draws:
        kept = alone.coordinator
        asks = [*(turn.ask for turn in kept.turns.values()), *(queue[0] for queue in kept.queues.values())]
        return ((source, kind(ask.ticket)) for source, ask in product(Channel, asks))

    return draws


def _wakings(alone: Any) -> Draws:
    """A wrong choice may be of another case, or of a channel that is no longer listed."""
    yield from ((case, None) for case in alone.coordinator.queues)
    for channel, id, nonce, (name, step) in product(Channel, Id, Nonce, (("a", "a"), ("a", None), ("b", "a"))):
        event = Event(channel, alone.coordinator.me, step)
        yield case_named("a"), Ask(ticket_of(id, nonce, case_named(name), event), Patience.WAITS)


def _processes(alone: Any) -> Draws:
    yield from ((Process(frozenset(Channel), net),) for net in (ONCE, TWICE))
    yield from ((Process(frozenset({channel}), TWICE),) for channel in Channel)


DRAWS_ALONE: Final[Drawers] = {
    "ask": _asks,
    "done": _about_asks(Done),
    "abort": _about_asks(Abort),
    "give_way": _about_asks(Yield),
    "wake": _wakings,
    "close": DRAWS["close"],
    "configure": _processes,
}
