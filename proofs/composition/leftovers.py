"""What a composite cannot carry is not lost."""

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.composition.composite import Composite, Failure, Layout
from geeg.extensions.composition.routes import PATH
from geeg.spec.language import Machine, action


class CompositeLosesNothing(Machine):
    """A flag leaves a message to the member. A copy that comes back is a failure, until that is forgotten."""

    composite: Composite

    example_sizes = {Channel: 2, Member: 1, Headers: 2, Id: 2}
    also_checked_by = ("geeg.proofs.composition.paths::CompositionFollowsPaths",)
    survivors = {"CompositeLosesNothing.*": "It stands for the gateway, and never runs."}

    def __init__(self, member: Member, used: frozenset[Channel]) -> None:
        self.composite = Composite(Layout(), member, 0)
        self.composite.used = set(used)

    @action
    def receive(self, message: Message) -> None:
        flag = self.composite.received(message)
        assert (flag is None) == (message.channel in self.composite.used)

    @action
    def bounce(self, message: Message, reason: str) -> None:
        composite = self.composite
        failures, markers = tuple(composite.failed), frozenset(composite.markers)
        flag = composite.returned(message, reason)
        is_marker, is_copy = message.channel in markers, message.header(PATH) is not None
        assert (flag is None) == (is_marker or is_copy) and composite.markers == markers - {message.channel}
        if is_copy and not is_marker:
            failures += (Failure(message.id, message.channel, message.body, message.headers, reason),)
        assert Composite.failures(composite) == failures

    @action
    def forget(self, ids: frozenset[Id]) -> None:
        kept = tuple(failure for failure in self.composite.failed if failure.id not in ids)
        Composite.forget(self.composite, ids)
        assert Composite.failures(self.composite) == kept

    @action
    def flush(self, marker: Channel) -> None:
        """Its marker goes behind all that is waiting, and `flushed` waits for it to come back."""
        composite = self.composite
        Composite.flush(composite, marker)
        assert composite.outbox[-1].channel == marker and marker in composite.markers

    @action
    def flushed(self, marker: Channel) -> None:
        Composite.flushed(self.composite, marker)
        assert marker not in self.composite.markers
