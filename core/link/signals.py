"""What the two ends of a link send each other. Payloads are numbered from 0, so a count is also the next number."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeVar

Payload = TypeVar("Payload")


class End(Enum):
    SENDER = auto()
    RECEIVER = auto()


# From the sender


@dataclass(frozen=True)
class Data(Generic[Payload]):
    number: int
    payload: Payload


@dataclass(frozen=True)
class Probe:
    """I have transmitted this many. Do you have them?"""

    count: int


# From the receiver


@dataclass(frozen=True)
class Ack:
    """I have stored this many."""

    count: int


@dataclass(frozen=True)
class Gap:
    """I have stored only this many, so go back."""

    count: int
