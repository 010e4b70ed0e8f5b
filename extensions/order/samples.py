"""The arguments that a search of `Ordered` tries. It could guess neither a net nor a ticket. A proof covers all."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any, Final

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.order.notes import Grant
from geeg.extensions.order.part import Turns
from geeg.extensions.order.process import Process
from geeg.extensions.order.tickets import Nonce
from geeg.extensions.vertical import CASE
from geeg.spec.nets import Net, as_pnml

ONCE: Final = as_pnml(Net({"a": ("start", "end")}, "start"))
"""In `Headers(1)`, the case and the step are both "a"."""
TWICE: Final = as_pnml(Net({"a": ("start", "half"), "b": ("half", "end")}, "start", labels={"b": "a"}))

Draws = Iterator[tuple[Any, ...]]


def _messages(whole: Any) -> Draws:
    for id, sender, channel, headers in product(Id, Member, Channel, Headers):
        yield (Message(id, sender, channel, b"", headers),)


def _distributions(whole: Any) -> Draws:
    return ((message, final) for (message,) in _held(whole) for final in Headers)


def _held(whole: Any) -> Draws:
    return ((each,) for (each,) in _messages(whole) if whole.parts[each.channel].on_hold.get(each.id) == each.sender)


def _configs(whole: Any) -> Draws:
    for channel, coordinator, hold, nonce in product(Channel, Member, (True, False), Nonce):
        yield channel, Turns(coordinator, hold, nonce=nonce)


def _forgeries(whole: Any) -> Draws:
    for source, (channel, part) in product(Member, whole.parts.items()):
        yield from ((source, channel, Grant(asked.ticket)) for asked in part.asked.values())


DRAWS: Final[dict[str, Callable[[Any], Iterable[tuple[Any, ...]]]]] = {
    "hold": lambda whole: ((each,) for (each,) in _messages(whole) if each.header(CASE)),
    "distribute": _distributions,
    "bounce": _held,
    "configure_part": _configs,
    "enable_again": lambda whole: (each for each in _configs(whole) if each[1].coordinator == whole.coordinator.me),
    "reach_part": lambda whole: ((each.to, each.message) for each in whole.down.packets),
    "forge_to_part": _forgeries,
    "come_back": lambda whole: ((each.source, each.to, each.message) for each in whole.up.packets),
    "reach_coordinator": lambda whole: {(each.source, each.message) for each in whole.up.packets},
    "configure": lambda whole: ((Process(frozenset(Channel) - whole.strangers, net),) for net in (ONCE, TWICE)),
    "wake": lambda whole: ((case,) for case in whole.coordinator.queues),
    "close": lambda whole: (("a",),),
}
