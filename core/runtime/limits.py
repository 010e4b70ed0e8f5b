"""The stated limits, and the checks that turn a caller's arguments into values that cannot change."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from geeg.core.protocol.epochs import Epoch
from geeg.spec.language import refuse

NO_HEADERS: Mapping[str, str] = MappingProxyType({})
_SURROGATE = re.compile(r"[\ud800-\udfff]")

DISK_INBOX = 16 * 1024 * 1024
"""What `max_inbox` is by default where inboxes are in a file."""

MAX_NOTE = 9 * 1024 * 1024
"""Bytes in a note from one extension to another, as a file has it. One can carry a broker's largest message."""


class Payload:
    """What a `Content` wraps. It is hashed by identity, so carrying a body never reads it."""

    __slots__ = ("body", "epoch", "flags", "headers")

    def __init__(
        self, body: bytes, headers: Mapping[str, str], epoch: Epoch | None = None, flags: tuple[str, ...] = ()
    ) -> None:
        self.body, self.headers, self.epoch, self.flags = body, headers, epoch, flags


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_name: int = 255
    """Characters in the name of a member or a channel."""
    max_body: int = 1024 * 1024
    """Bytes in a body."""
    max_headers: int = 16 * 1024
    """Characters in one message's headers, names and values together."""
    max_inbox: int = 16 * 1024
    """Messages and bounces that one member has not yet acknowledged, read or not."""

    def __post_init__(self) -> None:
        for option, limit in vars(self).items():
            if type(limit) is not int:
                raise TypeError(f"{option} must be an int, not {type(limit).__name__}")
            if limit < 1:
                raise ValueError(f"{option} must be at least 1, not {limit}")

    def name(self, name: object, what: str = "name") -> str:
        if type(name) is str and name.isascii() and len(name) <= self.max_name:
            return name
        text = _text(name, f"a {what}")
        if len(text) > self.max_name:
            refuse(f"the {what} has {len(text):,} characters, and max_name is {self.max_name:,}")
        return text

    def payload(self, body: object, headers: object) -> Payload:
        if type(body) is not bytes or len(body) > self.max_body:
            body = self._body(body)
        return Payload(body, NO_HEADERS if headers is None else self._headers(headers))

    def _body(self, body: object) -> bytes:
        if not isinstance(body, bytes | bytearray | memoryview):
            hint = "; call .encode() on it" if isinstance(body, str) else ""
            raise TypeError(f"a body must be bytes, not {type(body).__name__}{hint}")
        try:
            view = memoryview(body)
        except ValueError:
            refuse("the body is a memoryview that has been released")
        with view:
            if view.nbytes > self.max_body:
                refuse(f"the body has {view.nbytes:,} bytes, and max_body is {self.max_body:,}")
            return view.tobytes()

    def _headers(self, headers: object) -> Mapping[str, str]:
        if not isinstance(headers, Mapping):
            raise TypeError(f"headers must be a mapping from str to str, not {type(headers).__name__}")
        copy, size = {}, 0
        for name, value in headers.items():
            if not (type(name) is type(value) is str and name.isascii() and value.isascii()):
                name, value = _text(name, "a header's name"), _text(value, f"the header {name!r:.80}")
            copy[name] = value
            size += len(name) + len(value)
            if size > self.max_headers:
                refuse(f"the headers have more characters than max_headers, which is {self.max_headers:,}")
        return MappingProxyType(copy)


BROKER_LIMITS = Limits(max_name=4096, max_body=8 * 1024 * 1024, max_headers=256 * 1024)
"""The most that these three can be with a broker, so that any message fits in a frame."""


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    if not value.isascii() and _SURROGATE.search(value):
        refuse(f"{what} has a lone surrogate, which UTF-8 cannot encode")
    return str.__str__(value)  # The plain text of a subclass, such as a StrEnum.
