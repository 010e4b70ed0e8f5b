"""What one organisation sends another in one payload of their link: a batch of signals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias, get_args

from msgspec import Raw

from geeg.core.protocol.signals import Address
from geeg.core.runtime.amqp import MAX_PAYLOAD
from geeg.core.runtime.codec import Codec, Misfit, Packed, codec_of, encode
from geeg.core.runtime.signals import Memo, Name, Traffic
from geeg.spec.gateway import Channel, Member
from geeg.spec.language.annotations import type_of

VERSION = 1
USUAL = 256 * 1024
"""Bytes after which a batch takes no more signals."""
MAX_SIGNAL = MAX_PAYLOAD - 1024 * 1024


@dataclass(frozen=True, slots=True)
class Referral:
    """From the administrator to a member whose Subscribe it has passed on: who may answer."""

    channel: Channel
    owner: Member
    home: str


@dataclass(frozen=True, slots=True)
class Departure:
    """From the administrator to each organisation that it has sent a Join for a member, who has now unregistered."""

    member: Member


@dataclass(frozen=True, slots=True)
class Invoke:
    """A call of a command or a query: of a channel's extension at its owner, or of the administrator's."""

    number: int
    channel: Channel | None
    extension: str
    command: str
    arguments: Packed


@dataclass(frozen=True, slots=True)
class Probe:
    """From an owner that is about to enable an extension: does the subscriber have its edge?"""

    number: int
    channel: Channel
    extension: str


@dataclass(frozen=True, slots=True)
class Return:
    number: int
    refusal: str | None
    result: Packed | None = None


@dataclass(frozen=True, slots=True)
class Locate:
    """To the administrator, for some notes that come from `origin`: whose are these names?"""

    origin: str
    source: Name
    to: Name


@dataclass(frozen=True, slots=True)
class Located:
    origin: str
    source: Name
    to: Name
    source_home: str | None
    to_home: str | None


@dataclass(frozen=True, slots=True)
class Moved:
    """From the administrator: a name that it has located is now another organisation's."""

    name: Name


@dataclass(frozen=True, slots=True)
class PublicKey:
    """Each of two organisations sends the other one, before any note."""

    key: bytes


Noting: TypeAlias = Memo | Locate | Located | Moved | PublicKey
NOTING = get_args(Noting)

Crossing: TypeAlias = Traffic | Referral | Departure | Invoke | Probe | Return | Noting

SIGNAL, _ADDRESS = codec_of(type_of(Crossing)), codec_of(type_of(Address))


def entry_reader() -> Callable[[Any], tuple[Address, list[Address], Crossing]]:
    """For one batch, whose entries mostly have the same addresses. It raises `Misfit`."""
    address = cache(_ADDRESS.unpack)

    def unpack(entry: Any) -> Any:
        source, addresses, signal = entry
        if type(addresses) is not list or (len(addresses) > 1 and len(set(addresses)) < len(addresses)):
            raise Misfit("it has no list of different addresses")
        return address(source), [*map(address, addresses)], SIGNAL.unpack(signal)

    return Codec(list, unpack).read


def _unpack_batch(batch: Any) -> list[Any]:
    version, entries = batch
    if version != VERSION or type(entries) is not list:
        raise Misfit(f"it is not a batch of version {VERSION}")
    return entries


BATCH = Codec(list, _unpack_batch)


class Outbox:
    """The signals of one group of steps. One that goes to several members of an organisation is sent once."""

    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[str | None, list[str | None], Crossing]]] = {}

    def add(self, home: str, source: Address, to: Address, signal: Crossing) -> None:
        entries, name = self._entries.setdefault(home, []), None if to is None else to.value
        if entries and entries[-1][2] is signal:
            entries[-1][1].append(name)
        else:
            entries.append((None if source is None else source.value, [name], signal))

    def payloads(self) -> Iterator[tuple[str, bytes]]:
        """Empties it."""
        waiting, self._entries = self._entries, {}
        encoded: dict[int, Raw] = {}
        for home, entries in waiting.items():
            batch, size = list[Any](), 0
            for source, addresses, signal in entries:
                if (data := encoded.get(id(signal))) is None:
                    data = encoded[id(signal)] = Raw(SIGNAL.dumps(signal))
                if batch and size + len(data) > USUAL:
                    yield from ((home, payload) for payload in _fitted(batch))
                    batch, size = [], 0
                batch.append((source, addresses, data))
                size += len(data) + 32 * len(addresses)
            yield from ((home, payload) for payload in _fitted(batch))


def _fitted(batch: list[Any]) -> list[bytes]:
    """Long names can make it too large. Then it is halved, until a signal for one member has a payload to itself."""
    payload, (source, addresses, data) = encode((VERSION, batch)), batch[0]
    if len(payload) <= MAX_PAYLOAD or len(batch) == len(addresses) == 1:
        return [payload]
    halves = _halves(batch) if len(batch) > 1 else [[(source, some, data)] for some in _halves(addresses)]
    return [*_fitted(halves[0]), *_fitted(halves[1])]


def _halves(items: list[Any]) -> list[list[Any]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]
