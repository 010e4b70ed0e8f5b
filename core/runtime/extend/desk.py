"""All that extensions do at one member: its own, the edges of its channels', and those of the channels that it owns."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from geeg.core.protocol.epochs import Answer, Epoch, Terminal
from geeg.core.protocol.signals import Data, Deliver, Join, Ownership, Subscription, Unsubscribe
from geeg.core.runtime.extend import letters
from geeg.core.runtime.extend.channel import Answered, Briefed, ChannelSite
from geeg.core.runtime.extend.running import Running
from geeg.core.runtime.extend.site import Kind, Site
from geeg.core.runtime.post import Handle
from geeg.core.runtime.seat import Seat
from geeg.spec import gateway as spec
from geeg.spec.extension.kinds import Agent, AtMember, MemberExtension
from geeg.spec.extension.values import Flag, Headers, Request
from geeg.spec.gateway import Channel, Id, Member, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language import Port, Refused, refuse, require
from geeg.spec.language.primitives import lend
from geeg.spec.language.state import model_of
from geeg.spec.language.types import NONE

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

Layer = tuple[Running, tuple[Any, ...]]
"""An extension that acts on a message here, with its notice if it is an edge."""


class _Line:
    """A subscription that has had a notice."""

    def __init__(self, desk: "Desk", owner: Member, channel: Channel) -> None:
        self._post, self._owner, self._channel = desk.host.post, owner, channel
        self.terminal = Terminal(desk.node.me)
        lend(self.terminal, "out", Port(self, desk.node.me))
        self.edges: dict[Epoch | None, list[Layer]] = {None: []}

    def send(self, source: Member, to: None, answer: Answer, /) -> None:
        self._post.send(source, self._owner, Answered(self._channel, answer))  # type: ignore[arg-type]


class Desk(Site):
    takes, where = AtMember, "a member"

    def __init__(self, host: "Host", seat: Seat) -> None:
        super().__init__(host, seat.node.me, seat.node.me)
        self.seat, self.node = seat, seat.node
        self.channels: dict[Channel, ChannelSite] = {}
        self.credentials: dict[Channel | None, Headers] = {}
        """The headers of each request that it has under way."""
        self.acts = False
        """Whether any extension may act on what it sends or receives."""
        self._lines: dict[Channel, _Line] = {}
        self._unread: dict[Id, list[Layer]] = {}
        """The edges for each message in the inbox. They last as long as it does, even if they are disabled."""
        self._own: list[Layer] = []
        self._asked: list[Running] = []

    # Switching

    def prepare(self, cls: Kind, config: Any, before: Kind | None) -> Running:
        require(not (issubclass(cls, Agent) and self.seat.agent), "another agent runs the member")
        return super().prepare(cls, config, before)

    async def disable(self, running: Running) -> None:
        for channel, line in self._lines.items():
            if any(edge is running for edge, _ in line.edges[line.terminal.latest]):
                refuse(f"an extension of the channel {channel.value!r} needs it")
        for signal in (each for lane, held in self.host.post.held.items() if lane[1] is self.node.me for each in held):
            if isinstance(signal, Briefed) and any(cls is running.cls for cls, _ in signal.brief):
                refuse(f"an extension of the channel {signal.channel.value!r} needs it")
        await super().disable(running)

    def rearranged(self) -> None:
        super().rearranged()
        self._own, self.acts = [(each, ()) for each in self.stack if issubclass(each.cls, MemberExtension)], True
        self.seat.hand_to(next((each for each in self.stack if issubclass(each.cls, Agent)), None))

    def site(self, channel: Channel) -> ChannelSite:
        require(channel in self.node.owned, "only its owner can change a channel's extensions")
        if channel not in self.channels:
            self.channels[channel] = ChannelSite(self.host, self.node, channel)
        return self.channels[channel]

    def histories(self) -> list[Running]:
        sites = [self, *self.channels.values()]
        return [each for site in sites for each in (*site.stack, *site.kept.values()) if each.cls.keeps_state]

    def close(self) -> None:
        super().close()
        for site in self.channels.values():
            site.close()

    # Signals

    def handle(self, source: Any, signal: Any, core: Handle) -> None:
        site = self.channels.get(signal.channel)
        if type(signal) is Data and site and (site.stack or site.board.next or site.relaying.held):
            return site.relaying.carry(source, signal)
        if type(signal) is Briefed:
            return self._hear(source, signal)
        if type(signal) is Answered:
            return site.answered(source, signal.answer) if site else None
        if type(signal) is Join and site:
            return site.join(signal)
        core(self.node, source, signal)
        if type(signal) is Deliver:
            if self._lines:
                self._note_edges(signal.item)
        elif type(signal) is Unsubscribe and site:
            site.leave(source)
        elif type(signal) is Subscription:
            self.credentials.pop(signal.channel, None)
            if not signal.linked:
                self._lines.pop(signal.channel, None)
        elif type(signal) is Ownership and site and not signal.owned:
            site.close()
            del self.channels[signal.channel]
            if site.kept:
                self.channels[signal.channel] = ChannelSite(self.host, self.node, signal.channel)
                self.channels[signal.channel].kept = site.kept

    def _hear(self, owner: Member, signal: Briefed) -> None:
        if signal.channel not in self._lines:
            self._lines[signal.channel] = _Line(self, owner, signal.channel)
        line, self.acts = self._lines[signal.channel], True
        edges = {running.cls: running for running in self.stack}
        line.terminal.hear(signal.notice, signal.channel in self.node.joined)
        line.edges = {epoch: kept for epoch, kept in line.edges.items() if line.terminal.knows(epoch)}
        line.edges[signal.notice.epoch] = [(edges[cls], (notice,)) for cls, notice in signal.brief]

    def edge(self, cls: Kind) -> bool:
        """Whether it has an edge. One that needs no configuration is enabled when it is first needed."""
        if not any(running.cls is cls for running in self.stack):
            if model_of(cls).fields["config"].type is not NONE:
                return False
            self.insert(self.prepare(cls, None, None), None)
        return True

    def _note_edges(self, item: spec.Item) -> None:
        message = item.message if isinstance(item, spec.Bounce) else item
        if (line := self._lines.get(item.channel)) and (edges := line.edges[message.content.value.epoch]):
            self._unread[item.id] = edges

    # Calls

    def step(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """A call on the node. Its hooks' writes are kept if it goes through, or if they reject it."""
        try:
            result = call(*arguments)
            for running in self._asked:
                running.commit()
            return result
        finally:
            while self._asked:
                self._asked.pop().undo()

    def _ask(self, running: Running, hook: str, *arguments: Any) -> Any:
        if hook not in running.hooks:
            return None
        if running not in self._asked:
            running.advance(self.host.clock.now())
            self._asked.append(running)
        elif running.has_timers:  # In a transfer, its first hook may have set one that is due.
            running.commit()
            running.advance(self.host.clock.now())
        return running.ask(hook, *arguments)

    def request(self, call: Callable[[], None], channel: Channel | None) -> None:
        """Ask to register or to subscribe."""

        def signed() -> None:
            headers = letters.NONE
            for running in self.having["pre_request"]:
                headers = self._ask(running, "pre_request", Request(self.node.me, channel, headers)) or headers
            call()
            self.credentials[channel] = headers

        self.step(signed)

    def pre_deliver(self, sent: spec.Message, excluded: frozenset[Member] = NOBODY) -> spec.Amend | Reject | None:
        line, payload = self._lines.get(sent.channel), sent.content.value
        if payload.flags:
            return Reject(f"the next message is flagged, so it can only be received: {payload.flags[0]}")
        epoch, layers = (
            (line.terminal.latest, self._own + line.edges[line.terminal.latest]) if line else (None, self._own)
        )
        if not layers and epoch is payload.epoch and not excluded:
            return None
        message = first = letters.opened(sent)
        for running, notice in layers:
            if (answer := self._ask(running, "pre_deliver", message, *notice)) is not None:
                if isinstance(answer, Reject):
                    running.commit()
                    return answer
                message = letters.changed(message, answer, self.host.roomy_limits if notice else self.host.limits)
                excluded |= answer.excluded
        if message is first and epoch is payload.epoch and not excluded:
            return None
        return spec.Amend(letters.content(message.body, message.headers, epoch), excluded)

    def post_deliver(self, received: spec.Message, own: list[Layer] | None = None) -> spec.Content | None:
        edges = self._unread.get(received.id) if self._unread else None
        if not (layers := (self._own if own is None else own) + (edges or [])):
            return None
        message = first = letters.opened(received)
        flags: list[str] = []
        for running, notice in reversed(layers):
            try:
                answer = self._ask(running, "post_deliver", message, *notice)
                if isinstance(answer, Flag):
                    flags.append(answer.reason)
                elif answer is not None:
                    message = letters.changed(message, answer, self.host.roomy_limits)
            except Refused as refusal:
                flags.append(str(refusal))
        return (
            None if message is first and not flags else letters.content(message.body, message.headers, None, (*flags,))
        )

    def receive(self) -> spec.Item:
        item: spec.Item = self.step(self.node.receive, self.post_deliver)
        if isinstance(item, spec.Bounce) and (content := self.step(self.post_deliver, item.message, [])):
            item = spec.Bounce(item.message.saying(content), item.rejection)
        self._unread.pop(item.id, None)
        return item

    def send(self, to: Channel, id: Id, content: spec.Content, excluded: frozenset[Member]) -> None:
        self.step(self.node.send, to, id, content, partial(self.pre_deliver, excluded=excluded))

    def transfer(self, to: Channel, id: Id) -> None:
        taken = self.node.inbox[0].id
        self.step(self.node.transfer, to, id, self.post_deliver, self.pre_deliver)
        self._unread.pop(taken, None)
