"""The extension that runs."""

from geeg.extensions import Amend, Arrived, Extension, Message, Received, Reject, guarantee
from geeg.extensions.documents import Failure, Program, Unfit, load, run
from geeg.extensions.transformation.functions import call, registered
from geeg.extensions.transformation.spec import transformed
from geeg.extensions.transformation.transforms import Language, Transform, expression, stylesheet
from geeg.spec.language import invariant


def program_for(transform: Transform) -> Program | None:
    """None for a function, which is this program's own and needs no worker."""
    if transform.language is Language.FUNCTION:
        return None
    return stylesheet(transform.source) if transform.language is Language.XSLT else expression(transform.source)


class Transformation(Extension[Transform]):
    """Replaces each message's body with its transform, or bounces it."""

    program: Program | None = None

    example_values = (b"{}",)

    @classmethod
    def examples(cls) -> list[Transform]:
        return [Transform(Language.JMESPATH, "[@]")]

    @classmethod
    def check(cls, config: Transform) -> None:
        try:
            if program := program_for(config):
                load(program)
            else:
                registered(config.source)
        except Unfit as unfit:
            raise ValueError(f"the {config.language.value}: {unfit}") from None

    def configured(self) -> None:
        self.program = program_for(self.config)

    def relay(self, message: Message) -> Amend | Reject:
        output = call(self.config.source, message.body) if self.program is None else run(self.program, message.body)
        return Reject(output.reason) if isinstance(output, Failure) else Amend(body=output)

    @invariant
    def the_program_is_never_stale(self) -> bool:
        return self.program == program_for(self.config)

    @guarantee
    def the_transform_is_received(self, outcome: Arrived | Received) -> bool:
        """Subscribers get exactly the transform of the body that was sent."""
        if isinstance(outcome, Arrived):
            return outcome.message.body == outcome.sent.body
        return outcome.message.body == transformed(self.config, outcome.arrived.body)
