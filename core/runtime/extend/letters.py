"""Between the core's messages, whose content is opaque, and those that extensions read."""

from types import MappingProxyType
from typing import Any

from geeg.core.protocol.epochs import Epoch
from geeg.core.runtime.extend.running import LOG, Failed
from geeg.core.runtime.limits import NO_HEADERS, Limits, Payload
from geeg.spec import gateway as spec
from geeg.spec.extension.values import Amend, Headers, Message, Rewrite, headers_from, headers_in

NONE = headers_from({})

SPARE = 4096
"""How far an edge or a seal may take a body and its headers past their limits."""


class _Letter:
    """A message that is being filled in. A frozen dataclass's own constructor takes three times as long."""

    __slots__ = Message.__slots__


def opened(message: spec.Message) -> Message:
    payload: Payload = message.content.value
    letter: Any = _Letter()
    letter.id, letter.sender, letter.channel, letter.body = message.id, message.sender, message.channel, payload.body
    letter.headers = NONE if payload.headers is NO_HEADERS else headers_from(payload.headers)
    letter.__class__ = Message
    return letter  # type: ignore[no-any-return]


def changed(message: Message, change: Amend | Rewrite, limits: Limits) -> Message:
    """Raises `Refused` if the result cannot be sent."""
    if change.body is None and change.headers is None:
        return message
    check(change, limits)
    return message.after(change)


def check(change: Amend | Rewrite, limits: Limits) -> None:
    has_headers = change.headers is not None and change.headers is not NONE
    if has_headers or len(change.body or b"") > limits.max_body:
        try:
            limits.payload(change.body or b"", headers_in(change.headers or NONE))
        except TypeError:
            LOG.exception("an extension gave headers that cannot be sent")
            raise Failed("an extension failed") from None


def content(body: bytes, headers: Headers, epoch: Epoch | None, flags: tuple[str, ...] = ()) -> spec.Content:
    return spec.Content(
        Payload(body, NO_HEADERS if headers is NONE else MappingProxyType(headers_in(headers)), epoch, flags)
    )
