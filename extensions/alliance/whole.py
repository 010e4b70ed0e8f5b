"""The agent and the circle as one machine, joined as the core joins them. Only the proof runs it."""

from geeg.extensions import Channel, Flag, Headers, Id, Member, Message, Reject, Request, Rewrite, Send
from geeg.extensions.alliance.parts import Alliance, Charter, Circle, Secret
from geeg.extensions.alliance.routing import TO, Inbound, Outbound, Rebound, Vouched, channel_named, route_of, routed
from geeg.extensions.alliance.spec import Heard, Kept, Returned, Spoken, content
from geeg.spec.language import Fresh, Machine, action, invariant, require


def as_spoken(send: Send) -> Spoken:
    return Spoken(send.channel, content(send.body, send.headers))


class Allied(Machine):
    """Each action takes one message through both parts. The agent has no state, so its delay changes nothing."""

    agent: Alliance
    circle: Circle
    outside: dict[Id, Send]
    """What the special member has sent on outer channels, by the id of the ally's message."""

    def __init__(self, special: Member, inner: Channel, key: bytes) -> None:
        self.agent = Alliance(Charter(inner), special, 0)
        self.circle = Circle(Secret(key), special, inner, 0)
        self.circle.members.add(special)

    @action
    def invite(self, member: Member) -> None:
        self.circle.invite(member)

    @action
    def dismiss(self, member: Member) -> None:
        self.circle.dismiss(member)

    @action
    def join(self, member: Member, headers: Headers) -> bool:
        require(member not in self.circle.members)
        assert self.circle.admit(Request(self.agent.me, self.circle.channel, headers)) is None, "it needs no invitation"
        if self.circle.admit(Request(member, self.circle.channel, headers)) is None:
            self.circle.members.add(member)
        return member in self.circle.members

    @action
    def leave(self, member: Member) -> None:
        require(member in self.circle.members and member != self.agent.me)
        self.circle.members.remove(member)

    @action
    def speak(self, member: Member, id: Fresh[Id], body: bytes, headers: Headers) -> Spoken | None:
        require(member in self.circle.members and member != self.agent.me)
        message = Message(id, member, self.circle.channel, body, headers)
        answer = self.circle.relay(message)
        if isinstance(answer, Reject):
            return None
        assert self.circle.members - answer.excluded - {member} == {self.agent.me}, "only the agent gets it"
        send = self.agent.received(message.after(answer))
        assert isinstance(send, Send) and not send.excluded
        self.outside[id] = send
        return as_spoken(send)

    @action
    def hear(self, id: Id, sender: Member, channel: Channel, body: bytes, headers: Headers) -> Heard | Kept:
        require(sender != self.agent.me and channel != self.circle.channel)
        taken = self.inward(id, self.agent.received(Message(id, sender, channel, body, headers)))
        if taken is None:
            return Kept()
        allies, message = taken
        route = route_of(message.headers)
        assert isinstance(route, Inbound), "it has no routing header of the outsider's"
        return Heard(allies, route.sender, route.channel, content(message.body, message.headers))

    @action
    def bounce(self, id: Id, reason: str) -> Returned | Kept:
        require(id in self.outside)
        sent = self.outside.pop(id)
        back = Message(id, self.agent.me, sent.channel, sent.body, sent.headers)
        taken = self.inward(id, self.agent.returned(back, reason))
        if taken is None:
            return Kept()
        allies, message = taken
        route = route_of(message.headers)
        assert isinstance(route, Rebound)
        return Returned(allies, route.reason, route.channel, content(message.body, message.headers))

    @action
    def stray(self, message: Message, ticket: str | None) -> None:
        """What missed the circle, and the bounce of what no ally said, wait for the special member's own `receive`."""
        if ticket is not None:
            message = message.after(Rewrite(headers=routed(message.headers, Outbound(ticket))))
        route, is_inner = route_of(message.headers), message.channel == self.circle.channel
        assert isinstance(self.agent.received(message), Flag) == (is_inner and not isinstance(route, Vouched))
        assert isinstance(self.agent.returned(message, ""), Flag) == (is_inner or not isinstance(route, Outbound))

    @action
    def loop(self, message: Message) -> None:
        """No ally can name the circle as its outer channel. No text names a search's channels, so here is another."""
        to = message.header(TO)
        require(to is not None and message.sender != self.agent.me)
        assert to is not None
        circle = Circle(self.circle.config, self.agent.me, channel_named(to), 0)
        circle.invited.add(message.sender)
        assert isinstance(circle.relay(message), Reject)

    def inward(self, id: Id, send: Send | Flag) -> tuple[frozenset[Member], Message] | None:
        """Whom the agent's answer reaches, and as what. None if it comes back, and the agent sets it aside."""
        assert isinstance(send, Send) and send.channel == self.circle.channel
        message = Message(id, self.agent.me, send.channel, send.body, send.headers)
        answer = self.circle.relay(message)
        if isinstance(answer, Reject):
            assert isinstance(self.agent.returned(message, answer.reason), Flag), "it is neither lost nor sent again"
            return None
        reached = self.circle.members - send.excluded - answer.excluded - {self.agent.me}
        return frozenset(reached), message.after(answer)

    @invariant
    def the_parts_belong_together(self) -> bool:
        return self.agent.me == self.circle.owner and self.agent.config.inner == self.circle.channel

    @invariant
    def the_special_member_is_subscribed_and_no_ally(self) -> bool:
        return self.agent.me in self.circle.members and self.agent.me not in self.circle.invited

    @invariant
    def a_ticket_is_the_only_routing_header_that_goes_out(self) -> bool:
        return all(
            send.channel != self.circle.channel and isinstance(route_of(send.headers), Outbound)
            for send in self.outside.values()
        )
