"""A channel that granted no claim would let no cycle close, so this says what it must answer."""

from geeg.extensions import Channel, Headers, Id, Member
from geeg.extensions.composition.channel import Composition
from geeg.extensions.composition.notes import Answer, Ask, Claim, Withdrawn
from geeg.spec.language import Machine, Port, action
from geeg.spec.language.primitives import lend


class CompositionAnswers(Machine):
    """One real channel grants each subscriber's claim, and answers each note with all the others' targets."""

    part: Composition
    sent: dict[Member, Answer | Withdrawn]
    """The notes of the latest step."""

    example_sizes = {Channel: 2, Member: 2, Headers: 1, Id: 1}
    survivors = {"CompositionAnswers.*": "It stands for the gateway, and never runs."}

    def __init__(self, owner: Member, channel: Channel) -> None:
        self.part = Composition(None, owner, channel, 0)

    def wired(self) -> Composition:
        self.sent.clear()
        lend(self.part, "out", Port(self, self.part.channel))
        return self.part

    def send(self, source: Channel, to: Member, note: Answer | Withdrawn) -> None:
        self.sent[to] = note

    @action
    def join(self, member: Member) -> None:
        self.part.members.add(member)

    @action
    def leave(self, member: Member) -> None:
        self.part.members.discard(member)
        self.wired().left(member)
        assert member not in Composition.targets(self.part)

    @action
    def claim(self, member: Member, note: Claim) -> None:
        self.wired().on_claim(member, note)
        assert self.part.claims.get(member) == (note if note.targets and member in self.part.members else None)
        self.has_answered(member, note.turn)

    @action
    def ask(self, member: Member, note: Ask) -> None:
        self.wired().on_ask(member, note)
        self.has_answered(member, note.turn)

    @action
    def disable(self) -> None:
        """The owner may then enable it again."""
        self.wired().disabled()
        assert self.sent == {member: Withdrawn(claim.turn) for member, claim in self.part.claims.items()}
        self.part.claims.clear()

    def has_answered(self, member: Member, turn: bytes) -> None:
        targets = Composition.targets(self.part)
        others = frozenset(target for other in targets if other != member for target in targets[other])
        assert self.sent == {member: Answer(turn, member in targets, others)}
