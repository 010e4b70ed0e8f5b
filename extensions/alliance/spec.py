"""What an alliance does, seen whole. It has no inner messages, routing or tickets: it remembers who said what."""

from dataclasses import dataclass
from typing import Final

from geeg.extensions import Channel, Headers, Id, Member, header
from geeg.extensions.alliance.routing import TO, channel_name, channel_named, member_name, unrouted
from geeg.spec.language import Fresh, Machine, action, reachable, require


@dataclass(frozen=True)
class Content:
    body: bytes
    headers: Headers


def content(body: bytes, headers: Headers) -> Content:
    """All passes unchanged, except that nobody's own routing headers do."""
    return Content(body, unrouted(headers))


@dataclass(frozen=True)
class Spoken:
    """One message goes out in the special member's name. Nothing in it says which ally spoke."""

    channel: Channel
    content: Content


@dataclass(frozen=True)
class Heard:
    """One message reaches each of these allies, and tells them the names of its sender and its channel."""

    allies: frozenset[Member]
    sender: str
    channel: str
    content: Content


@dataclass(frozen=True)
class Returned:
    """One bounce reaches each of these allies."""

    allies: frozenset[Member]
    reason: str
    channel: str
    content: Content


@dataclass(frozen=True)
class Kept:
    """No ally can take it, so it waits for the special member's own `receive`."""


class Representation(Machine):
    special: Final[Member]
    inner: Final[Channel]

    invited: set[Member]
    present: set[Member]
    author: dict[Id, Member]
    spoken: dict[Id, Spoken]
    """What has gone out, and may yet bounce."""

    def __init__(self, special: Member, inner: Channel) -> None:
        self.special, self.inner = special, inner

    def allies(self) -> frozenset[Member]:
        return frozenset(self.invited & self.present)

    @action
    def invite(self, member: Member) -> None:
        require(member != self.special)
        self.invited.add(member)

    @action
    def dismiss(self, member: Member) -> None:
        self.invited.discard(member)

    @action
    def join(self, member: Member) -> bool:
        require(member != self.special and member not in self.present)
        if member in self.invited:
            self.present.add(member)
        return member in self.present

    @action
    def leave(self, member: Member) -> None:
        require(member in self.present)
        self.present.remove(member)

    @action
    def speak(self, member: Member, id: Fresh[Id], body: bytes, headers: Headers) -> Spoken | None:
        """None is a bounce, at once and to that member."""
        require(member in self.present)
        to = header(headers, TO)
        if member not in self.invited or to is None or channel_named(to) == self.inner:
            return None
        self.author[id], self.spoken[id] = member, Spoken(channel_named(to), content(body, headers))
        return self.spoken[id]

    @action
    def hear(self, id: Id, sender: Member, channel: Channel, body: bytes, headers: Headers) -> Heard | Kept:
        require(sender != self.special and channel != self.inner)
        if not self.allies():
            return Kept()
        return Heard(self.allies(), member_name(sender), channel_name(channel), content(body, headers))

    @action
    def bounce(self, id: Id, reason: str) -> Returned | Kept:
        require(id in self.spoken and id in self.author)
        author, spoken = self.author.pop(id), self.spoken.pop(id)
        if author not in self.allies():
            return Kept()
        return Returned(frozenset({author}), reason, channel_name(spoken.channel), spoken.content)

    @reachable
    def an_author_has_left(self, id: Id) -> bool:
        return id in self.author and self.author[id] not in self.present
