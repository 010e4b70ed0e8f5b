"""The agent that carries messages along a composite's routes, and that makes sure that new routes close no cycle.

It claims the new routes at their sources, and only then surveys all that lies downstream. So of the composites that
would make a cycle together, the last to begin its survey sees the claims of all the others.
"""

from collections import Counter, deque
from dataclasses import dataclass, field
from enum import Enum
from hashlib import sha256
from secrets import token_bytes

from geeg.extensions import SECOND, Agent, Channel, Flag, Headers, Id, Message, Request, Send, command, name_of, query
from geeg.extensions.composition.cycles import Lead, cycle_in
from geeg.extensions.composition.filters import alternatives_in, passes
from geeg.extensions.composition.notes import Answer, Ask, Claim, Echo, Withdrawn
from geeg.extensions.composition.routes import PATH, Route, copy_of
from geeg.extensions.encryption.cipher import no_headers
from geeg.spec.language import Port, handler, opaque

PAUSE = 2 * SECOND
"""Before it tries again."""


@dataclass(frozen=True)
class Layout:
    """A `Composite`'s configuration. The agent sets the last field, whatever it is given."""

    routes: tuple[Route, ...] = ()
    retries: bool = True
    """Whether it tries again while a source is closed to it."""
    turn: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Failure:
    """A copy that did not get onto its channel."""

    id: Id
    channel: Channel
    body: bytes
    headers: Headers
    reason: str


class Phase(Enum):
    CLAIMING = "claiming both the old routes and the new"
    SURVEYING = "following other composites' claims"
    RELEASING = "giving up the claims that it does not use"
    SETTLED = "settled"


def leads_of(routes: tuple[Route, ...]) -> frozenset[Lead]:
    return frozenset((route.source, route.target) for route in routes)


def channels_of(routes: tuple[Route, ...]) -> frozenset[Channel]:
    return frozenset(route.source for route in routes) | frozenset(route.target for route in routes)


@opaque
def closed_to_composites(channel: Channel) -> str:
    return f"{name_of(channel)!r} must have Composition enabled by its owner, and the member as a subscriber"


@opaque
def _after(turn: bytes) -> bytes:
    return sha256(turn).digest()


class Composite(Agent[Layout]):
    """The agent that carries messages along its member's routes."""

    out: Port[Channel, Claim | Ask]
    outbox: deque[Send]

    in_force: tuple[Route, ...] = ()
    used: set[Channel]
    """What comes on any other channel is left for the member's own `receive`."""
    failed: deque[Failure]
    markers: set[Channel]

    phase: Phase = Phase.SETTLED
    turn: bytes = b""
    """It tells the answers in this attempt from those in any other."""
    accepted: frozenset[Lead] = frozenset()
    proposed: frozenset[Lead] = frozenset()
    """The ends of the routes that are in force, and of those in the configuration."""
    claimed: set[Channel]
    awaited: set[Channel]
    surveyed: set[Channel]
    leads: set[Lead]
    refusal: str | None = None
    timers: dict[None, int]

    @classmethod
    def check(cls, config: Layout) -> None:
        for (source, target), count in Counter((route.source, route.target) for route in config.routes).items():
            if count > 1:
                raise ValueError(f"it has {count} routes from {name_of(source)!r} to {name_of(target)!r}")
        if bad := next((route.filter for route in config.routes if alternatives_in(route.filter) is None), None):
            raise ValueError(f"{bad!r:.80} is not the filter of a route; make one with `where` or `unless`")
        if reason := cycle_in(leads_of(config.routes)):
            raise ValueError(reason)

    @classmethod
    def fresh(cls, config: Layout) -> Layout:
        return Layout(config.routes, config.retries, token_bytes(16))

    # Carrying messages

    def received(self, message: Message) -> Flag | None:
        if message.channel not in self.used:
            return Flag("its channel is no part of the composite")
        self.carry(message)
        return None

    @handler
    def on_echo(self, source: Channel, note: Echo) -> None:
        self.carry(Message(note.id, self.me, source, note.body, note.headers))

    def carry(self, message: Message) -> None:
        for route in self.in_force:
            if route.source == message.channel and passes(route.filter, message.headers):
                self.outbox.append(copy_of(message, route.target))

    def returned(self, message: Message, reason: str) -> Flag | None:
        if message.channel in self.markers:
            self.markers.remove(message.channel)
        elif message.header(PATH) is None:
            return Flag("it is no copy, but a message of the member's own")
        else:
            self.failed.append(Failure(message.id, message.channel, message.body, message.headers, reason))
        return None

    # Changing routes

    def enabled(self) -> None:
        self.reconfigured()

    def reconfigured(self) -> None:
        self.attempt(self.config.turn)

    def timer(self, key: None) -> None:
        self.attempt(_after(self.turn))

    def attempt(self, turn: bytes) -> None:
        self.turn, self.proposed, self.refusal = turn, leads_of(self.config.routes), None
        self.timers.clear()
        self.used |= channels_of(self.config.routes)
        self.claim(self.accepted | self.proposed, Phase.CLAIMING)

    def claim(self, leads: frozenset[Lead], phase: Phase) -> None:
        sources = {source for source, _ in leads}
        self.awaited, self.claimed = self.claimed | sources, sources
        self.phase = phase if self.awaited else Phase.SETTLED
        for channel in self.awaited:
            targets = frozenset(target for source, target in leads if source == channel)
            self.out.send(channel, Claim(self.turn, targets))

    def survey(self, channels: frozenset[Channel]) -> None:
        new = channels - self.surveyed
        self.surveyed |= new
        self.awaited |= new
        for channel in new:
            self.out.send(channel, Ask(self.turn))

    @handler
    def on_answer(self, source: Channel, note: Answer) -> None:
        if note.turn == self.turn and source in self.awaited:
            self.awaited.remove(source)
            if not note.is_claimed:
                self.lose(source, note.turn)
            if self.phase is Phase.SURVEYING:
                self.leads |= {(source, target) for target in note.others}
                self.survey(note.others)
            if not self.awaited:
                self.go_on()

    def undelivered(self, to: Channel, note: Claim | Ask) -> None:
        self.on_answer(to, Answer(note.turn, False, frozenset()))

    def go_on(self) -> None:
        """Every channel has answered."""
        if self.phase is Phase.CLAIMING and self.refusal is None and self.proposed:
            self.phase, self.surveyed, self.leads = Phase.SURVEYING, set(), set(self.proposed)
            self.survey(frozenset(target for _, target in self.proposed))
        elif self.phase in (Phase.CLAIMING, Phase.SURVEYING):
            self.decide()
        else:
            self.phase = Phase.SETTLED

    def decide(self) -> None:
        if self.phase is Phase.SURVEYING and self.refusal is None:
            self.refusal = cycle_in(frozenset(self.leads))
        if self.refusal is None:
            self.in_force, self.accepted = self.config.routes, self.proposed
        self.claim(self.accepted, Phase.RELEASING)

    @handler
    def on_withdrawn(self, source: Channel, note: Withdrawn) -> None:
        self.lose(source, note.turn)

    def pre_request(self, request: Request) -> None:
        """Whatever claim it had on that channel ended with its last subscription."""
        if request.channel is not None:
            self.lose(request.channel, self.turn)

    def lose(self, channel: Channel, turn: bytes) -> None:
        """The channel does not have the claim that was made in that turn."""
        self.in_force = tuple(route for route in self.in_force if route.source != channel)
        self.accepted = frozenset(lead for lead in self.accepted if lead[0] != channel)
        if any(source == channel for source, _ in self.proposed):
            if turn == self.turn and self.phase in (Phase.CLAIMING, Phase.SURVEYING):
                self.refusal = closed_to_composites(channel)
            if self.config.retries:
                self.timers[None] = self.now + PAUSE

    def disabled(self) -> None:
        self.in_force, self.accepted = (), frozenset()
        self.claim(self.accepted, Phase.RELEASING)

    # Calls

    @query
    def routes(self) -> tuple[Route, ...]:
        return self.in_force

    @query
    def channels(self) -> frozenset[Channel]:
        return frozenset(self.used)

    @command
    def use(self, channels: frozenset[Channel]) -> None:
        """For `compose`, before it subscribes and after it unsubscribes."""
        proposed = () if self.phase is Phase.SETTLED else self.config.routes
        self.used = set(channels | channels_of(self.in_force) | channels_of(proposed))

    @query
    def outcome(self) -> str | None:
        """Why the latest layout was refused, or None once it is in force."""
        if self.phase is not Phase.SETTLED:
            self.wait_for(self, "phase")
        return self.refusal

    @query
    def failures(self) -> tuple[Failure, ...]:
        """The copies that bounced or could not be sent, the oldest first."""
        return tuple(self.failed)

    @command
    def forget(self, ids: frozenset[Id]) -> None:
        """Drop those failures."""
        self.failed = deque(failure for failure in self.failed if failure.id not in ids)

    @command
    def flush(self, marker: Channel) -> None:
        """No channel has the marker's name, so it comes back as soon as all that is ahead of it has been sent."""
        self.markers.add(marker)
        self.outbox.append(Send(marker, b"", no_headers()))

    @query
    def flushed(self, marker: Channel) -> None:
        if marker in self.markers:
            self.wait_for(self.markers, marker)
