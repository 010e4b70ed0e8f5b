"""Nothing invalid is passed on, and nothing valid is bounced."""

from geeg.extensions import Extension, Message, Reject
from geeg.extensions.documents import Failure, run
from geeg.extensions.validation.schemas import Schema, checker_for
from geeg.spec.language import invariant


def fault(schema: Schema, body: bytes) -> str | None:
    """What is wrong with a body. One that cannot be read, or checked within the limits, is not valid."""
    outcome = run(checker_for(schema), body)
    return outcome.reason if isinstance(outcome, Failure) else None


class OnlyTheValid(Extension[Schema]):
    """It remembers nothing: the schema in force and the body decide, whoever sends it and whatever came before."""

    def relay(self, message: Message) -> Reject | None:
        reason = fault(self.config, message.body)
        return None if reason is None else Reject(reason)

    @invariant
    def nothing_invalid_passes(self, message: Message) -> bool:
        return fault(self.config, message.body) is None or isinstance(self.relay(message), Reject)

    @invariant
    def whatever_is_valid_passes_unchanged(self, message: Message) -> bool:
        return fault(self.config, message.body) is not None or self.relay(message) is None
