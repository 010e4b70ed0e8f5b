"""What a composite and the channels that it reads tell each other."""

from dataclasses import dataclass

from geeg.extensions import Channel, Headers, Id


@dataclass(frozen=True)
class Claim:
    """From now on the composite may carry this channel's messages to these channels, and to no others."""

    turn: bytes
    targets: frozenset[Channel]


@dataclass(frozen=True)
class Ask:
    turn: bytes


@dataclass(frozen=True)
class Answer:
    """To a claim or a question."""

    turn: bytes
    is_claimed: bool
    """Whether the channel has a claim of the composite that is answered."""
    others: frozenset[Channel]
    """The targets that other composites have claimed."""


@dataclass(frozen=True)
class Withdrawn:
    """The owner has disabled Composition, and so the claim that was made in this turn is gone."""

    turn: bytes


@dataclass(frozen=True)
class Echo:
    """The composite's own message, as it was distributed."""

    id: Id
    body: bytes
    headers: Headers
