"""The lines of a log. Each is one JSON object, whose `step` names its class."""

from typing import TypeAlias

from msgspec import Struct

VERSION = 1


class _Line(Struct, tag_field="step", tag=str.lower, omit_defaults=True, gc=False): ...


class Content(Struct, omit_defaults=True, gc=False):
    body: bytes
    headers: dict[str, str] = {}


# Members and channels


class Register(_Line):
    member: str


class Unregister(_Line):
    member: str


class Create(_Line):
    member: str
    channel: str


class Destroy(_Line):
    member: str
    channel: str


class Release(_Line):
    channel: str


class Subscribe(_Line):
    member: str
    channel: str


class Unsubscribe(_Line):
    member: str
    channel: str


class Evict(_Line):
    owner: str
    channel: str
    member: str


# Messages


class Send(_Line):
    """`content` is as the hooks left it. They rule out the `excluded`, or else all but `only`."""

    member: str
    channel: str
    id: str
    content: Content | None = None
    excluded: list[str] | None = None
    only: list[str] | None = None


class Distribute(_Line):
    """It has one of the last three if, and only if, the hooks amended the message."""

    sender: str
    channel: str
    id: str
    content: Content | None = None
    excluded: list[str] | None = None
    only: list[str] | None = None


class Bounce(_Line):
    sender: str
    channel: str
    id: str
    rejected: bool = False


class Receive(_Line):
    """The item as it arrived, before any hook."""

    member: str
    channel: str
    id: str
    sender: str
    content: Content | None = None
    bounced: bool = False


class Transfer(_Line):
    taken: Receive
    sent: Send


# The order among processes


class Tell(_Line):
    """This process has now sent so many batches of signals to another."""

    to: str
    count: int


class Hear(_Line):
    """What follows may depend on so many of another's batches."""

    source: str
    count: int


# How things stand


class Start(_Line):
    """The first line, with this process's part of the state. A `part` takes up where the one before it stopped."""

    version: int
    recording: str = ""
    part: int = 0
    process: str | None = None
    told: dict[str, int] = {}
    heard: dict[str, int] = {}
    members: list[str] = []
    owners: dict[str, str] = {}
    open: dict[str, list[str]] = {}
    evicted: list[tuple[str, str]] = []
    gate_in: list[Send] = []
    gate_out: list[Receive] = []


class Stop(_Line):
    """How many messages are left in this process: in each member's gate-in, and in each one's gate-out."""

    gate_in: dict[str, int] = {}
    gate_out: dict[str, int] = {}


_Change: TypeAlias = Register | Unregister | Create | Destroy | Release | Subscribe | Unsubscribe | Evict
Line: TypeAlias = _Change | Send | Distribute | Bounce | Receive | Transfer | Tell | Hear | Start | Stop
