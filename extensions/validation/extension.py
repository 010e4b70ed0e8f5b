"""The extension that runs."""

from geeg.extensions import Extension, Message, Reject
from geeg.extensions.documents import Failure, Program, Unfit, load, run
from geeg.extensions.validation.schemas import Schema, checker_for


class Validation(Extension[Schema]):
    """Bounces each message whose body the schema does not allow."""

    checker: Program = Program("", b"")

    @classmethod
    def check(cls, config: Schema) -> None:
        try:
            load(checker_for(config))
        except Unfit as unfit:
            raise ValueError(f"the {config.language.value}: {unfit}") from None

    def configured(self) -> None:
        self.checker = checker_for(self.config)

    def relay(self, message: Message) -> Reject | None:
        outcome = run(self.checker, message.body)
        return Reject(outcome.reason) if isinstance(outcome, Failure) else None
