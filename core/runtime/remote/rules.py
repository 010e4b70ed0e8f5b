"""What another organisation may send. The nodes are proved only against peers that keep the protocol.

So a signal reaches a node only if its source is that organisation's, and could have sent it at this point.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from geeg.core.protocol import MemberNode
from geeg.core.protocol.member import Status
from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import (
    Address,
    Closed,
    Create,
    Data,
    Deliver,
    Join,
    Membership,
    Ownership,
    Register,
    Release,
    Subscribe,
    Subscription,
    Unregister,
    Unsubscribe,
)
from geeg.core.runtime.amqp.address import fault_in_name
from geeg.core.runtime.limits import BROKER_LIMITS
from geeg.core.runtime.remote.batches import Departure, Referral
from geeg.core.runtime.remote.directory import Directory, prefix_of
from geeg.core.runtime.signals import Answered, Asking, Briefed
from geeg.spec.gateway import Bounce, Member

if TYPE_CHECKING:
    from geeg.core.runtime.remote.border import Border

UPWARD = (Data, Unsubscribe, Answered)
DOWNWARD = (Deliver, Closed, Subscription, Briefed)
"""From a subscriber to an owner, and back."""

UNTIMELY = "the protocol does not allow it now"
NOT_ADMINISTRATOR = "it is not from the administrator's organisation"

_prefix_of = lru_cache(1024)(prefix_of)


def fault(border: "Border", home: str, source: Address, to: Address, signal: Any) -> str | None:
    """Why a signal from an organisation must be set aside, if it must."""
    if type(signal) is Departure:
        return None if home == border.administrator else NOT_ADMINISTRATOR
    if to is None:
        return _to_administrator(border, home, source, signal.request if type(signal) is Asking else signal)
    if (seat := border.host.seats.get(to)) is None:
        return "it is for no member of this organisation"
    if source is None:
        if home != border.administrator:
            return NOT_ADMINISTRATOR
        return None if _from_administrator(border.directory, seat.node, signal) else UNTIMELY
    if type(signal) in UPWARD:
        return _to_owner(border.directory, home, source, to, signal)
    if type(signal) in DOWNWARD:
        referral = border.directory.owners.get((to, signal.channel))
        if referral is None or referral.owner is not source or referral.home != home:
            return "it is not from the owner of a channel to which the member subscribes"
        return None if _from_owner(seat.node, signal) else UNTIMELY
    return "no member sends that to another"


def _to_administrator(border: "Border", home: str, source: Address, signal: Any) -> str | None:
    owners = border.host.administrator.owner
    if border.administrator != border.organisation:
        return f"it is for the administrator, whose organisation is {border.administrator!r}"
    if any(name and len(name.value) > BROKER_LIMITS.max_name for name in (source, getattr(signal, "channel", None))):
        return "it has a name that is longer than any organisation's max_name"
    if source is not None and type(signal) is Register:
        return None
    if source is None or border.directory.homes.get(source) != home:
        return "its source is not registered to that organisation"
    match signal:
        case Create() | Subscribe():
            return None
        case Unregister() if source not in owners.values():
            return None
        case Release(channel) if owners.get(channel) is source:
            return None
    return UNTIMELY


def _from_administrator(directory: Directory, node: MemberNode, signal: Any) -> bool:
    match signal:
        case Membership(registered):
            return node.status is Status.ENTERING or (node.status is Status.EXITING and not registered)
        case Ownership(channel, owned) if channel in node.owned:
            phase = node.owned[channel].phase
            return phase is Phase.CREATING or (phase is Phase.RELEASING and not owned)
        case Asking(Join(channel), _, str(home)) if channel in node.owned:
            return node.owned[channel].phase is not Phase.CREATING and not fault_in_name(home)
        case Referral(channel, _, home) if not fault_in_name(home):
            return channel in node.joining and (node.me, channel) not in directory.owners
        case Subscription(channel, False):
            return channel in node.joining and (node.me, channel) not in directory.owners
    return False


def _to_owner(directory: Directory, home: str, source: Member, owner: Member, signal: Any) -> str | None:
    if directory.subscribers.get(link := (owner, signal.channel, source)) != home or link in directory.leaving:
        return "its source is not a subscriber from that organisation"
    if type(signal) is not Data:
        return None
    message = signal.outgoing.message
    if message.sender is not source or message.content.value.flags:
        return "its message is not its source's own"
    # Extensions are promised that no id comes twice.
    prefix, _, digits = message.id.value.partition("-")
    number = int(digits) if len(digits) < 20 and digits.isascii() and digits.isdigit() else 0
    if prefix != _prefix_of(home) or number <= directory.latest.get(home, 0):
        return "its id is not a new one of that organisation's"
    directory.latest[home] = number
    return None


def _from_owner(node: MemberNode, signal: Any) -> bool:
    channel = signal.channel
    if type(signal) is Subscription:
        return channel in node.joining or (channel in node.leaving and not signal.linked)
    if type(signal) is Deliver:
        message = signal.item.message if isinstance(signal.item, Bounce) else signal.item
        if (message.sender is node.me) == (message is signal.item) or message.content.value.flags:
            return False
    return type(signal) is Briefed or channel not in node.joining
