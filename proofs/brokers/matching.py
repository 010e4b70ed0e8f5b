"""The claim, for either form: which of the spec's steps each step of the service is."""

from typing import Any, TypeVar

from geeg.extensions import Channel, Id, Member
from geeg.extensions.events.notes import Key, Publication, Subscribed
from geeg.extensions.events.spec import Notifying, Subscription
from geeg.proofs.brokers.networks import Service
from geeg.spec.language import Refinement, step

AnyService = TypeVar("AnyService", bound=Service[Any])


class Matching(Refinement[Notifying, AnyService]):
    """`rest` pairs up by name, and all that passes between brokers stutters."""

    @step(Service.subscribe)
    def subscribe(self, member: Member, channel: Channel, key: Key, filter: str) -> None:
        self.abstract.subscribe(key, Subscription(member, channel, filter))

    @step(Service.to_mailbox)
    def to_mailbox(self, channel: Channel, member: Member) -> None:
        note = self.before.first(channel, member)
        if isinstance(note, Subscribed):
            self.abstract.confirm(note.key)

    @step(Service.unsubscribe)
    def unsubscribe(self, member: Member, channel: Channel, key: Key) -> None:
        self.abstract.unsubscribe(self.keys_of(member, channel) & {key})

    @step(Service.leave)
    def leave(self, member: Member, channel: Channel) -> None:
        self.abstract.unsubscribe(self.keys_of(member, channel))

    @step(Service.notify)
    def notify(self, id: Id, member: Member, channel: Channel, event: bytes) -> None:
        self.abstract.notify(id, member, channel, event)

    @step(Service.read)
    def read(self, member: Member, channel: Channel, key: Key, *, result: Publication) -> None:
        self.abstract.deliver(member, key, result.id)

    def keys_of(self, member: Member, channel: Channel) -> frozenset[Key]:
        asked = self.abstract.subscriptions
        return frozenset(key for key in asked if asked[key].subscriber == member and asked[key].channel == channel)
