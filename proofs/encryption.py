"""The real Encryption and Keyring classes, called as the gateway calls them, make a private channel."""

from typing import Annotated

from geeg.extensions import Amend, Channel, Drop, Flag, Member, Message, Reject, Request, Rewrite
from geeg.extensions.encryption.cipher import (
    Plain,
    Way,
    context_of,
    decrypt,
    encrypt,
    no_headers,
    packed,
    unpacked,
)
from geeg.extensions.encryption.extension import (
    NOT_A_READER,
    WRONG_KEY,
    Encryption,
    Keyring,
    PrivateKey,
    Readers,
    Wrapped,
    key_in,
)
from geeg.extensions.encryption.spec import PrivateChannel
from geeg.extensions.rosters import key_of
from geeg.spec.language import Explore, Machine, Refinement, action, invariant, require, step, view


class EncryptedChannel(Machine):
    """Each leg of a message is one step, since one epoch decides it and no hook writes anything for it."""

    owner: Encryption
    edges: dict[Member, Keyring]
    newest: Readers
    """The configuration that subscribers last heard of."""
    is_switching: bool = True
    is_enabled: bool = False
    subscribers: set[Member]
    departed: set[Member]
    """Those who left while it was being enabled. It hears of them once it is."""
    secrets: set[bytes]
    handed: set[tuple[Member, bytes, int]]
    """Each member that ever had a notice with a key in it, with that key's secret and generation."""

    def __init__(self, owner: Member, channel: Channel, key: PrivateKey, secret: bytes) -> None:
        self.newest = Readers(frozenset((member, key.public) for member in Member), secret, 0)
        self.owner = Encryption(self.newest, owner, channel, 0)
        self.edges = {member: Keyring(key, member, 0) for member in Member}
        self.secrets = {secret}

    def notice(self, config: Readers, member: Member) -> Wrapped | None:
        return self.owner.notice(config, self.owner.channel, member)

    def can_read(self, member: Member) -> bool:
        """Whether the member has the private key that is listed for it."""
        public = key_of(self.owner.config.keys, member)
        return public is not None and public in self.edges[member].keys

    def tell(self, config: Readers, member: Member) -> None:
        if self.notice(config, member) is not None:
            self.handed.add((member, config.secret, config.generation))

    def begin(self, config: Readers) -> None:
        self.newest, self.is_switching = config, True
        for member in self.subscribers:
            self.tell(config, member)

    # Keys

    @action
    def change_key(self, member: Member, key: PrivateKey) -> None:
        edge = self.edges[member]
        before = dict(edge.keys)
        edge.config = key
        edge.configured()
        assert before.keys() <= edge.keys.keys(), "what could be read stays readable, however late"
        assert edge.keys.get(key.public) == key, "and so is what is wrapped for the new key"

    @action
    def configure(
        self,
        keys: frozenset[tuple[Member, bytes]],
        generation: Annotated[int, Explore(0, 1)],
        secret: bytes,
        anew: bool,
    ) -> None:
        """The caller gives the secret that is in use. With `anew`, it is disabled and enabled again."""
        require(not self.is_switching)
        require(secret not in self.secrets, "`fresh` draws a secret that was never drawn before")
        self.secrets.add(secret)
        config = self.owner.started(Readers(keys, self.newest.secret, generation), secret)
        if anew:
            self.owner, self.is_enabled = Encryption(config, self.owner.owner, self.owner.channel, 0), False
        self.begin(config)

    @action
    def renew(self) -> None:
        require(not self.is_switching)
        if (config := self.owner.renewed()) is not None:
            self.begin(config)

    @action
    def commit(self) -> None:
        require(self.is_switching)
        self.owner.config, self.is_switching = self.newest, False
        self.owner.configured()
        if not self.is_enabled:
            for member in self.departed:
                self.owner.joined(member)
                self.owner.left(member)
            self.departed.clear()
            for member in self.subscribers:
                self.owner.members.add(member)
                self.owner.joined(member)
        self.is_enabled = True

    @action
    def rotate(self) -> None:
        require(self.is_enabled)
        assert self.owner.rotate() > self.newest.generation, "nobody has had the key that it names"

    @action
    def join(self, member: Member) -> None:
        """Whatever `admit` answers, since the configuration may be about to change."""
        require(member not in self.subscribers)
        is_admitted = self.owner.admit(Request(member, self.owner.channel, no_headers())) is None
        assert is_admitted == (key_of(self.owner.config.keys, member) is not None), "it admits just the readers"
        self.subscribers.add(member)
        self.tell(self.newest, member)
        if self.is_enabled and self.is_switching:
            self.tell(self.owner.config, member)
        if self.is_enabled:
            self.owner.members.add(member)
            self.owner.joined(member)

    @action
    def leave(self, member: Member) -> None:
        require(member in self.subscribers)
        self.subscribers.remove(member)
        if self.is_enabled:
            self.owner.members.remove(member)
            self.owner.left(member)
        else:
            self.departed.add(member)

    @action
    def use_key(self, member: Member, secret: bytes, generation: Annotated[int, Explore(0, 1)]) -> None:
        """A member finds that a key which it was once handed is the newest."""
        require((member, secret, generation) in self.handed)
        kept = Readers(self.newest.keys, secret, generation)
        require(key_in(kept, self.owner.channel) == key_in(self.newest, self.owner.channel))

    # Messages

    @action
    def send(self, message: Message, bounces: bool) -> Message | None:
        """Gives what the owner's `screen` makes of it, or the sender's edge of its bounce."""
        require(self.is_sendable(message) and self.can_read(message.sender))
        edge, notice = self.edges[message.sender], self.notice(self.owner.config, message.sender)
        if not isinstance(amend := edge.pre_deliver(message, notice), Amend):
            return None
        wire = message.after(amend)
        assert wire == self.ciphertext(message, Way.TO_OWNER) and not amend.excluded, "it crosses the link sealed"
        answer = edge.post_deliver(wire, notice) if bounces else self.owner.screen(wire)
        return wire.after(answer) if isinstance(answer, Rewrite) else None

    @action
    def distribute(self, message: Message, receiver: Member) -> Message | None:
        """`message` is what the other extensions made of it. Gives what the receiver's edge makes of that."""
        require(self.is_sendable(message) and receiver != message.sender and self.can_read(receiver))
        wire = message.after(self.owner.seal(message))
        assert wire == self.ciphertext(message, Way.FROM_OWNER), "it crosses the link sealed"
        answer = self.edges[receiver].post_deliver(wire, self.notice(self.owner.config, receiver))
        return wire.after(answer) if isinstance(answer, Rewrite) else None

    @action
    def shut_out(self, message: Message, receiver: Member) -> None:
        require(self.is_sendable(message) and receiver in self.subscribers)
        answer, config = self.owner.relay(message), self.owner.config
        is_excluded = answer is not None and receiver in answer.excluded
        assert is_excluded == (key_of(config.keys, receiver) is None), "just the readers get it"
        if not self.can_read(message.sender):
            edge, notice = self.edges[message.sender], self.notice(config, message.sender)
            reason = NOT_A_READER if key_of(config.keys, message.sender) is None else WRONG_KEY
            assert edge.pre_deliver(message, notice) == Reject(reason), "one who cannot seal it sends nothing"
            assert edge.post_deliver(message, notice) == Flag(WRONG_KEY), "and what it gets is flagged"

    @action
    def garble(self, message: Message, has_key: bool) -> None:
        """Anyone may put any bytes on a link, and a reader may seal bytes that are no message."""
        require(self.is_sendable(message) and self.can_read(message.sender))
        key = key_in(self.owner.config, message.channel)
        context = context_of(Way.TO_OWNER, message.id, message.sender, message.channel)
        wire = message.after(Rewrite(encrypt(key, context, message.body))) if has_key else message
        if (data := decrypt(key, context, wire.body)) is None or unpacked(data) is None:
            edge, notice = self.edges[message.sender], self.notice(self.owner.config, message.sender)
            assert isinstance(self.owner.screen(wire), Drop), "the owner drops what does not open"
            assert isinstance(edge.post_deliver(wire, notice), Flag), "and an edge flags it"

    def is_sendable(self, message: Message) -> bool:
        is_ours = message.channel == self.owner.channel and message.sender in self.subscribers
        return self.is_enabled and is_ours

    def ciphertext(self, message: Message, way: Way) -> Message:
        context = context_of(way, message.id, message.sender, message.channel)
        body = encrypt(
            key_in(self.owner.config, message.channel), context, packed(Plain(message.body, message.headers))
        )
        return Message(message.id, message.sender, message.channel, body, no_headers())

    @invariant
    def the_extension_knows_the_subscribers(self, member: Member) -> bool:
        return (member in self.owner.members) == (self.is_enabled and member in self.subscribers)

    @invariant
    def each_member_has_its_own_edge(self, member: Member) -> bool:
        return self.edges[member].me == member

    @invariant
    def switches_go_forward(self) -> bool:
        current, newest = self.owner.config, self.newest
        is_later = current.secret != newest.secret or current.generation < newest.generation
        return (
            (self.is_switching or (self.is_enabled and current == newest))
            and {current.secret, newest.secret} <= self.secrets
            and (is_later or not (self.is_switching and self.is_enabled))
            and 0 <= newest.generation <= self.owner.wanted
            and not (self.is_enabled and self.departed)
        )

    @invariant
    def no_later_key_is_out(self) -> bool:
        return all(
            secret in self.secrets and (secret != self.newest.secret or generation <= self.newest.generation)
            for _, secret, generation in self.handed
        )


class EncryptionIsPrivate(Refinement[PrivateChannel, EncryptedChannel]):
    survivors = {
        "EncryptedChannel.*": "It stands for the gateway, and never runs.",
        "Encryption.left: 1 -> 2": "A generation need only be above the last.",
        "Encryption.rotate: 1 -> 2": "The same.",
    }

    @view
    def subscribers(self) -> set[Member]:
        return self.concrete.subscribers

    @step(EncryptedChannel.configure, EncryptedChannel.renew)
    def switch(self) -> None:
        channel = self.concrete
        if channel.is_switching:
            self.abstract.new_key(frozenset(member for member in channel.subscribers if self.is_listed(member)))
        else:
            self.abstract.settle()

    @step(EncryptedChannel.join)
    def join(self, member: Member) -> None:
        self.abstract.join(member, self.is_listed(member))

    @step(EncryptedChannel.send)
    def send(self, message: Message) -> None:
        self.abstract.send(message)

    @step(EncryptedChannel.distribute)
    def distribute(self, message: Message) -> None:
        self.abstract.distribute(message)

    @step(EncryptedChannel.use_key)
    def use_key(self, member: Member) -> None:
        self.abstract.use_key(member)

    def is_listed(self, member: Member) -> bool:
        return key_of(self.concrete.newest.keys, member) is not None

    @invariant
    def only_holders_were_handed_the_newest_key(self, member: Member) -> bool:
        newest = self.concrete.newest
        return member in self.abstract.holders or (member, newest.secret, newest.generation) not in self.concrete.handed

    @invariant
    def a_leaving_makes_a_new_key_due(self) -> bool:
        channel = self.concrete
        is_due = channel.newest.generation < channel.owner.wanted
        return is_due or self.abstract.holders <= channel.subscribers | channel.departed
