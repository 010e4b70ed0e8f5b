"""What a member publishes to its own queue. A channel gives no sender its own message, so that copy comes as a note."""

from dataclasses import dataclass

from geeg.extensions import Channel, Headers, Id, MemberExtension, command, query
from geeg.spec.language import handler


@dataclass(frozen=True, slots=True)
class Copy:
    id: Id
    channel: Channel
    body: bytes
    headers: Headers


class OwnCopies(MemberExtension[None]):
    """Numbers a member's copies as they come, and keeps each until it is acknowledged."""

    channels: set[Channel]
    """Those on which it has declared a queue."""
    copies: dict[int, Copy]
    oldest: int = 0
    count: int = 0

    @command
    def expect(self, channel: Channel) -> None:
        self.channels.add(channel)

    @handler
    def on_copy(self, source: Channel, note: Copy) -> None:
        if source == note.channel and source in self.channels:
            self.copies[self.count] = note
            self.count += 1

    @query
    def first_from(self, start: int) -> tuple[int, Copy]:
        """Waits for one."""
        number = self.first_kept(max(start, self.oldest))
        if number == self.count:
            self.wait_for(self, "count")
        return number, self.copies[number]

    @command
    def ack(self, number: int) -> None:
        if self.copies.pop(number, None):
            self.oldest = self.first_kept(self.oldest)

    def first_kept(self, start: int) -> int:
        return next((number for number in range(start, self.count) if number in self.copies), self.count)
