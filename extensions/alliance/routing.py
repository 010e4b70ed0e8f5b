"""The headers by which an alliance routes, and the tickets that lead a bounce back to an ally without naming it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from hashlib import blake2b
from hmac import compare_digest
from typing import Final, TypeAlias

from geeg.extensions import Channel, Headers, Id, Member, header, name_of, with_headers
from geeg.spec.language import law, opaque

PREFIX: Final = "alliance-"
"""Each field of a route is a header, whose name is this and the field's."""
TO: Final = "alliance-to"
"""By this an ally names the outer channel."""


@dataclass(frozen=True)
class Vouched:
    """From an ally to the agent, as the circle passes it on."""

    to: str
    ticket: str


@dataclass(frozen=True)
class Outbound:
    """All that outsiders see."""

    ticket: str


@dataclass(frozen=True)
class Inbound:
    sender: str
    channel: str


@dataclass(frozen=True)
class Rebound:
    """A bounce, on its way to the ally whose ticket it has."""

    channel: str
    reason: str
    ticket: str


Route: TypeAlias = Vouched | Outbound | Inbound | Rebound

_ROUTES = {frozenset(each.name for each in fields(cls)): cls for cls in (Vouched, Outbound, Inbound, Rebound)}
_FIELDS = {PREFIX + name: name for names in _ROUTES for name in names}
RESERVED: Final = frozenset(_FIELDS)


def route_in(headers: Mapping[str, str]) -> Route | None:
    """None unless the routing headers are exactly those of one route."""
    given = {_FIELDS[name]: text for name, text in headers.items() if name in _FIELDS}
    cls = _ROUTES.get(frozenset(given))
    return cls(**given) if cls else None


def without_route(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in headers.items() if name not in _FIELDS}


@opaque
def route_of(headers: Headers) -> Route | None:
    return route_in({name: text for name in _FIELDS if (text := header(headers, name)) is not None})


@opaque
def unrouted(headers: Headers) -> Headers:
    return _replaced(headers, {})


@opaque
def routed(headers: Headers, route: Route) -> Headers:
    return _replaced(headers, {PREFIX + name: text for name, text in vars(route).items()})


def _replaced(headers: Headers, route: Mapping[str, str]) -> Headers:
    return with_headers(headers, {name: route.get(name) for name in _FIELDS})


@law
def a_route_replaces_all_routing_headers_and_no_others(headers: Headers, route: Route) -> bool:
    return route_of(routed(headers, route)) == route and unrouted(routed(headers, route)) == unrouted(headers)


@law
def a_route_leaves_each_other_header(headers: Headers, route: Route, name: str) -> bool:
    return name in RESERVED or header(routed(headers, route), name) == header(headers, name)


@opaque
def member_name(member: Member) -> str:
    return name_of(member)


@opaque
def channel_name(channel: Channel) -> str:
    return name_of(channel)


@opaque
def channel_named(name: str) -> Channel:
    return Channel(name)


@opaque
def ticket_for(key: bytes, id: Id, ally: Member) -> str:
    """Without the key, it tells neither who the ally is nor whether two messages are from the same one."""
    return _ticket(key, name_of(id), ally)


@opaque
def is_ticket_of(key: bytes, ticket: str, ally: Member) -> bool:
    return compare_digest(_encoded(ticket), _encoded(_ticket(key, id_on(ticket), ally)))


@law
def a_ticket_fits_one_ally(key: bytes, id: Id, ally: Member, other: Member) -> bool:
    return is_ticket_of(key, ticket_for(key, id, ally), other) == (other == ally)


def id_on(ticket: str) -> str:
    return ticket.partition(":")[2]


def _ticket(key: bytes, id: str, ally: Member) -> str:
    mark = blake2b(_encoded(f"{len(id)}:{id}{name_of(ally)}"), key=key[: blake2b.MAX_KEY_SIZE], digest_size=16)
    return f"{mark.hexdigest()}:{id}"


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
