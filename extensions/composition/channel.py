"""The owner's part, on each channel that a composite reads. It knows where the channel's messages may be carried."""

from dataclasses import dataclass, field
from secrets import token_bytes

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
from geeg.extensions.composition.notes import Answer, Ask, Claim, Echo, Withdrawn, sealed
from geeg.extensions.encryption.cipher import KEY_SIZE, Plain
from geeg.spec.language import Port, handler


@dataclass(frozen=True)
class Consent:
    """The extension sets the secret, whatever it is given."""

    secret: bytes = field(default=b"", repr=False)


class Composition(Extension[Consent]):
    """Lets subscribers carry this channel's messages to other channels."""

    out: Port[Member, Answer | Echo | Withdrawn]
    claims: dict[Member, Claim]

    @classmethod
    def fresh(cls, config: Consent) -> Consent:
        return Consent(token_bytes(KEY_SIZE))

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
            plain, public = Plain(message.body, message.headers), self.claims[message.sender].public
            self.out.send(message.sender, Echo(message.id, sealed(plain, message.id, self.config.secret, public)))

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
        message, claim = outcome.message, self.claims.get(outcome.message.sender)
        if claim is None or not isinstance(outcome, Distributed):
            return not notes
        content = sealed(Plain(message.body, message.headers), message.id, self.config.secret, claim.public)
        return notes == (Echo(message.id, content),)

    @guarantee
    def the_echo_is_what_is_received(self, outcome: Received) -> bool:
        """A composite carries on the same content from its own message as from another's."""
        return outcome.message == outcome.distributed
