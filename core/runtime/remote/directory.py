"""Which organisation runs each member that this one deals with. All of it rests on the administrator's word.

A name can pass to another organisation while an old subscription of that name is still ending. So only the
administrator keeps organisations by member, and the others keep them by subscription.
"""

from hashlib import sha256
from typing import TypeAlias

from geeg.core.runtime.remote.batches import Referral
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import Machine

Link: TypeAlias = tuple[Member, Channel, Member]
"""An owner, its channel and a subscriber."""


class Directory(Machine):
    homes: dict[Member, str]
    """At the administrator."""
    visited: dict[Member, set[str]]
    """There too: the organisations of the owners that each member has asked to subscribe."""
    subscribers: dict[Link, str]
    """At an owner, from the Join until the reply that refuses or unlinks."""
    leaving: set[Link]
    """Those whose Unsubscribe has come. It may wait in a held lane."""
    owners: dict[tuple[Member, Channel], Referral]
    """At a subscriber, from the Referral until that reply."""
    early: dict[tuple[Member, Channel], int]
    """The number of the queue in which signals wait that have overtaken their Referral."""
    latest: dict[str, int]
    """For each organisation, the number in the id of its latest message here."""


def prefix_of(organisation: str) -> str:
    """What the ids of its messages start with."""
    return sha256(organisation.encode()).hexdigest()[:16]
