"""One real mailbox, which any channel may tell anything, and whose reader may acknowledge anything."""

from collections import deque

from geeg.extensions import Channel, Headers, Id, Member
from geeg.extensions.events.mailbox import Mailbox
from geeg.extensions.events.notes import Ended, Key, Publication, Subscribed
from geeg.extensions.events.predicates import EXAMPLES, matches
from geeg.spec.language import Machine, action, invariant, require


class MailboxKeepsEvents(Machine):
    """A channel writes only its own slots, and an event leaves a slot only when it is acknowledged by its id."""

    mailbox: Mailbox

    example_values = EXAMPLES
    example_sizes = {Channel: 2, Member: 1, Key: 1, Id: 2, Headers: 1}

    survivors = {"MailboxKeepsEvents.*": "It stands for the gateway, and never runs."}

    def __init__(self, member: Member) -> None:
        self.mailbox = Mailbox(None, member, 0)

    def unread(self, channel: Channel, key: Key) -> deque[Publication | None]:
        return deque(self.mailbox.unread.get((channel, key), deque()))

    @action
    def on_subscribed(self, source: Channel, key: Key, filter: str) -> None:
        self.mailbox._ask("on_subscribed", source, Subscribed(key, filter))
        assert self.mailbox.filters[source, key] == filter

    @action
    def on_publication(self, source: Channel, note: Publication, channel: Channel, key: Key) -> None:
        """The last two name any slot."""
        due, filters = self.unread(channel, key), self.mailbox.filters
        if channel == source and (source, key) in filters and matches(filters[source, key], note.event):
            due.append(note)
        self.mailbox._ask("on_publication", source, note)
        assert self.unread(channel, key) == due

    @action
    def on_ended(self, source: Channel, key: Key) -> None:
        self.mailbox._ask("on_ended", source, Ended(frozenset({key})))
        assert (source, key) not in self.mailbox.filters and self.unread(source, key)[-1] is None

    @action
    def oldest(self, channel: Channel, key: Key) -> None:
        require((channel, key) in self.mailbox.unread)
        assert self.mailbox._ask("oldest", channel, key) == self.unread(channel, key)[0]

    @action
    def oldest_of_none(self, channel: Channel, key: Key) -> None:
        require((channel, key) not in self.mailbox.unread)
        assert self.mailbox._ask("oldest", channel, key) is None

    @action
    def is_in_force(self, channel: Channel, key: Key) -> None:
        assert self.mailbox._ask("is_in_force", channel, key) == ((channel, key) in self.mailbox.filters)
        assert (channel, key) in self.mailbox.unread, "it waits for the server's word"

    @action
    def ack(self, channel: Channel, key: Key, id: Id) -> None:
        left = self.unread(channel, key)
        self.mailbox._ask("ack", channel, key, id)
        if left and (oldest := left[0]) is not None and oldest.id == id:
            left.popleft()
        assert self.unread(channel, key) == left

    @action
    def forget(self, channel: Channel, key: Key) -> None:
        self.mailbox._ask("forget", channel, key)
        assert (channel, key) not in self.mailbox.unread

    @invariant
    def a_subscription_has_a_slot(self) -> bool:
        return all(slot in self.mailbox.unread for slot in self.mailbox.filters)
