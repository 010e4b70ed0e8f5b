"""The real Authentication, Registrar and Signer classes, against an attacker on the wire, meet their specs.

Each assumption is a constant that takes one power from the attacker.
"""

from typing import Annotated, Final, Generic, TypeAlias, TypeVar

from annotated_types import Interval

from geeg.extensions import MINUTE, Amend, Channel, Headers, Id, Member, Message, Reject, Request, Rewrite, header
from geeg.extensions.authentication.extension import Authentication, Doorkeeper, Registrar, Roster, plea_in
from geeg.extensions.authentication.signatures import Claim, Plea, credential_in, envelope_in, text_of, verifies
from geeg.extensions.authentication.signer import HEADER, Listing, Signer, SigningKey
from geeg.extensions.authentication.spec import Admission, AuthorisedChannel
from geeg.extensions.rosters import key_of
from geeg.spec.language import Explore, Fresh, Machine, Refinement, action, assumption, invariant, require, step, view

Keeper = TypeVar("Keeper", bound=Doorkeeper)
Keys: TypeAlias = frozenset[tuple[Member, bytes]]
Number: TypeAlias = Annotated[int, Explore(0, 1)]
Entry: TypeAlias = tuple[Member, int] | None
"""Who was let in, and by which of its requests."""


class Door(Machine, Generic[Keeper]):
    """Members sign requests, and anyone may present anything, at any time."""

    is_honest: Final[bool]
    is_unforgeable: Final[bool]
    place: Final[Channel | None]

    keeper: Keeper
    edges: dict[Member, Signer]
    pleas: set[Plea]
    """All that members have signed, for any door."""
    overheard: Headers
    """The latest request. The attacker may present any headers, but a search would never guess these."""
    highest: dict[Member, int]
    """Of the serial numbers that any of each member's edges has used."""
    configured_at: int = 0

    example_values = (MINUTE, MINUTE + 1)

    def __init__(self, is_honest: bool, is_unforgeable: bool, place: Channel | None) -> None:
        self.is_honest, self.is_unforgeable, self.place = is_honest, is_unforgeable, place

    @assumption
    def owner_and_administrator_are_honest(self) -> bool:
        """They run these classes, and keep to the answers."""
        return self.is_honest

    @assumption
    def signatures_are_unforgeable(self) -> bool:
        """What verifies under the key that is listed for a member was signed by that member's edge."""
        return self.is_unforgeable

    def set_up(self, key: bytes, headers: Headers, listed: frozenset[Member]) -> Keys:
        """The first roster has real keys, which a search would never guess. `configure` gives any other."""
        keys = frozenset((member, SigningKey(key).public) for member in listed)
        require(all((member in listed) == (key_of(keys, member) is not None) for member in Member))
        self.edges, self.overheard = {member: Signer(SigningKey(key), member, 0) for member in Member}, headers
        self.highest = dict.fromkeys(Member, 0)
        return keys

    def entry(self, request: Request) -> Entry:
        plea = plea_in(request, self.keeper.config)
        is_admitted = self.keeper.admit(request) is None or not self.is_honest
        assert not is_admitted or plea is None or self.is_timely(plea.time), "no old request gets in"
        return (request.member, 0 if plea is None else plea.serial) if is_admitted else None

    def is_timely(self, time: int) -> bool:
        return self.configured_at <= time and self.keeper.now - MINUTE <= time <= self.keeper.now + MINUTE

    def is_forgery(self, request: Request) -> bool:
        """It calls none of the extension's code, so that no fault there can widen the assumption."""
        public = key_of(self.keeper.config.keys, request.member)
        if public is None or (credential := credential_in(header(request.headers, HEADER))) is None:
            return False
        plea = Plea(request.member, request.channel, credential.time, credential.serial)
        return verifies(public, text_of(plea), credential.signature) and plea not in self.pleas

    def count(self, member: Member) -> None:
        self.highest[member] = max(self.highest[member], self.edges[member].serial)

    def switch(self, roster: Roster) -> None:
        self.keeper.config, self.configured_at = roster, self.keeper.now
        self.keeper.configured()

    @action
    def ask(self, member: Member, channel: Channel | None, now: Number, arrives: bool) -> Entry:
        """Its clock may be wrong. A request that does not arrive, or is for another door, may be presented later."""
        edge = self.edges[member]
        edge.now = now
        is_in_order = self.is_timely(now) and edge.serial >= self.highest[member] and member not in self.keeper.revoked
        self.overheard = edge.pre_request(Request(member, channel, self.overheard))
        self.pleas.add(Plea(member, channel, now, edge.serial))
        self.count(member)
        if not arrives or channel != self.place:
            return None
        entry = self.entry(Request(member, self.place, self.overheard))
        if is_in_order and key_of(self.keeper.config.keys, member) == edge.config.public:
            assert entry is not None, "an authorised member whose clock is right gets in"
        return entry

    @action
    def present(self, member: Member, headers: Headers | None) -> Entry:
        request = Request(member, self.place, self.overheard if headers is None else headers)
        require(not (self.is_unforgeable and self.is_forgery(request)))
        return self.entry(request)

    @action
    def new_edge(self, member: Member, key: bytes, start: Number) -> None:
        """After registering again, or disabling the edge. Its numbers may start anywhere."""
        self.edges[member] = Signer(SigningKey(key, start), member, 0)

    @action
    def change_key(self, member: Member, key: bytes, start: Number) -> None:
        self.edges[member].config = SigningKey(key, start)
        self.edges[member].configured()
        assert self.edges[member].serial >= start, "configuring it again catches up with the clock"

    @action
    def tick(self, by: Annotated[int, Interval(ge=1), Explore(1, 1)]) -> None:
        self.keeper.now += by

    @action
    def revoke(self, member: Member) -> None:
        self.keeper.revoke(member)

    @action
    def reinstate(self, member: Member) -> None:
        self.keeper.reinstate(member)

    @invariant
    def edges_sign_for_their_members(self, member: Member) -> bool:
        return self.edges[member].me == member and self.edges[member].serial >= 0

    @invariant
    def the_door_knows_only_numbers_that_were_used(self, member: Member) -> bool:
        marks = self.keeper.last_request.get(member, 0) <= self.highest[member] and self.highest[member] >= 0
        return marks and all(plea.serial <= self.highest[plea.member] for plea in self.pleas)

    @invariant
    def the_door_knows_when_it_was_configured(self) -> bool:
        return self.keeper.since == self.configured_at


class GuardedGateway(Door[Registrar]):
    def __init__(
        self, is_honest: bool, is_unforgeable: bool, key: bytes, headers: Headers, listed: frozenset[Member]
    ) -> None:
        keys = self.set_up(key, headers, listed)
        super().__init__(is_honest, is_unforgeable, None)
        self.keeper = Registrar(Roster(keys), 0)

    @action
    def configure(self, keys: Keys) -> None:
        self.switch(Roster(keys))


class GuardedChannel(Door[Authentication]):
    """Signing a message and screening it are one step: a link keeps its order, so no copy overtakes its original."""

    speakers: set[Member]
    """The subscribers whose present edge was admitted, or was there at the last switch. No other can send."""
    nonces: set[bytes]
    claims: set[Claim]
    """All that members have signed, for any channel."""
    recorded: bytes = b""
    """The latest body on the wire, for the same reason as `overheard`."""

    def __init__(
        self,
        is_honest: bool,
        is_unforgeable: bool,
        key: bytes,
        headers: Headers,
        listed: frozenset[Member],
        owner: Member,
        channel: Channel,
    ) -> None:
        keys = self.set_up(key, headers, listed)
        super().__init__(is_honest, is_unforgeable, channel)
        self.keeper = Authentication(Roster(keys), owner, channel, 0)
        self.nonces, self.speakers = {b""}, set(listed)
        for member in listed:
            self.keeper.members.add(member)
            self.keeper.joined(member)

    @action
    def configure(self, keys: Keys | None, nonce: bytes) -> None:
        """Or disable it and enable it again, which keeps its state too."""
        require(nonce not in self.nonces, "`fresh` draws a nonce that was never drawn before")
        self.nonces.add(nonce)
        self.switch(Roster(self.keeper.config.keys if keys is None else keys, nonce))
        self.speakers = set(self.keeper.members)

    @action
    def ask(self, member: Member, channel: Channel | None, now: Number, arrives: bool) -> Entry:
        entry = super().ask(member, channel, now, arrives)
        if entry is not None and member not in self.keeper.members:
            self.join(member)
            self.speakers.add(member)
        return entry

    @action
    def join(self, member: Member) -> None:
        """Such as while the extension is off."""
        if member not in self.keeper.members:
            self.keeper.members.add(member)
            self.keeper.joined(member)

    @action
    def leave(self, member: Member) -> None:
        require(member in self.keeper.members)
        self.keeper.members.remove(member)
        self.keeper.left(member)
        self.speakers.discard(member)

    @action
    def new_edge(self, member: Member, key: bytes, start: Number) -> None:
        """The gateway allows it only when the member is not subscribed, or the extension is off."""
        super().new_edge(member, key, start)
        self.speakers.discard(member)

    def signed(self, message: Message, notice: Listing) -> Message | None:
        edge = self.edges[message.sender]
        if not isinstance(answer := edge.pre_deliver(message, notice), Amend):
            return None
        self.claims.add(Claim(notice.nonce, edge.serial, message))
        self.count(message.sender)
        wire = message.after(answer)
        self.recorded = wire.body
        return wire

    def screened(self, wire: Message) -> Message | None:
        answer = self.keeper.screen(wire)
        return wire.after(answer) if isinstance(answer, Rewrite) else None if self.is_honest else wire

    @action
    def send(self, id: Fresh[Id], sender: Member, body: bytes, headers: Headers) -> Message | None:
        require(sender in self.speakers)
        keeper, edge = self.keeper, self.edges[sender]
        message = Message(id, sender, keeper.channel, body, headers)
        notice = keeper.notice(keeper.config, keeper.channel, sender)
        if (wire := self.signed(message, notice)) is None:
            return None
        bounce = edge.post_deliver(wire, notice)
        assert bounce is not None and wire.after(bounce) == message, "a bounce would be the original"
        others = (self.edges[member] for member in Member if member != sender)
        assert all(other.post_deliver(wire, notice) is None for other in others), "a receiver opens no envelope"
        screened = self.screened(wire)
        assert screened is not None, "an edge refuses what the owner would drop"
        return screened

    @action
    def send_elsewhere(self, id: Fresh[Id], sender: Member, channel: Channel, content: Rewrite, nonce: bytes) -> None:
        """On another channel, whose owner may copy our nonce, or on another one of the same name."""
        require(channel != self.keeper.channel or nonce != self.keeper.config.nonce)
        self.nonces.add(nonce)
        message = Message(id, sender, channel, b"", self.overheard).after(content)
        self.signed(message, Listing(nonce, self.edges[sender].config.public))

    @action
    def intrude(self, id: Id, sender: Member, body: bytes | None, headers: Headers) -> Message | None:
        wire = Message(id, sender, self.keeper.channel, self.recorded if body is None else body, headers)
        require(not (self.is_unforgeable and self.is_counterfeit(wire)))
        return self.screened(wire)

    def is_counterfeit(self, wire: Message) -> bool:
        """As `is_forgery`, for a message."""
        roster = self.keeper.config
        if (public := key_of(roster.keys, wire.sender)) is None or (envelope := envelope_in(wire.body)) is None:
            return False
        claim = Claim(roster.nonce, envelope.serial, wire.after(Rewrite(envelope.body)))
        return verifies(public, text_of(claim), envelope.signature) and claim not in self.claims

    @action
    def reaches(self, message: Message, receiver: Member) -> bool:
        require({message.sender, receiver} <= self.keeper.members)
        answer = self.keeper.relay(message)
        return answer is None or (not isinstance(answer, Reject) and receiver not in answer.excluded)

    @invariant
    def a_speaker_is_ahead_of_its_mark(self, member: Member) -> bool:
        mark = self.keeper.last_message.get(member, 0)
        return mark <= self.highest[member] and (member not in self.speakers or mark <= self.edges[member].serial)

    @invariant
    def what_was_signed_is_spent(self) -> bool:
        keeper = self.keeper
        return keeper.config.nonce in self.nonces and all(
            claim.nonce in self.nonces
            and (
                (claim.nonce, claim.message.channel) != (keeper.config.nonce, keeper.channel)
                or claim.serial <= keeper.last_message.get(claim.message.sender, 0)
            )
            for claim in self.claims
        )


Spec = TypeVar("Spec", bound=Admission)
Guarded = TypeVar("Guarded", GuardedGateway, GuardedChannel)


class _Admitting(Refinement[Spec, Guarded]):
    survivors = {
        "Door.*": "It stands for the gateway and the attacker, and never runs.",
        "Guarded*": "The same.",
        "Signer.pre_request: 1 -> 2": "A serial number need only be above the last.",
    }

    @view
    def listed(self) -> set[Member]:
        return {member for member in Member if key_of(self.concrete.keeper.config.keys, member) is not None}

    @view
    def revoked(self) -> set[Member]:
        return self.concrete.keeper.revoked

    def configured(self) -> None:
        self.abstract.configure(frozenset(self.listed()))

    def asked(self, member: Member, channel: Channel | None, entry: Entry) -> None:
        if channel == self.concrete.place:
            self.abstract.ask(member, self.concrete.edges[member].serial)
        self.entered(entry)

    def entered(self, entry: Entry) -> None:
        if entry is not None:
            self.abstract.admit(entry[0], entry[1])

    @invariant
    def a_request_is_unused_or_too_low(self) -> bool:
        door = self.concrete
        return all(
            (plea.member, plea.serial) in self.abstract.requests
            or plea.serial <= door.keeper.last_request.get(plea.member, 0)
            for plea in door.pleas
            if plea.channel == door.place
        )


class AuthenticationGuardsTheGateway(_Admitting[Admission, GuardedGateway]):
    @step(GuardedGateway.configure)
    def configure(self) -> None:
        self.configured()

    @step(GuardedGateway.ask)
    def ask(self, member: Member, channel: Channel | None, *, result: Entry) -> None:
        self.asked(member, channel, result)

    @step(GuardedGateway.present)
    def present(self, *, result: Entry) -> None:
        self.entered(result)


class AuthenticationGuardsAChannel(_Admitting[AuthorisedChannel, GuardedChannel]):
    survivors = _Admitting.survivors | {"Signer.pre_deliver: 1 -> 2": "A serial number need only be above the last."}

    @step(GuardedChannel.configure)
    def configure(self) -> None:
        self.configured()

    @step(GuardedChannel.ask)
    def ask(self, member: Member, channel: Channel | None, *, result: Entry) -> None:
        self.asked(member, channel, result)

    @step(GuardedChannel.present)
    def present(self, *, result: Entry) -> None:
        self.entered(result)

    @step(GuardedChannel.send)
    def send(self, id: Id, sender: Member, body: bytes, headers: Headers) -> None:
        channel = self.concrete
        if key_of(channel.keeper.config.keys, sender) == channel.edges[sender].config.public:
            self.abstract.send(Message(id, sender, channel.keeper.channel, body, headers))

    @step(GuardedChannel.intrude)
    def intrude(self) -> None:
        self.abstract.intrude()

    @step(GuardedChannel.reaches)
    def reaches(self, message: Message, receiver: Member) -> None:
        self.abstract.reaches(message.sender, receiver)
