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


class Envelope(Details):
    """A message. `bounced` is the reason why one of the member's own came back."""

    body: str
    encoding: Literal["utf-8", "base64"]


def details(message: Message) -> Details:
    found: Details = {
        "id": message.id,
        "sender": message.sender,
        "channel": message.channel,
        "headers": dict(message.headers),
        "flags": list(message.flags),
    }
    if isinstance(message, Bounce):
        found["bounced"] = message.reason
    return found


def envelope(message: Message) -> Envelope:
    try:
        return {**details(message), "body": message.body.decode(), "encoding": "utf-8"}
    except UnicodeDecodeError:
        return {**details(message), "body": b64encode(message.body).decode(), "encoding": "base64"}


def fault_in(message: Message) -> str | None:
    """Why it must not be put among those that an application takes as good."""
    if isinstance(message, Bounce):
        return f"it bounced: {message.reason}"
    return f"it was flagged: {'; '.join(message.flags)}" if message.flags else None
