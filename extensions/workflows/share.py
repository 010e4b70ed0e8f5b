"""What one member stores of a process, and what it tells the others."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from geeg.extensions import Member
from geeg.extensions.workflows.deployment import Deployment, Setting
from geeg.extensions.workflows.plan import Token
from geeg.extensions.workflows.site import Move, Site
from geeg.extensions.workflows.spec import Mark
from geeg.spec.language import Machine

Name: TypeAlias = tuple[Member, str]
"""A process's owner, and its plan's name."""


@dataclass(frozen=True, slots=True)
class Claim:
    """Tokens that a component has won from its rivals."""

    component: str
    marks: tuple[Mark, ...]


@dataclass(frozen=True, slots=True)
class Call:
    """A request that waits for its partner. Its token stays until the answer takes it."""

    component: str
    mark: Mark
    partner: str
    operation: str


class TokenSite(Site[Token]): ...


class Share(Machine):
    deployment: Deployment
    site: TokenSite
    is_open: bool = False
    """Every member has its share, so requests can come."""
    claims: set[Claim]
    """Those that were won at another member, and whose computation has failed here."""
    calls: dict[int, Call]
    settings: dict[tuple[str, str], Setting]
    """By component and instance."""
    requests: dict[str, tuple[Token | None, Token | None]]
    """The reply and the end, so far, for each of the member's own requests that it has not forgotten."""
    messages: int = 0
    """How many batches it has sent and received."""

    def __init__(self, deployment: Deployment, me: Member) -> None:
        self.deployment, self.site = deployment, TokenSite(me)


@dataclass(frozen=True, slots=True)
class Batch:
    """All that one step sends to one member."""

    process: Name
    deployment: str
    moves: tuple[Move[Token], ...]
    claims: tuple[Claim, ...]
    ended: tuple[str, ...]
    """Instances that had settings of their own."""


class Order(Enum):
    OPEN = auto()
    REMOVE = auto()
    CONFIRM = auto()


@dataclass(frozen=True, slots=True)
class Census:
    """Asks for the tokens of one instance, or of all."""

    instance: str | None
    skipped: int


Matter: TypeAlias = Deployment | Order | Setting | Census


@dataclass(frozen=True, slots=True)
class Question:
    """Only a process's owner asks one. With no ticket, it wants no answer."""

    ticket: int | None
    process: str
    matter: Matter


@dataclass(frozen=True, slots=True)
class Answer:
    ticket: int
    refusal: str = ""
    tokens: tuple[tuple[str, Token], ...] = ()
