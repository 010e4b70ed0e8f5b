"""The kinds of extension, by where they run, each with its hooks."""

from typing import Annotated, Any, ClassVar, Final, Generic, TypeAlias, TypeVar

from geeg.spec.extension.contract import Config, Contract, hook
from geeg.spec.extension.values import Amend, Drop, Flag, Headers, Hold, Message, Only, Request, Rewrite, Send
from geeg.spec.gateway import Channel, Id, Member, Reject
from geeg.spec.language import Explore, Fresh, require

Notice = TypeVar("Notice")
Start: TypeAlias = Annotated[int, Explore(0, 0)]


class _Gatekeeper(Contract[Config]):
    """One that sees members come and go."""

    members: set[Member]

    @hook()
    def admit(self, request: Request) -> Reject | None:
        return None

    @hook()
    def joined(self, member: Member) -> None:
        """Those who were there first join when the extension is enabled, without being admitted."""

    @hook()
    def left(self, member: Member) -> None:
        pass

    def _join(self, member: Member) -> None:
        self.members.add(member)

    def _leave(self, member: Member) -> None:
        self.members.remove(member)

    def _at_joined(self, member: Member) -> None:
        require(member not in self.members)
        self._join(member)
        self._ask("joined", member)

    def _at_left(self, member: Member) -> None:
        require(member in self.members)
        self._leave(member)
        self._ask("left", member)


class Extension(_Gatekeeper[Config]):
    """It is enabled on a channel, and runs at the owner. `members` are the subscribers."""

    owner: Final[Member]
    channel: Final[Channel]
    on_hold: dict[Id, Member]
    """The sender of each message that is held."""
    _addressed_by = "channel"
    _issued: ClassVar[set[Id]]
    """In a model, the ids that are distributed or bounced."""

    edge: ClassVar["type[Edge[Any, Any]] | None"] = None
    """What acts for it at each subscriber."""
    holds_by_id: ClassVar[bool] = False
    """Whether a write under a message's id can change what `relay` says of that message alone."""

    def __init__(self, config: Config, owner: Member, channel: Channel, now: Start) -> None:
        self.owner, self.channel = owner, channel
        self._start(config, now)

    @classmethod
    def notice(cls, config: Config, channel: Channel, member: Member) -> Any:
        """What a subscriber's edge is told of a configuration."""

    def shuts_out(self, member: Member) -> bool:
        """Whether a subscriber may neither call the channel's extensions nor get a note that `is_a_message`."""
        return False

    def is_settled(self, id: Id) -> bool:
        """Whether a message has been distributed or bounced. Only a claim can ask: the gateway forgets it."""
        return id in self._issued

    @hook()
    def screen(self, message: Message) -> Rewrite | Reject | Drop | None:
        """Once for each message, before any `relay`: undo or check what the sender's edge did."""
        return None

    @hook(writes=False)
    def relay(self, message: Message) -> Amend | Only | Reject | Hold | None:
        return None

    @hook(writes=False)
    def seal(self, message: Message) -> Rewrite | None:
        """After every `relay`: do what the receivers' edges will undo."""
        return None

    @hook()
    def distributed(self, message: Message) -> None:
        """It is given the final content, before any `seal`."""

    @hook()
    def reached(self, message: Message, recipients: frozenset[Member]) -> None:
        """Just after `distributed`: whom the message went to."""

    @hook()
    def bounced(self, message: Message, reason: str) -> None:
        pass

    @hook()
    def held(self, message: Message) -> None:
        """Some extension holds this message for the first time."""

    def _at_admit(self, member: Member, headers: Headers) -> Any:
        return self._ask("admit", Request(member, self.channel, headers))

    def _at_screen(self, id: Id, sender: Member, body: bytes, headers: Headers) -> Any:
        return self._ask("screen", Message(id, sender, self.channel, body, headers))

    def _at_relay(self, id: Id, sender: Member, body: bytes, headers: Headers) -> Any:
        return self._ask("relay", self._from_a_member(id, sender, body, headers))

    def _at_seal(self, id: Id, sender: Member, body: bytes, headers: Headers) -> Any:
        return self._ask("seal", self._from_a_member(id, sender, body, headers))

    def _at_distributed(
        self, id: Fresh[Id], sender: Member, body: bytes, headers: Headers, final_body: bytes, final_headers: Headers
    ) -> None:
        """Its own `relay` let the message pass, and then the extensions after it made the final content."""
        answer = self._ask("relay", self._from_a_member(id, sender, body, headers))
        require(answer is None or isinstance(answer, Amend | Only))
        self._settle(id)
        self._ask("distributed", Message(id, sender, self.channel, final_body, final_headers))

    def _with_reached(
        self,
        id: Fresh[Id],
        sender: Member,
        body: bytes,
        headers: Headers,
        final_body: bytes,
        final_headers: Headers,
        recipients: frozenset[Member],
    ) -> None:
        """The action `distributed` of one that has the hook `reached`."""
        require(sender not in recipients and recipients <= self.members)
        self._at_distributed(id, sender, body, headers, final_body, final_headers)
        self._ask("reached", Message(id, sender, self.channel, final_body, final_headers), recipients)

    def _at_bounced(self, id: Fresh[Id], sender: Member, body: bytes, headers: Headers, reason: str) -> None:
        message = self._from_a_member(id, sender, body, headers)
        self._settle(id)
        self._ask("bounced", message, reason)

    def _at_held(self, id: Id, sender: Member, body: bytes, headers: Headers) -> None:
        require(id not in self.on_hold)
        message = self._from_a_member(id, sender, body, headers)
        self._hold(message)
        self._ask("held", message)

    def _hold(self, message: Message) -> None:
        self.on_hold[message.id] = message.sender

    def _settle(self, id: Id) -> None:
        self.on_hold.pop(id, None)

    def _from_a_member(self, id: Id, sender: Member, body: bytes, headers: Headers) -> Message:
        require(sender in self.members and id not in self._issued and self.on_hold.get(id, sender) == sender)
        return Message(id, sender, self.channel, body, headers)


class GatewayExtension(_Gatekeeper[Config]):
    """The operator enables it, and it runs at the administrator. `members` are those who are registered."""

    owners: dict[Channel, Member]

    def __init__(self, config: Config, now: Start) -> None:
        self._start(config, now)

    @hook()
    def created(self, channel: Channel) -> None:
        pass

    @hook()
    def released(self, channel: Channel) -> None:
        """The channel was destroyed, and its name is free."""

    def _create(self, channel: Channel, owner: Member) -> None:
        self.owners[channel] = owner

    def _release(self, channel: Channel) -> None:
        del self.owners[channel]

    def _at_admit(self, member: Member, headers: Headers) -> Any:
        return self._ask("admit", Request(member, None, headers))

    def _at_left(self, member: Member) -> None:
        require(member not in self.owners.values())
        super()._at_left(member)

    def _at_created(self, channel: Channel, owner: Member) -> None:
        require(channel not in self.owners and owner in self.members)
        self._create(channel, owner)
        self._ask("created", channel)

    def _at_released(self, channel: Channel) -> None:
        require(channel in self.owners)
        self._release(channel)
        self._ask("released", channel)


class AtMember(Contract[Config]):
    """One that a member enables on itself."""

    me: Final[Member]
    _addressed_by = "me"

    def __init__(self, config: Config, me: Member, now: Start) -> None:
        self.me = me
        self._start(config, now)

    @hook()
    def pre_request(self, request: Request) -> Headers | None:
        """The headers for the member's request to register or to subscribe, which `admit` will see."""
        return None

    def _at_pre_request(self, channel: Channel | None, headers: Headers) -> Any:
        return self._ask("pre_request", Request(self.me, channel, headers))


class MemberExtension(AtMember[Config]):
    """It sees what its member sends and receives, on every channel."""

    @hook()
    def pre_deliver(self, message: Message) -> Amend | Reject | None:
        return None

    @hook()
    def post_deliver(self, message: Message) -> Rewrite | Flag | None:
        return None

    def _at_pre_deliver(self, id: Fresh[Id], channel: Channel, body: bytes, headers: Headers) -> Any:
        return self._ask("pre_deliver", Message(id, self.me, channel, body, headers))

    def _at_post_deliver(self, message: Message) -> Any:
        return self._ask("post_deliver", message)


class Edge(AtMember[Config], Generic[Config, Notice]):
    """A subscriber's part of a channel's extension. `notice` is that of the configuration which decides the message."""

    @hook()
    def pre_deliver(self, message: Message, notice: Notice) -> Amend | Reject | None:
        return None

    @hook()
    def post_deliver(self, message: Message, notice: Notice) -> Rewrite | Flag | None:
        """It is also given the member's own bounced messages, to undo `pre_deliver`."""
        return None

    @hook()
    def passed_on(self, id: Id, channel: Channel, new_id: Id, to: Channel, notice: Notice) -> None:
        """The member has sent a message of the edge's channel on: by `transfer`, or as the `cause` of a `Send`."""

    def _at_passed_on(self, id: Id, channel: Channel, new_id: Id, to: Channel, notice: Notice) -> None:
        self._ask("passed_on", id, channel, new_id, to, notice)

    def _at_pre_deliver(self, id: Fresh[Id], channel: Channel, body: bytes, headers: Headers, notice: Notice) -> Any:
        return self._ask("pre_deliver", Message(id, self.me, channel, body, headers), notice)

    def _at_post_deliver(self, message: Message, notice: Notice) -> Any:
        return self._ask("post_deliver", message, notice)


class Agent(AtMember[Config]):
    """It runs its member: it takes each message that arrives, and may answer with one to send."""

    @hook()
    def received(self, message: Message) -> Send | Flag | None:
        return None

    @hook()
    def returned(self, message: Message, reason: str) -> Send | Flag | None:
        """One of the member's own messages has bounced, or could not be sent."""
        return None

    def _at_received(self, id: Fresh[Id], sender: Member, channel: Channel, body: bytes, headers: Headers) -> Any:
        require(sender != self.me)
        return self._ask("received", Message(id, sender, channel, body, headers))

    def _at_returned(self, id: Fresh[Id], channel: Channel, body: bytes, headers: Headers, reason: str) -> Any:
        return self._ask("returned", Message(id, self.me, channel, body, headers), reason)
