"""A composite that never put a route in force would close no cycle, so this says what it must do."""

from geeg.extensions import Channel
from geeg.extensions.composition.composite import Composite, Phase, closed_to_composites
from geeg.extensions.composition.cycles import Lead, rank
from geeg.proofs.composition.alone import CompositeAlone, is_trying
from geeg.spec.language import Machine, Refinement, action, step, view


class Rerouting(Machine):
    """All the ways in which a composite's routes change."""

    leads: set[Lead]

    @action
    def adopt(self, leads: frozenset[Lead]) -> None:
        self.leads = set(leads)

    @action
    def lose(self, source: Channel) -> None:
        self.leads = {lead for lead in self.leads if lead[0] != source}


class CompositeSettles(Refinement[Rerouting, CompositeAlone]):
    """Once each channel that it asked has answered, a composite has its routes in force, or a reason why not."""

    example_sizes = CompositeAlone.example_sizes
    survivors = {
        "cycle_in: all(*) -> any(*)": "A survey has a lead, and the real `rank` makes either every lead climb or none."
    }
    outline = {
        (): (
            CompositeAlone.it_is_settled_unless_it_awaits_a_channel,
            CompositeAlone.it_keeps_no_claim_that_it_does_not_use,
        )
    }

    @property
    def was(self) -> Composite:
        return self.before.composite

    @property
    def now(self) -> Composite:
        return self.concrete.composite

    @view
    def leads(self) -> set[Lead]:
        return set(self.now.accepted)

    @step(CompositeAlone.configure, CompositeAlone.wake)
    def attempt(self) -> None:
        now = self.now
        assert now.proposed == {(route.source, route.target) for route in now.config.routes}
        assert now.refusal is None and not now.timers and now.phase in (Phase.CLAIMING, Phase.SETTLED)
        self.claims_just(now.accepted | now.proposed)

    @step(CompositeAlone.disable)
    def disable(self) -> None:
        self.abstract.adopt(frozenset())
        assert not self.now.in_force
        self.claims_just(frozenset())

    @step(CompositeAlone.request)
    def request(self, channel: Channel | None) -> None:
        if channel is not None:
            self.loses(channel, self.was.turn)

    @step(CompositeAlone.withdraw)
    def loses(self, channel: Channel, turn: bytes) -> None:
        was, now = self.was, self.now
        self.abstract.lose(channel)
        assert set(now.in_force) == {route for route in was.in_force if route.source != channel}
        assert now.refusal == self.refusal_without(channel, turn)
        if self.needs(channel) and was.config.retries:
            assert now.timers[None] > now.now, "it tries again, after a pause"
        else:
            assert now.timers == was.timers

    @step(CompositeAlone.miss)
    def miss(self, channel: Channel, turn: bytes) -> None:
        self.hears(channel, turn, False, frozenset())

    @step(CompositeAlone.answer)
    def hears(self, channel: Channel, turn: bytes, is_claimed: bool, others: frozenset[Channel]) -> None:
        was, now = self.was, self.now
        if turn != was.turn or channel not in was.awaited:
            assert (now.phase, now.awaited, now.refusal) == (was.phase, was.awaited, was.refusal), "it is stale"
            return
        if not is_claimed:
            self.abstract.lose(channel)
        refusal = was.refusal if is_claimed else self.refusal_without(channel, turn)
        new = others - was.surveyed if was.phase is Phase.SURVEYING else frozenset()
        if was.phase is Phase.SURVEYING:
            assert now.leads == was.leads | {(channel, target) for target in others}
            assert now.surveyed == was.surveyed | new
        if left := was.awaited - {channel} | new:
            assert now.phase is was.phase and now.awaited == left, "it waits for every answer, and asks nobody twice"
            assert now.refusal == refusal
        elif was.phase is Phase.CLAIMING and refusal is None and was.proposed:
            assert now.phase is Phase.SURVEYING and now.leads == was.proposed and now.refusal is None
            assert now.awaited == now.surveyed == {target for _, target in was.proposed}
        elif is_trying(was):
            self.decides(refusal)
        else:
            assert now.phase is Phase.SETTLED and now.refusal == refusal

    def needs(self, channel: Channel) -> bool:
        return any(source == channel for source, _ in self.was.proposed)

    def refusal_without(self, channel: Channel, turn: bytes) -> str | None:
        """A lost claim ends an attempt only if the attempt made it, and needs it."""
        is_fatal = is_trying(self.was) and turn == self.was.turn and self.needs(channel)
        return closed_to_composites(channel) if is_fatal else self.was.refusal

    def decides(self, refusal: str | None) -> None:
        now, leads = self.now, frozenset(self.now.leads)
        is_acyclic = all(rank(leads, source) < rank(leads, target) for source, target in leads)
        if refusal is None and (self.was.phase is Phase.CLAIMING or is_acyclic):
            self.abstract.adopt(now.proposed)
            assert now.refusal is None and set(now.in_force) == set(now.config.routes), "nothing stands in their way"
        else:
            assert now.refusal is not None and refusal in (None, now.refusal), "the first reason stands"
        assert not is_trying(now)

    def claims_just(self, leads: frozenset[Lead]) -> None:
        """Each source is told its targets, and so is each channel that was one and has none now."""
        now = self.now
        assert now.claimed == {source for source, _ in leads} and now.awaited == self.was.claimed | now.claimed
        assert {(source, target) for source, targets in self.concrete.told.items() for target in targets} == leads
