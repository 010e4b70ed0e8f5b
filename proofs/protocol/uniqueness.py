"""A request travels, perhaps is passed on, and comes back as a reply. It is in only one place at a time."""

from dataclasses import dataclass
from enum import Enum, auto

from geeg.core.protocol.signals import (
    Address,
    Create,
    Join,
    Membership,
    Ownership,
    Register,
    Release,
    Signal,
    Subscribe,
    Subscription,
    Unregister,
    Unsubscribe,
)
from geeg.proofs.protocol.matching import AnyCore, Matching
from geeg.spec.gateway import Channel
from geeg.spec.language import Packet, invariant


class Matter(Enum):
    MEMBERSHIP = auto()
    OWNERSHIP = auto()
    SUBSCRIPTION = auto()


@dataclass(frozen=True)
class Wait:
    """Who is waiting, and to hear about what."""

    member: Address
    matter: Matter
    channel: Channel | None = None


def wait_for(packet: Packet[Address, Signal]) -> Wait | None:
    match packet.message:
        case Register() | Unregister():
            return Wait(packet.source, Matter.MEMBERSHIP)
        case Membership():
            return Wait(packet.to, Matter.MEMBERSHIP)
        case Create(channel) | Release(channel):
            return Wait(packet.source, Matter.OWNERSHIP, channel)
        case Ownership(channel):
            return Wait(packet.to, Matter.OWNERSHIP, channel)
        case Subscribe(channel) | Unsubscribe(channel):
            return Wait(packet.source, Matter.SUBSCRIPTION, channel)
        case Join(channel, member):
            return Wait(member, Matter.SUBSCRIPTION, channel)
        case Subscription(channel):
            return Wait(packet.to, Matter.SUBSCRIPTION, channel)
    return None


def share_a_wait(p: Packet[Address, Signal], q: Packet[Address, Signal]) -> bool:
    wait = wait_for(p)
    return wait is not None and wait == wait_for(q)


class Uniqueness(Matching[AnyCore]):
    @invariant
    def a_wait_is_on_one_lane(self) -> bool:
        wire = self.concrete.wire
        return all(p.source == q.source and p.to == q.to for p in wire for q in wire if share_a_wait(p, q))

    @invariant
    def a_wait_is_on_its_lane_once(self) -> bool:
        return not any(share_a_wait(p, q) for p, q in self.concrete.wire.in_order())
