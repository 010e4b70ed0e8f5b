"""The arguments that a search of the exchanges tries. Left to chance, no message would be led to a queue."""

from itertools import product
from typing import Any, Final

from geeg.extensions import Headers, Id, Member, with_header
from geeg.extensions.draws import Drawers, Draws
from geeg.extensions.encryption.cipher import no_headers
from geeg.extensions.exchanges.terms import DEFAULT, EXCHANGE, MANDATORY, MAX_BYTES, ROUTING_KEY, Kind, queue_named

_LONG: Final = "x" * (MAX_BYTES + 1)
_NAMES: Final = ("a", "aa")


def _members(part: Any) -> Draws:
    """A search's own are numbers, which no key can name and no rule about names forbids."""
    return ((member,) for member in (*Member, queue_named("a"), queue_named("amq.")))


def _exchanges(part: Any) -> Draws:
    for caller, (name, other) in product(Member, (("a", "aa"), ("aa", "a"))):
        yield caller, name, Kind.direct, None, False
        yield caller, name, Kind.direct, other, False
        yield caller, name, Kind.fanout, None, name == "aa"
    for name in (DEFAULT, "amq.", _LONG):
        yield part.owner, name, Kind.direct, None, False
        yield part.owner, "c", Kind.direct, name, False


def _deletions(part: Any) -> Draws:
    """Only once there is something to lose."""
    for caller, name in product(Member, (*_NAMES, "amq.direct")):
        if part.table:
            yield caller, name


def _queue_bindings(part: Any) -> Draws:
    for caller, queue, exchange in product(Member, Member, _NAMES):
        yield caller, queue, exchange, "a", no_headers()
    yield part.owner, part.owner, "a", _LONG, no_headers()


def _exchange_bindings(part: Any) -> Draws:
    return ((caller, destination, "a", "a", no_headers()) for caller, destination in product(Member, _NAMES))


def _addresses() -> tuple[Headers, ...]:
    to_a = with_header(no_headers(), EXCHANGE, "a")
    keyed, lax = with_header(to_a, ROUTING_KEY, "a"), with_header(to_a, MANDATORY, "false")
    to_aa, long = with_header(keyed, EXCHANGE, "aa"), with_header(to_a, ROUTING_KEY, _LONG)
    return no_headers(), with_header(no_headers(), ROUTING_KEY, "a"), to_a, keyed, lax, to_aa, long


def _messages(part: Any) -> Draws:
    return ((id, sender, b"", headers) for id, sender, headers in product(Id, part.members, _addresses()))


DRAWS: Final[Drawers] = {
    "joined": _members,
    "declare_queue": _members,
    "declare_exchange": _exchanges,
    "delete_exchange": _deletions,
    "bind_queue": _queue_bindings,
    "unbind_queue": _queue_bindings,
    "bind_exchange": _exchange_bindings,
    "unbind_exchange": _exchange_bindings,
    "relay": _messages,
    "distributed": lambda part: (
        (id, sender, b"", headers, b"", final)
        for id, sender, _, headers in _messages(part)
        for final in (headers, with_header(headers, EXCHANGE, "c"))
        if sender in part.consumers
    ),
}
