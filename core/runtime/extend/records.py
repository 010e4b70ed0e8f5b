"""What is stored of the places where extensions run, beside each extension's own machine.

A class is given by its stored name, and an enabled extension by its serial.
"""

from dataclasses import dataclass
from enum import Enum, auto

from geeg.core.protocol.epochs import OWNER, Epoch, Switchboard, Terminal
from geeg.core.runtime.codec import Packed
from geeg.core.runtime.signals import Note
from geeg.spec.extension.combining import Waiting
from geeg.spec.gateway import Channel, Id, Member
from geeg.spec.language import Machine


@dataclass(frozen=True)
class Edition:
    """Of the class that stored an extension's state."""

    migrations: int
    forms: bytes
    """Each field's, by name."""


class Shelf(Machine):
    """The extensions at one place."""

    serial: int = 0
    classes: dict[int, str]
    editions: dict[int, Edition]
    stack: tuple[int, ...] = ()
    kept: frozenset[int] = frozenset()
    renewing: set[int]
    """Those that have written, and are yet to be asked whether they want a new configuration."""


@dataclass(frozen=True)
class Setting:
    extension: str
    config: Packed


class Verb(Enum):
    ENABLE = auto()
    CONFIGURE = auto()
    DISABLE = auto()


@dataclass(frozen=True)
class Change:
    """What happens to an extension when a switch is done."""

    verb: Verb
    serial: int
    config: Packed | None = None
    followers: tuple[int, ...] = ()
    """It goes ahead of the first of these that is still on."""


class Switching(Machine):
    """A channel at its owner."""

    board: Switchboard
    plans: dict[Epoch, tuple[Setting, ...]]
    """For this epoch and the next, each extension that has an edge, in order."""
    change: Change | None = None
    leavers: set[Member]
    """Those who have left since the last switch began."""
    held: dict[Id, Waiting]

    def __init__(self) -> None:
        self.board = Switchboard(OWNER)


@dataclass(frozen=True, slots=True)
class Heard:
    """One epoch's notes, each with the edge that was enabled when it came, if one was."""

    notes: tuple[tuple[Note, int | None], ...]
    until: int | None = None
    """Once the epoch is over, the position in the inbox of the last item that can be of it."""


class Hearing(Machine):
    """A member's subscriptions that have had a notice."""

    terminals: dict[Channel, Terminal]
    heard: dict[tuple[Channel, Epoch], tuple[Heard, ...]]
    """One who subscribes again may hear of an epoch again. The oldest is first."""
