"""Between the core's messages, whose content is opaque, and those that extensions read."""

from types import MappingProxyType

from geeg.core.protocol.epochs import Epoch
from geeg.core.runtime.limits import NO_HEADERS, Limits, Payload
from geeg.spec import gateway as spec
from geeg.spec.extension.values import Amend, Headers, Message, Rewrite, headers_from, headers_in

NONE = headers_from({})

SPARE = 4096
"""How far an edge or a seal may take a body and its headers past their limits."""


def opened(message: spec.Message) -> Message:
    payload: Payload = message.content.value
    headers = headers_from(payload.headers) if payload.headers else NONE
    return Message(message.id, message.sender, message.channel, payload.body, headers)


def changed(message: Message, change: Amend | Rewrite, limits: Limits) -> Message:
    """Raises `Refused` if the result is too large."""
    if change.body is None and change.headers is None:
        return message
    limits.payload(change.body or b"", None if change.headers is None else headers_in(change.headers))
    return message.after(change)


def content(body: bytes, headers: Headers, epoch: Epoch | None, flags: tuple[str, ...] = ()) -> spec.Content:
    return spec.Content(
        Payload(body, NO_HEADERS if headers is NONE else MappingProxyType(headers_in(headers)), epoch, flags)
    )
