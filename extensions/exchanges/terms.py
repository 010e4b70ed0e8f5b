"""Exchanges and bindings, and what it is for a key to match. The spec and the extension share them."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Final, TypeAlias

from geeg.extensions import Headers, Member, Message, Reject, name_of
from geeg.spec.language import opaque

EXCHANGE: Final = "routing-exchange"
"""The header that names a message's exchange."""
ROUTING_KEY: Final = "routing-key"
"""The header that has a message's routing key."""
MANDATORY: Final = "routing-mandatory"
"""Three headers. If the last is "false", an unroutable message is dropped."""

DEFAULT: Final = ""
"""The exchange that routes by a queue's name."""
MAX_BYTES: Final = 255


class Fault(Enum):
    NO_SUCH_EXCHANGE = "no exchange has that name"
    INTERNAL = "the exchange is internal"
    KEY_TOO_LONG = f"the routing key has more than {MAX_BYTES} bytes"
    UNROUTABLE = "it is unroutable: no binding leads it to a queue"


class Kind(Enum):
    """How an exchange matches a routing key."""

    direct = "direct"
    fanout = "fanout"
    topic = "topic"


@dataclass(frozen=True, slots=True)
class Exchange:
    """How an exchange was declared."""

    kind: Kind
    alternate: str | None
    """It takes what matches none of this exchange's bindings."""
    internal: bool
    """Only other exchanges can send to it."""


@dataclass(frozen=True, slots=True)
class Binding:
    """Leads from an exchange to a queue or another exchange, for the routing keys that match."""

    source: str
    key: str
    destination: Member | str
    """A queue, or an exchange."""
    arguments: Headers
    """They only tell bindings apart."""


@opaque
def rejected(fault: Fault) -> Reject:
    """Opaque, like the next three, so that a search does not try their texts as names and keys."""
    return Reject(fault.value)


@opaque
def predeclared(kind: Kind) -> str:
    return f"amq.{kind.name}"


@opaque
def address_of(message: Message) -> tuple[str, str]:
    return message.header(EXCHANGE) or DEFAULT, message.header(ROUTING_KEY) or ""


@opaque
def is_mandatory(message: Message) -> bool:
    return message.header(MANDATORY) != "false"


def matches(kind: Kind, pattern: str, key: str) -> bool:
    return kind is Kind.fanout or (pattern == key if kind is Kind.direct else topic_matches(pattern, key))


@opaque
def topic_matches(pattern: str, key: str) -> bool:
    """The definition, which the trie is tested against. `*` is one word, and `#` is any number."""
    wanted, given = words_of(pattern), words_of(key)

    @cache
    def fit(i: int, j: int) -> bool:
        if i == len(wanted):
            return j == len(given)
        if wanted[i] == "#":
            return fit(i + 1, j) or (j < len(given) and fit(i, j + 1))
        return j < len(given) and wanted[i] in ("*", given[j]) and fit(i + 1, j + 1)

    return fit(0, 0)


def words_of(key: str) -> list[str]:
    return key.split(".") if key else []


Hop: TypeAlias = tuple[str, Member | str]
"""From an exchange. None leads on from a queue."""


@opaque
def reaches(hops: frozenset[Hop], start: str, end: str) -> bool:
    """By any number of hops, or none."""
    onward: dict[Member | str, set[Member | str]] = defaultdict(set)
    for source, destination in hops:
        onward[source].add(destination)
    reached = new = set[Member | str]([start])
    while new := {destination for source in new for destination in onward[source]} - reached:
        reached = reached | new
    return end in reached


@opaque
def queue_named(name: str) -> Member:
    return Member(name)


@opaque
def name_of_queue(queue: Member) -> str:
    return name_of(queue)


@opaque
def fits(text: str) -> bool:
    return len(text) <= MAX_BYTES and len(text.encode(errors="surrogatepass")) <= MAX_BYTES


@opaque
def is_reserved(name: str) -> bool:
    return name.startswith("amq.")
