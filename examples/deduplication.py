"""Deduplication with expiry: a sender may retry a message, and the channel carries it once within a window."""

from dataclasses import dataclass

from geeg import Refinement, invariant
from geeg.extensions import HOUR, Bounced, Delayed, Distributed, Extension, Member, Message, Reject, guarantee

Key = tuple[Member, str]


@dataclass(frozen=True)
class Window:
    milliseconds: int = HOUR


def key_of(message: Message) -> Key | None:
    """Each sender has its own keys, so nobody can use up another's."""
    text = message.header("idempotency-key")
    return None if text is None else (message.sender, text)


class Remembered(Extension[Window]):
    """A message is a duplicate just when its key's window has not yet closed. No key is ever forgotten."""

    closes: dict[Key, int]

    def relay(self, message: Message) -> Reject | None:
        key = key_of(message)
        return Reject("a duplicate") if key is not None and self.is_open(key) else None

    def distributed(self, message: Message) -> None:
        if (key := key_of(message)) is not None and not self.is_open(key):
            self.closes[key] = self.now + self.config.milliseconds

    def is_open(self, key: Key) -> bool:
        return key in self.closes and self.now < self.closes[key]


class Deduplication(Extension[Window]):
    """Keeps only the open windows, as timers, so its state does not grow with the channel's age."""

    timers: dict[Key, int]

    def relay(self, message: Message) -> Reject | None:
        key = key_of(message)
        return Reject("a duplicate") if key is not None and key in self.timers else None

    def distributed(self, message: Message) -> None:
        if (key := key_of(message)) is not None:
            self.timers.setdefault(key, self.now + self.config.milliseconds)

    def timer(self, key: Key) -> None:
        """The gateway has removed the key, which closes its window."""

    @guarantee
    def no_duplicate_is_distributed(self, outcome: Distributed, before: "Deduplication") -> bool:
        key = key_of(outcome.message)
        return key is None or (key not in before.timers and key in self.timers)

    @guarantee
    def only_a_distribution_uses_up_a_key(self, outcome: Bounced | Delayed, before: "Deduplication") -> bool:
        """So a sender can retry a message that another extension has stopped."""
        return self.timers == before.timers


class DeduplicationForgetsNothingOpen(Refinement[Remembered, Deduplication]):
    @invariant
    def timers_close_windows(self) -> bool:
        return all(self.abstract.closes.get(key) == due for key, due in self.concrete.timers.items())

    @invariant
    def open_windows_have_timers(self) -> bool:
        return all(key in self.concrete.timers for key in self.abstract.closes if self.abstract.is_open(key))
