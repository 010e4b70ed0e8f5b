"""Subscribers get exactly the transform of what was sent, or the sender gets a bounce."""

from geeg.extensions import Amend, Extension, Message, Reject
from geeg.extensions.documents import Failure, run
from geeg.extensions.transformation.functions import call
from geeg.extensions.transformation.transforms import Language, Transform, expression, stylesheet
from geeg.spec.language import invariant


def transformed(transform: Transform, body: bytes) -> bytes | Failure:
    if transform.language is Language.XSLT:
        return run(stylesheet(transform.source), body)
    if transform.language is Language.JMESPATH:
        return run(expression(transform.source), body)
    return call(transform.source, body)


class ExactlyTheTransform(Extension[Transform]):
    """It remembers nothing: the transform in force and the body decide, whoever sends it and whatever came before."""

    def relay(self, message: Message) -> Amend | Reject:
        output = transformed(self.config, message.body)
        return Reject(output.reason) if isinstance(output, Failure) else Amend(body=output)

    @invariant
    def everyone_gets_the_transform_with_the_same_headers(self, message: Message) -> bool:
        answer = self.relay(message)
        if isinstance(answer, Reject):
            return True
        passed = message.after(answer)
        is_exact = passed.body == transformed(self.config, message.body)
        return is_exact and passed.headers == message.headers and not answer.excluded

    @invariant
    def only_what_has_no_transform_bounces(self, message: Message) -> bool:
        return isinstance(self.relay(message), Reject) == isinstance(transformed(self.config, message.body), Failure)
