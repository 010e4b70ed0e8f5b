"""What the runtime sends beside the core's signals. Each names its lane's channel, as those do."""

from dataclasses import dataclass
from typing import TypeAlias

from geeg.core.protocol.epochs import Answer, Notice
from geeg.core.protocol.signals import Join, Register, Signal, Subscribe
from geeg.core.runtime.codec import Packed
from geeg.spec.extension.values import Headers, headers_from
from geeg.spec.gateway import Channel, Member


@dataclass(frozen=True, slots=True)
class Papers:
    """What a member shows to those who decide its request."""

    headers: Headers
    edges: frozenset[str]
    """The names of the edges that it has enabled."""


NO_PAPERS = Papers(headers_from({}), frozenset())


@dataclass(frozen=True, slots=True)
class Asking:
    request: Register | Subscribe | Join
    papers: Papers
    home: str | None = None
    """With a Join, the organisation of the one who asks, on the administrator's word."""

    @property
    def channel(self) -> Channel | None:
        return self.request.channel


@dataclass(frozen=True, slots=True)
class Note:
    """What a channel's extension tells its edge at one subscriber."""

    extension: str
    notice: Packed


@dataclass(frozen=True, slots=True)
class Briefed:
    """An epoch's notice, with a note for each edge that is to act, in order."""

    channel: Channel
    notice: Notice
    notes: tuple[Note, ...]


@dataclass(frozen=True, slots=True)
class Answered:
    channel: Channel
    answer: Answer


Name: TypeAlias = Member | Channel


@dataclass(frozen=True, slots=True)
class Memo:
    """What one extension sends another. It travels apart from the lanes."""

    source: Name
    to: Name
    kind: str
    """The note's class, as `module:QualifiedName`."""
    note: Packed
    is_returned: bool = False
    """Whether it is on its way back, since nothing at `source` took it."""


Traffic: TypeAlias = Signal | Asking | Briefed | Answered
