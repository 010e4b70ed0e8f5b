"""A message as JSON, and where one belongs for an application that knows nothing of bounces and flags."""

from base64 import b64encode
from typing import Literal, NotRequired, TypedDict

from geeg.core.runtime import Bounce, Message


class Details(TypedDict):
    id: str
    sender: str
    channel: str
    headers: dict[str, str]
    flags: list[str]
    bounced: NotRequired[str]


class Content(TypedDict):
    body: str
    encoding: Literal["utf-8", "base64"]


class Envelope(Details, Content):
    """A message. `bounced` is the reason why one of the member's own came back."""


def details(message: Message) -> Details:
    found: Details = {
        "id": message.id,
        "sender": message.sender,
        "channel": message.channel,
        "headers": dict(message.headers),
        "flags": list(map(in_utf8, message.flags)),
    }
    if isinstance(message, Bounce):
        found["bounced"] = in_utf8(message.reason)
    return found


def content(body: bytes) -> Content:
    try:
        return {"body": body.decode(), "encoding": "utf-8"}
    except UnicodeDecodeError:
        return {"body": b64encode(body).decode(), "encoding": "base64"}


def envelope(message: Message) -> Envelope:
    return {**details(message), **content(message.body)}


def fault_in(message: Message) -> str | None:
    """Why it must not be put among those that an application takes as good."""
    if isinstance(message, Bounce):
        return in_utf8(f"it bounced: {message.reason}")
    return in_utf8(f"it was flagged: {'; '.join(message.flags)}") if message.flags else None


def in_utf8(text: str) -> str:
    """An extension's words may quote a lone surrogate, as JSON can hold one."""
    return text.encode(errors="backslashreplace").decode()
