"""No cycle is ever in force. The proof takes any one cycle, the ring, and shows that some route of it is not.

Consider the claim that last completed the ring. Its composite can count on it only after a survey that began later, and
that survey meets every other composite's part of the ring.
"""

from itertools import combinations
from typing import Final

from geeg.extensions import Channel, Member
from geeg.extensions.composition.composite import Phase, leads_of
from geeg.extensions.composition.cycles import rank
from geeg.extensions.composition.notes import Answer, Ask, Claim, Withdrawn
from geeg.extensions.composition.races import Surveyors
from geeg.spec.language import Packet, action, assumption, invariant, require


class CompositionClosesNoCycle(Surveyors):
    ring: Final[frozenset[Channel]]
    after: Final[dict[Channel, Channel]]
    by: Final[dict[Channel, Member]]
    """Who carries each channel of the ring to the one after it."""
    last: Channel
    """Where the ring was last completed."""

    also_checked_by = (
        "geeg.proofs.composition.answers::CompositionAnswers",
        "geeg.proofs.composition.attempts::CompositeSettles",
    )
    survivors = dict.fromkeys(
        ("Surveyors.*", "CompositionClosesNoCycle.*"), "It stands for the gateway or serves the proof, and never runs."
    ) | {"Composite.pre_request: if * -> True": "No route has None as its source, so losing it changes nothing."}

    def __init__(
        self,
        owner: Member,
        ring: frozenset[Channel],
        after: dict[Channel, Channel],
        by: dict[Channel, Member],
        last: Channel,
    ) -> None:
        require(last in ring and all(channel in after and channel in by for channel in Channel))
        super().__init__(owner)
        self.ring, self.last = ring, last
        self.after = {channel: after[channel] for channel in Channel}
        self.by = {channel: by[channel] for channel in Channel}

    @assumption
    def the_ring_is_a_cycle(self) -> bool:
        return all(self.after[channel] in self.ring for channel in self.ring)

    @invariant
    def the_ring_is_never_in_force(self) -> bool:
        """Unless one of its composites has left its source, or is about to hear that the owner has withdrawn."""
        return not all(
            self.is_in_force(channel) and not self.is_ending(self.by[channel], channel) for channel in self.ring
        )

    @invariant
    def only_what_was_accepted_is_in_force(self, member: Member) -> bool:
        composite = self.composites[member]
        return (
            leads_of(composite.in_force) <= composite.accepted
            and leads_of(composite.config.routes) <= composite.proposed
        )

    def is_in_force(self, channel: Channel) -> bool:
        return (channel, self.after[channel]) in self.composites[self.by[channel]].accepted

    def is_ending(self, member: Member, channel: Channel) -> bool:
        return (member, channel) in self.lapsed or any(p.source == channel and p.to == member for p in self.withdrawals)

    # The rest is why that holds. A mistake in it can only make the proof fail.

    @action
    def request(self, member: Member, channel: Channel) -> None:
        was_claimed = self.is_claimed(self.by[channel], channel, self.after[channel])
        super().request(member, channel)
        if channel in self.ring and not was_claimed:
            self.last = channel

    @action
    def miss(self, member: Member, channel: Channel) -> None:
        super().miss(member, channel)
        self.name_the_highest(member)

    @action
    def answer(self, member: Member, channel: Channel) -> None:
        super().answer(member, channel)
        self.name_the_highest(member)

    def name_the_highest(self, member: Member) -> None:
        """It tells the prover where to look: no lead can climb from the highest of the ring's surveyed channels."""
        composite = self.composites[member]
        ranks = [rank(frozenset(composite.leads), channel) for channel in self.ring & composite.surveyed]
        assert all(each <= max(ranks) for each in ranks)

    def is_claimed(self, member: Member, source: Channel, target: Channel) -> bool:
        claims = self.channels[source].claims
        return member in claims and target in claims[member].targets

    def is_whole(self) -> bool:
        return all(self.is_claimed(self.by[channel], channel, self.after[channel]) for channel in self.ring)

    def is_current(self, member: Member, note: Claim | Ask | Answer) -> bool:
        composite = self.composites[member]
        return composite.phase in (Phase.CLAIMING, Phase.SURVEYING) and note.turn == composite.turn

    def is_hopeful(self, member: Member, phase: Phase) -> bool:
        return self.composites[member].phase is phase and self.composites[member].refusal is None

    def is_doomed(self, member: Member, channel: Channel) -> bool:
        turn = self.composites[member].turn
        withdrawal: Packet[Member | Channel, Withdrawn] = Packet(channel, member, Withdrawn(turn))
        return (member, channel) in self.lapsed or withdrawal in self.withdrawals

    def proposes(self, member: Member, source: Channel, target: Channel) -> bool:
        return (source, target) in self.composites[member].proposed

    @invariant
    def only_subscribers_have_claims(self, member: Member, channel: Channel) -> bool:
        return member in self.channels[channel].members or member not in self.channels[channel].claims

    @invariant
    def each_awaited_channel_has_one_note_under_way(self, member: Member, channel: Channel) -> bool:
        composite = self.composites[member]
        requests, answers = self.requests.lanes[member, channel, None], self.answers.lanes[channel, member, None]
        is_asked, is_answered = (
            any(self.is_current(member, n) for n in requests),
            any(self.is_current(member, n) for n in answers),
        )
        return (
            (channel in composite.awaited or not (is_asked or is_answered))
            and not (is_asked and is_answered)
            and not any(self.is_current(member, first) for first, _ in combinations(requests, 2))
            and not any(self.is_current(member, a) and self.is_current(member, b) for a, b in combinations(answers, 2))
        )

    @invariant
    def a_claim_covers_the_proposal(self, member: Member, source: Channel, target: Channel) -> bool:
        is_claiming = self.composites[member].phase is Phase.CLAIMING
        return all(
            is_claiming and (target in note.targets or not self.proposes(member, source, target))
            if isinstance(note, Claim)
            else not is_claiming
            for note in self.requests.lanes[member, source, None]
            if self.is_current(member, note)
        )

    @invariant
    def what_was_granted_is_claimed(self, member: Member, source: Channel, target: Channel) -> bool:
        composite, answers = self.composites[member], self.answers.lanes[source, member, None]
        is_granted = source not in composite.awaited or any(
            self.is_current(member, a) and a.is_claimed for a in answers
        )
        is_counted_on = self.is_hopeful(member, Phase.SURVEYING) or (
            self.is_hopeful(member, Phase.CLAIMING) and is_granted
        )
        if not (is_counted_on and self.proposes(member, source, target)) or self.is_doomed(member, source):
            return True
        return (
            self.is_claimed(member, source, target)
            and self.channels[source].claims[member].turn == composite.turn
            and not any(isinstance(note, Claim) for note in self.requests.lanes[member, source, None])
        )

    @invariant
    def what_is_in_force_stays_claimed(self, member: Member, source: Channel, target: Channel) -> bool:
        if (source, target) not in self.composites[member].accepted or self.is_ending(member, source):
            return True
        return self.is_claimed(member, source, target) and all(
            target in note.targets for note in self.requests.lanes[member, source, None] if isinstance(note, Claim)
        )

    @invariant
    def a_survey_awaits_only_whom_it_asked(self, member: Member) -> bool:
        composite = self.composites[member]
        return composite.phase is not Phase.SURVEYING or composite.awaited <= composite.surveyed

    @invariant
    def a_survey_follows_every_lead(self, member: Member, source: Channel, target: Channel) -> bool:
        composite = self.composites[member]
        if not self.is_hopeful(member, Phase.SURVEYING):
            return True
        return (
            target in composite.surveyed
            if (source, target) in composite.leads
            else not self.proposes(member, source, target)
        )

    @invariant
    def the_last_to_claim_sees_the_others(self, channel: Channel) -> bool:
        member, lead = self.by[self.last], (channel, self.after[channel])
        composite, answers = self.composites[member], self.answers.lanes[channel, member, None]
        is_looking = self.is_hopeful(member, Phase.SURVEYING) and self.proposes(
            member, self.last, self.after[self.last]
        )
        if not (is_looking and self.is_whole()) or self.is_doomed(member, self.last):
            return True
        return (channel not in self.ring or self.by[channel] == member) or (
            all(self.after[channel] in answer.others for answer in answers if self.is_current(member, answer))
            and (channel not in composite.surveyed - composite.awaited or lead in composite.leads)
        )

    @invariant
    def the_last_to_claim_lacks_a_route(self) -> bool:
        member = self.by[self.last]
        return self.last in self.ring and (
            not self.is_whole()
            or self.is_ending(member, self.last)
            or any(self.by[channel] == member and not self.is_in_force(channel) for channel in self.ring)
        )
