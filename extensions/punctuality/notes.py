"""What passes between the parts and the coordinator."""

from dataclasses import dataclass

from geeg.extensions import Id
from geeg.extensions.punctuality.rules import Sighting, Time


@dataclass(frozen=True)
class Passed:
    """The message was distributed."""

    seen: Sighting
    stamp: Time
    """By its owner's clock. It only tells whether an answer has overtaken what it answers."""


@dataclass(frozen=True)
class Inquiry:
    """The message is held. May it pass?"""

    seen: Sighting


@dataclass(frozen=True)
class Ruling:
    id: Id
    refusal: str | None


@dataclass(frozen=True)
class Withdrawn:
    """The message of an inquiry will not be heard of again."""

    seen: Sighting
