"""Values as MessagePack, for the file and the wire. The declared type says how, so no bytes ever name code to run.

Both directions check the type: what is written can be read, and what is read is a value of the type.
"""

from collections import deque
from collections.abc import Callable
from enum import Enum
from functools import cache, lru_cache
from operator import call
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import MsgspecError, msgpack

from geeg.core.protocol.epochs import Epoch
from geeg.core.runtime.limits import NO_HEADERS, Payload
from geeg.spec.extension.values import Headers, headers_from, headers_in
from geeg.spec.gateway import Channel, Content, Id, Member, Message
from geeg.spec.language import types as t
from geeg.spec.language.state import restore

Convert = Callable[[Any], Any]

encode, decode = msgpack.Encoder().encode, msgpack.Decoder().decode
_FAULTS = (MsgspecError, ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Misfit(ValueError):
    """A value or some bytes are not of the type. The text never holds the value, which may be a secret."""


class Codec(NamedTuple):
    """`pack` and `unpack` go to and from what MessagePack holds."""

    pack: Convert
    unpack: Convert

    def dumps(self, value: Any) -> bytes:
        try:
            return encode(self.pack(value))
        except _FAULTS as error:
            raise _misfit(error) from None

    def read(self, plain: Any) -> Any:
        try:
            return self.unpack(plain)
        except _FAULTS as error:
            raise _misfit(error) from None

    def loads(self, data: bytes) -> Any:
        try:
            return self.unpack(decode(data))
        except _FAULTS as error:
            raise _misfit(error) from None


def _misfit(error: Exception) -> Misfit:
    return error if isinstance(error, Misfit) else Misfit(f"it has the wrong form ({type(error).__name__})")


class Packed:
    """A value of a type that only an extension knows. It has its value, its bytes, or both."""

    __slots__ = ("data", "value")

    def __init__(self, value: Any = ..., data: bytes | None = None) -> None:
        self.value, self.data = value, data

    def opened(self, kind: t.Type) -> Any:
        if self.value is ...:
            assert self.data is not None
            self.value = codec_of(kind).loads(self.data)
        return self.value


@cache
def codec_of(kind: t.Type) -> Codec:
    """Raises `Misfit` for a type that is outside the language."""
    if isinstance(kind.cls, type) and kind.cls in SPECIAL:
        return SPECIAL[kind.cls]
    cls, parts = kind.cls, [codec_of(part) for part in kind.parts]
    match kind:
        case t.Int():
            return Codec(_pack_int, lambda n: int.from_bytes(n, signed=True) if type(n) is bytes else _only(n, int))
        case t.Atom():
            return Codec(lambda value: _only(value, cls), lambda value: _only(value, cls))
        case t.Enumeration():
            return Codec(lambda value: _only(value, cls).name, lambda name: cls[name])
        case t.Identifier():
            return Codec(lambda value: hashable(_only(value, cls).value), lambda value: cls(hashable(value)))
        case t.Union():
            return _union(kind, parts)
        case t.Record():
            return _record(kind, parts)
        case t.Map():
            key, item = parts
            return Codec(
                lambda pairs: [(key.pack(k), item.pack(v)) for k, v in _only(pairs, dict).items()],
                lambda pairs: cls({key.unpack(k): item.unpack(v) for k, v in _only(pairs, list)}),
            )
        case t.Set() | t.Seq() | t.Ring():
            [item], allowed = parts, {set: (set, frozenset), list: (list, deque, tuple)}.get(cls, cls)
            listed: Convert = (lambda ring: ring.order) if isinstance(kind, t.Ring) else iter
            return Codec(
                lambda items: [item.pack(each) for each in listed(_only(items, allowed))],
                lambda items: cls([item.unpack(each) for each in _only(items, list)]),
            )
    raise Misfit(f"{kind} is not a type of the language")


def _only(value: Any, cls: Any) -> Any:
    if not isinstance(value, cls):
        raise Misfit(f"{type(value).__name__} stands where {getattr(cls, '__name__', 'a collection')} belongs")
    return value


def _pack_int(n: Any) -> int | bytes:
    bits = _only(n, int).bit_length()
    return int(n) if bits < 64 else n.to_bytes(bits // 8 + 1, signed=True)


def _pack_text(text: Any) -> str | bytes:
    if not _only(text, str).isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode(errors="surrogatepass")  # type: ignore[no-any-return]
    return str.__str__(text)


def hashable(value: Any) -> Any:
    """What a sort of an extension's own may wrap."""
    return tuple(map(hashable, value)) if type(value) in (list, tuple) else _only(value, (int, str, bytes))


def _union(kind: t.Union, parts: list[Codec]) -> Codec:
    """None is nil. Any other value is tagged with its class's name, if there is more than one to choose from."""
    options = {tag_of(each): (each.cls, codec) for each, codec in zip(kind.variants, parts, strict=True)}
    if len(options) < len(parts):
        raise Misfit(f"two variants of {kind} have the same name")
    if (is_optional := options.pop("NoneType", None) is not None) and len(options) == 1:
        [(_, only)] = options.values()
        return Codec(lambda v: None if v is None else only.pack(v), lambda v: None if v is None else only.unpack(v))

    def pack(value: Any) -> Any:
        if value is None and is_optional:
            return None
        if (tag := type(value).__name__) not in options:
            fitting = (tag for tag, (cls, _) in options.items() if isinstance(value, cls))
            tag = f"tuple{len(value)}" if tag == "tuple" else next(fitting, "")
        if tag not in options:
            raise Misfit(f"{type(value).__name__} stands where {kind} belongs")
        return tag, options[tag][1].pack(value)

    def unpack(tagged: Any) -> Any:
        if tagged is None and is_optional:
            return None
        tag, value = tagged if type(tagged) is list else _only(tagged, list)
        return options[tag][1].unpack(value)

    return Codec(pack, unpack)


def member_for(value: Any, cls: Any, *, by_name: bool) -> Any:
    """An enum's member, from itself, its name or, for a StrEnum, its text. None if it has no such member.

    `by_name` says which is meant where one member's text is another's name.
    """
    if isinstance(value, cls):
        return value
    if isinstance(value, str) and not isinstance(value, Enum):
        names, texts = dict(cls.__members__), {str.__str__(member): member for member in cls if isinstance(member, str)}
        return (texts | names if by_name else names | texts).get(value)
    return None


def tag_of(kind: t.Type) -> str:
    return f"tuple{len(kind.parts)}" if isinstance(kind, t.Record) and kind.cls is tuple else kind.cls.__name__


def _record(kind: t.Record, parts: list[Codec]) -> Codec:
    """Its fields in order. A dataclass may have gained fields at its end since, if they have defaults."""
    cls = kind.cls
    if cls is tuple:
        return Codec(
            lambda items: [part.pack(item) for part, item in zip(parts, _only(items, tuple), strict=True)],
            lambda items: tuple(part.unpack(item) for part, item in zip(parts, _only(items, list), strict=True)),
        )
    packers = [(name, part.pack) for name, part in zip(kind.names, parts, strict=True)]
    unpackers, make = [part.unpack for part in parts], cls
    if isinstance(kind, t.Object) or getattr(cls, "__match_args__", None) != kind.names:

        def make(*values: Any) -> Any:
            fields = dict(zip(kind.names, values, strict=False))
            return restore(cls, fields) if isinstance(kind, t.Object) else cls(**fields)

    def pack(record: Any) -> Any:
        if type(record) is not cls:
            _only(record, cls)
        items = []
        for name, convert in packers:  # Not a comprehension, which costs a call for every signal.
            items.append(convert(getattr(record, name)))
        return items

    def unpack(items: Any) -> Any:
        if type(items) is not list or len(items) > len(unpackers):
            raise Misfit(f"it does not have the fields of {kind}")
        return make(*map(call, unpackers, items))

    return Codec(pack, unpack)


def _name(sort: Any) -> Codec:
    return Codec(lambda name: _only(_only(name, sort).value, str), lambda text: sort(_only(text, str)))


def _texts(headers: Any) -> dict[str, str]:
    for name, text in _only(headers, dict).items():
        if type(name) is not str or type(text) is not str:
            raise Misfit("a header is not text")
    return headers  # type: ignore[no-any-return]


def _pack_message(message: Message) -> Any:
    payload: Payload = message.content.value
    return (
        message.id.value,
        message.sender.value,
        message.channel.value,
        payload.body,
        dict(payload.headers) if payload.headers else None,
        payload.epoch and payload.epoch.value,
        [*map(_pack_text, payload.flags)] if payload.flags else None,
    )


def _unpack_message(fields: Any) -> Message:
    id, sender, channel, body, headers, epoch, flags = fields
    if not (type(id) is type(sender) is type(channel) is str and type(body) is bytes):
        raise Misfit("a message has a field of the wrong type")
    payload = Payload(
        body,
        NO_HEADERS if headers is None else MappingProxyType(_texts(headers)),
        None if epoch is None else Epoch(_only(epoch, str)),
        () if flags is None else tuple(map(SPECIAL[str].unpack, _only(flags, list))),
    )
    names = _names if len(sender) + len(channel) < 1000 else _names.__wrapped__
    return Message(Id(id), *names(sender, channel), Content(payload))


@lru_cache(256)
def _names(sender: str, channel: str) -> tuple[Member, Channel]:
    return Member(sender), Channel(channel)


SPECIAL: dict[type, Codec] = {
    **{sort: _name(sort) for sort in (Member, Channel, Id, Epoch)},
    str: Codec(
        _pack_text, lambda text: text.decode(errors="surrogatepass") if type(text) is bytes else _only(text, str)
    ),
    float: Codec(lambda x: _only(x, (float, int)), lambda x: _only(x, (float, int))),
    Headers: Codec(lambda headers: _texts(headers_in(headers)), lambda headers: headers_from(_texts(headers))),
    Message: Codec(_pack_message, _unpack_message),
    Packed: Codec(lambda packed: _only(packed.data, bytes), lambda data: Packed(data=_only(data, bytes))),
}
