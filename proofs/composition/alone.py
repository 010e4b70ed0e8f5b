"""One real composite, which any channel may tell anything at any time.

Its commands are called on the class, since an instance would refuse them until a gateway had enabled it.
"""

from geeg.extensions import Channel, Headers, Id, Member, Request
from geeg.extensions.composition.composite import Composite, Layout, Phase
from geeg.extensions.composition.notes import Answer, Ask, Claim, Withdrawn
from geeg.extensions.composition.races import Routes
from geeg.extensions.encryption.cipher import no_headers
from geeg.spec.language import Machine, Port, action, invariant, require
from geeg.spec.language.primitives import lend


def is_trying(composite: Composite) -> bool:
    return composite.phase in (Phase.CLAIMING, Phase.SURVEYING)


def is_on(routes: Routes, channel: Channel) -> bool:
    return any(channel in (route.source, route.target) for route in routes)


class CompositeAlone(Machine):
    """It waits only for channels that it has asked, and keeps no claim that could block another for nothing."""

    composite: Composite
    last: dict[Channel, Claim | Ask]
    """The latest note that it has sent to each channel."""
    told: dict[Channel, frozenset[Channel]]
    """The targets of its latest claim at each channel, until it hears that the channel has no claim of it."""

    example_sizes = {Channel: 2, Member: 1, Headers: 1, Id: 1}
    also_checked_by = ("geeg.proofs.composition.attempts::CompositeSettles",)
    survivors = {"CompositeAlone.*": "It stands for the gateway, and never runs."}

    def __init__(self, member: Member, routes: Routes, retries: bool) -> None:
        self.composite = Composite(Layout(routes, retries), member, 0)
        self.wired().enabled()

    def wired(self) -> Composite:
        lend(self.composite, "out", Port(self, self.composite.me))
        return self.composite

    def send(self, source: Member, to: Channel, note: Claim | Ask) -> None:
        self.last[to] = note
        if isinstance(note, Claim):
            self.told[to] = note.targets

    @action
    def configure(self, routes: Routes, retries: bool, turn: bytes) -> None:
        self.composite.config = Layout(routes, retries, turn)
        self.wired().reconfigured()

    @action
    def wake(self) -> None:
        require(None in self.composite.timers)
        del self.composite.timers[None]
        self.wired().timer(None)

    @action
    def disable(self) -> None:
        self.wired().disabled()

    @action
    def request(self, channel: Channel | None) -> None:
        """Its member asks to subscribe, or to register."""
        if channel is not None:
            self.told.pop(channel, None)
        self.wired().pre_request(Request(self.composite.me, channel, no_headers()))

    @action
    def withdraw(self, channel: Channel, turn: bytes) -> None:
        self.told.pop(channel, None)
        self.wired().on_withdrawn(channel, Withdrawn(turn))

    @action
    def answer(self, channel: Channel, turn: bytes, is_claimed: bool, others: frozenset[Channel]) -> None:
        if not is_claimed:
            self.told.pop(channel, None)
        self.wired().on_answer(channel, Answer(turn, is_claimed, others))

    @action
    def miss(self, channel: Channel, turn: bytes) -> None:
        self.told.pop(channel, None)
        self.wired().undelivered(channel, Ask(turn))

    @action
    def use(self, channels: frozenset[Channel]) -> None:
        composite = self.composite
        Composite.use(composite, channels)
        assert channels <= composite.used
        if composite.phase is Phase.SETTLED:
            assert all(is_on(composite.in_force, each) for each in composite.used - channels), "it takes no others"

    @action
    def outcome(self) -> None:
        assert Composite.outcome(self.composite) == self.composite.refusal and not self.composite.awaited

    @invariant
    def it_is_settled_unless_it_awaits_a_channel(self) -> bool:
        return (self.composite.phase is Phase.SETTLED) == (not self.composite.awaited)

    @invariant
    def each_awaited_channel_was_asked(self, channel: Channel) -> bool:
        composite, note = self.composite, self.last.get(channel)
        is_surveying = composite.phase is Phase.SURVEYING
        was_asked = note is not None and note.turn == composite.turn and isinstance(note, Ask) == is_surveying
        return was_asked or channel not in composite.awaited

    @invariant
    def it_keeps_no_claim_that_it_does_not_use(self, source: Channel, target: Channel) -> bool:
        composite = self.composite
        is_used = is_trying(composite) or (source, target) in composite.accepted
        return target not in self.told.get(source, frozenset()) or (is_used and source in composite.claimed)

    @invariant
    def it_proposes_what_is_configured(self) -> bool:
        return all((route.source, route.target) in self.composite.proposed for route in self.composite.config.routes)

    @invariant
    def it_takes_messages_wherever_it_has_or_seeks_a_route(self, channel: Channel) -> bool:
        composite = self.composite
        is_sought = is_trying(composite) and is_on(composite.config.routes, channel)
        return channel in composite.used or not (is_sought or is_on(composite.in_force, channel))

    outline = {
        (it_is_settled_unless_it_awaits_a_channel,): (),
        (each_awaited_channel_was_asked,): (),
        (it_keeps_no_claim_that_it_does_not_use,): (),
    }
