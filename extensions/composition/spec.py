"""What composites do, seen whole: every message goes along every path once, and each path keeps its order."""

from dataclasses import dataclass

from geeg.extensions import Channel, Headers, Id, Member, Message, Send
from geeg.extensions.composition.filters import passes
from geeg.extensions.composition.routes import Route, copy_of
from geeg.spec.language import Machine, action, invariant, require


@dataclass(frozen=True)
class Post:
    """A message that was distributed."""

    sender: Member
    channel: Channel
    body: bytes
    headers: Headers
    place: int
    """Among all distributions."""
    origin: int
    """The place of its original, which is its own unless it is a copy."""


@dataclass(frozen=True)
class Copy:
    composite: Member
    cause: Id
    target: Channel


class Paths(Machine):
    routes: set[tuple[Member, Route]]
    posts: dict[Id, Post]
    count: int = 0
    unheard: set[tuple[Member, Id]]
    owed: set[Copy]

    copied: set[tuple[Id, Id]]
    """Each cause with each of its copies."""
    same_path: set[tuple[Id, Id]]
    """Each two messages, the earlier first, that have come by the same members and channels from their originals."""

    @action
    def reroute(self, composite: Member, routes: frozenset[Route]) -> None:
        self.routes = {each for each in self.routes if each[0] != composite} | {(composite, each) for each in routes}

    @action
    def publish(self, message: Message, hearers: frozenset[Member]) -> None:
        """An original is distributed."""
        require(message.id not in self.posts)
        alike = {each for each in self.peers(message.sender, message.channel) if self.is_original(each)}
        self.post(message, self.count, alike, hearers)

    @action
    def carry(self, composite: Member, id: Id) -> None:
        """A composite takes a message, and owes a copy for each route from its channel whose filter it passes."""
        require((composite, id) in self.unheard)
        require(not any(member == composite and self.is_ahead(other, id) for member, other in self.unheard))
        self.unheard.remove((composite, id))
        post = self.posts[id]
        self.owed |= {
            Copy(composite, id, route.target)
            for member, route in self.routes
            if member == composite and route.source == post.channel and passes(route.filter, post.headers)
        }

    @action
    def deliver(self, copy: Copy, id: Id, body: bytes, headers: Headers, hearers: frozenset[Member]) -> Send:
        """A copy is sent, and is distributed with the content that its channel's extensions make of it."""
        require(id not in self.posts)
        send = self.bounce(copy)
        peers = self.peers(copy.composite, copy.target)
        alike = {
            each
            for cause, each in self.copied
            if each in peers and (cause == copy.cause or self.share_a_path(cause, copy.cause))
        }
        self.copied.add((copy.cause, id))
        self.post(
            Message(id, copy.composite, copy.target, body, headers), self.posts[copy.cause].origin, alike, hearers
        )
        return send

    @action
    def bounce(self, copy: Copy) -> Send:
        """A copy is sent, and gets no further."""
        require(copy in self.owed)
        require(not any(self.is_owed_ahead(other, copy) for other in self.owed))
        self.owed.remove(copy)
        return copy_of(self.message(copy.cause), copy.target)

    def post(self, message: Message, origin: int, alike: set[Id], hearers: frozenset[Member]) -> None:
        self.posts[message.id] = Post(
            message.sender, message.channel, message.body, message.headers, self.count, origin
        )
        self.count += 1
        self.same_path |= {(each, message.id) for each in alike}
        self.unheard |= {(member, message.id) for member in hearers}

    def message(self, id: Id) -> Message:
        post = self.posts[id]
        return Message(id, post.sender, post.channel, post.body, post.headers)

    def peers(self, sender: Member, channel: Channel) -> set[Id]:
        return {id for id, post in self.posts.items() if post.sender == sender and post.channel == channel}

    def is_original(self, id: Id) -> bool:
        return self.posts[id].origin == self.posts[id].place

    def share_a_path(self, one: Id, other: Id) -> bool:
        return (one, other) in self.same_path or (other, one) in self.same_path

    def is_ahead(self, first: Id, second: Id) -> bool:
        """Among one sender's messages on one channel."""
        one, other = self.posts[first], self.posts[second]
        return one.sender == other.sender and one.channel == other.channel and one.place < other.place

    def is_owed_ahead(self, first: Copy, second: Copy) -> bool:
        is_beside = first.composite == second.composite and first.target == second.target
        return is_beside and self.is_ahead(first.cause, second.cause)

    @invariant
    def each_path_delivers_once_and_in_order(self) -> bool:
        """Of two messages that came by one path, the later has a later original, and so not the same one."""
        return all(self.posts[first].origin < self.posts[second].origin for first, second in self.same_path)

    # What the induction needs

    @invariant
    def only_posts_are_spoken_of(self) -> bool:
        return (
            all(id in self.posts for _, id in self.unheard)
            and all(copy.cause in self.posts for copy in self.owed)
            and all(first in self.posts and second in self.posts for first, second in self.copied | self.same_path)
            and all(post.origin <= post.place < self.count for post in self.posts.values())
        )

    @invariant
    def a_path_ends_in_one_senders_messages(self) -> bool:
        return all(self.is_ahead(first, second) for first, second in self.same_path)

    @invariant
    def a_copy_has_the_origin_of_its_cause(self) -> bool:
        return all(self.posts[cause].origin == self.posts[copy].origin for cause, copy in self.copied)

    @invariant
    def what_is_owed_was_taken_in_order(self) -> bool:
        return not any(
            copy.composite == member and (id == copy.cause or self.is_ahead(id, copy.cause))
            for copy in self.owed
            for member, id in self.unheard
        )

    @invariant
    def what_was_copied_was_taken_and_sent_in_order(self, cause: Id, id: Id, other: Id) -> bool:
        if (
            (cause, id) not in self.copied
            or other not in self.posts
            or not (other == cause or self.is_ahead(other, cause))
        ):
            return True
        post = self.posts[id]
        return (post.sender, other) not in self.unheard and Copy(post.sender, other, post.channel) not in self.owed
