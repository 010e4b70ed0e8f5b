"""The owner's part, on each channel that a composite reads. It knows where the channel's messages may be carried."""

from geeg.extensions import (
    Bounced,
    Channel,
    Delayed,
    Distributed,
    Extension,
    Member,
    Message,
    Received,
    guarantee,
    query,
)
from geeg.extensions.composition.notes import Answer, Ask, Claim, Echo, Withdrawn
from geeg.spec.language import Port, handler


class Composition(Extension[None]):
    """Lets subscribers carry this channel's messages to other channels."""

    out: Port[Member, Answer | Echo | Withdrawn]
    claims: dict[Member, Claim]

    @query
    def targets(self) -> dict[Member, frozenset[Channel]]:
        return {member: claim.targets for member, claim in self.claims.items()}

    @handler
    def on_claim(self, source: Member, note: Claim) -> None:
        if note.targets and source in self.members:
            self.claims[source] = note
        else:
            self.claims.pop(source, None)
        self.answer(source, note.turn)

    @handler
    def on_ask(self, source: Member, note: Ask) -> None:
        self.answer(source, note.turn)

    def answer(self, asker: Member, turn: bytes) -> None:
        others = frozenset(
            target for member, claim in self.claims.items() if member != asker for target in claim.targets
        )
        self.out.send(asker, Answer(turn, asker in self.claims, others))

    def distributed(self, message: Message) -> None:
        """No member receives its own message, but a composite must, to carry it further along a chain."""
        if message.sender in self.claims:
            self.out.send(message.sender, Echo(message.id, message.body, message.headers))

    def left(self, member: Member) -> None:
        """It is not told, so that it still carries what was delivered to it."""
        self.claims.pop(member, None)

    def disabled(self) -> None:
        for member, claim in self.claims.items():
            self.out.send(member, Withdrawn(claim.turn))

    @guarantee
    def each_distribution_is_echoed(
        self, outcome: Distributed | Bounced | Delayed, notes: tuple[Answer | Echo | Withdrawn, ...]
    ) -> bool:
        """A composite hears once of each message of its own that is distributed, and of no other."""
        message = outcome.message
        is_echoed = message.sender in self.claims and isinstance(outcome, Distributed)
        return notes == (Echo(message.id, message.body, message.headers),) if is_echoed else not notes

    @guarantee
    def the_echo_is_what_is_received(self, outcome: Received) -> bool:
        """A composite carries on the same content from its own message as from another's."""
        return outcome.message == outcome.distributed
