"""Where extensions have their say. Each hook is an oracle, so whatever is proved holds for every answer.

An answer of None lets the request or the message pass unchanged.
"""

from dataclasses import dataclass
from typing import TypeAlias

from geeg.spec.gateway.messages import Bounce, Content, Item, Member, Message, Outgoing, Reject
from geeg.spec.language import Oracle, refuse


@dataclass(frozen=True, slots=True)
class Amend:
    """Pass the message on with this content, and not to these members."""

    content: Content
    excluded: frozenset[Member]


@dataclass(frozen=True, slots=True)
class Hold:
    """Not yet: the message stays at the head of its lane."""


Admit: TypeAlias = Oracle[Reject | None]
"""At the administrator or an owner, asked about a member who wants to register or to subscribe."""

PreDeliver: TypeAlias = Oracle[Amend | Reject | None]
"""At the sender, asked about a new message."""

Relay: TypeAlias = Oracle[Amend | Reject | Hold | None]
"""At the owner, asked about a message before it is distributed."""

PostDeliver: TypeAlias = Oracle[Content | None]
"""At the receiver, asked about a message as it is taken."""

NOBODY: frozenset[Member] = frozenset()


def pre_delivered(message: Message, pre_deliver: PreDeliver) -> Outgoing:
    """What enters the sender's gate-in. A rejection refuses the call."""
    answer = pre_deliver(message)
    if answer is None:
        return Outgoing(message, NOBODY)
    if isinstance(answer, Reject):
        refuse(answer.reason)
    return Outgoing(message.saying(answer.content), answer.excluded)


def post_delivered(item: Item, post_deliver: PostDeliver) -> Item:
    """What leaves the receiver's gate-out."""
    if isinstance(item, Bounce):
        return item
    content = post_deliver(item)
    return item if content is None else item.saying(content)


def forwarded(item: Item, post_deliver: PostDeliver) -> Content:
    """What a transfer sends on. Only a message can be transferred."""
    taken = post_delivered(item, post_deliver)
    if isinstance(taken, Bounce):
        refuse("the next item is a bounce, which can only be received")
    return taken.content
