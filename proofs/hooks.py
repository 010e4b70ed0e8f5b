"""What a member makes of a hook's answer. The core and its specs share that code, so no refinement could fault it."""

from dataclasses import replace

from geeg.spec.gateway import Bounce, Content, Item, Message, PostDeliver, PreDeliver, Reject
from geeg.spec.gateway.hooks import forwarded, post_delivered, pre_delivered
from geeg.spec.language import Machine, action


class HooksAreHeeded(Machine):
    """A hook can change a message's content and rule out recipients, or refuse it, and can do nothing else."""

    @action
    def send(self, message: Message, hook: PreDeliver) -> None:
        outgoing, answer = pre_delivered(message, hook), hook(message)
        assert not isinstance(answer, Reject), "a rejection refuses the call"
        assert outgoing.message == as_answered(message, answer.content if answer else None)
        assert outgoing.excluded == (answer.excluded if answer else frozenset())

    @action
    def receive(self, item: Item, hook: PostDeliver) -> None:
        taken = post_delivered(item, hook)
        assert taken == (item if isinstance(item, Bounce) else as_answered(item, hook(item)))

    @action
    def transfer(self, item: Item, hook: PostDeliver) -> None:
        content = forwarded(item, hook)
        assert isinstance(item, Message), "a bounce can only be received"
        assert content == as_answered(item, hook(item)).content


def as_answered(message: Message, content: Content | None) -> Message:
    return message if content is None else replace(message, content=content)
