"""How the answers of several extensions combine. The gateway runs this code, and so does a `Stack`.

Each extension is asked about the message as the earlier ones left it. The first to reject or hold it decides.
A subclass says what a *layer* is and how to ask one. The gateway's also undo a hook that fails.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from geeg.spec.extension.values import Amend, Drop, Flag, Hold, Message, Only, Rewrite
from geeg.spec.gateway import Member, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language.state import model_of

Fate: TypeAlias = tuple[Reject | Hold | None, Message, Message, frozenset[Member]]
"""What stops a message; or None, its content after the relays and after the seals, and those whom they ruled out."""

Layers: TypeAlias = Sequence[tuple[Any, tuple[Any, ...]]]
"""A member's own extensions and then a channel's edges, each with its notice if it is an edge."""


@dataclass(frozen=True)
class Waiting:
    message: Message
    """As it was screened."""
    until: int


class AtOwner:
    """Its subclass has `held: dict[Id, Waiting]`."""

    def screened(self: Any, message: Message) -> tuple[Message, Reject | Drop | None]:
        """Once for each message."""
        for layer in reversed(self._having("screen")):
            answer = self._screen(layer, message)
            if isinstance(answer, Reject | Drop):
                return message, answer
            if answer is not None:
                message = message.after(answer)
        return message, None

    def decided(self: Any, message: Message, narrowed: frozenset[Member], refusal: Reject | None, now: int) -> Fate:
        """The fate of a screened message, of which each extension is told. One that is held comes here again.

        `narrowed` are those whom its sender ruled out.
        """
        fate: Fate = self._relayed(message, narrowed, now) if refusal is None else stopped(refusal, message)
        if self.held and not isinstance(fate[0], Hold):
            self.held.pop(message.id, None)
        if isinstance(stop := fate[0], Reject):
            for layer in self._layers():
                self._tell_bounced(layer, message, stop.reason)
        return fate

    def _relayed(self: Any, given: Message, narrowed: frozenset[Member], now: int) -> Fate:
        message, excluded = given, NOBODY
        for layer in self._having("relay"):
            if (answer := self._ask(layer, "relay", message)) is not None:
                if isinstance(answer, Reject):
                    return stopped(Reject(answer.reason), given)
                if isinstance(answer, Hold):
                    return stopped(self._delayed(layer, given, answer.until, now), given)
                if isinstance(answer, Only):
                    excluded = excluded | self._all_but(layer, answer.recipients)
                else:
                    message, excluded = self._changed(message, answer, False), excluded | answer.excluded
        sealed = message
        for layer in self._having("seal"):
            if (answer := self._ask(layer, "seal", sealed)) is not None:
                sealed = self._changed(sealed, answer, True)
        if self.held and given.id in self.held:
            for layer in self._layers():
                self._machine(layer)._settle(given.id)
        for layer in self._having("distributed"):
            self._ask(layer, "distributed", message)
        for layer in self._having("reached"):
            self._ask(layer, "reached", message, reached(self._machine(layer).members, given, narrowed | excluded))
        return None, message, sealed, excluded

    def _all_but(self: Any, layer: Any, recipients: frozenset[Member]) -> Any:
        return frozenset(self._machine(layer).members - recipients)

    def _delayed(self: Any, holder: Any, message: Message, until: int, now: int) -> Reject | Hold:
        known = self.held.get(message.id)
        if known is not None:
            until = min(until, known.until)
        if until <= now:
            return Reject(self._overdue(holder))
        if known is None or until < known.until:
            self.held[message.id] = Waiting(message, until)
        for layer in self._layers():
            if message.id not in self._machine(layer).on_hold:
                self._tell_held(layer, message)
        return Hold(until)

    def _tell_bounced(self: Any, layer: Any, message: Message, reason: str) -> None:
        self._tell(layer, "bounced", message, reason, first=lambda: self._machine(layer)._settle(message.id))

    def _tell_held(self: Any, layer: Any, message: Message) -> None:
        self._tell(layer, "held", message, first=lambda: self._machine(layer)._hold(message))


def stopped(stop: Reject | Hold, message: Message) -> Fate:
    return stop, message, message, NOBODY


def reached(members: set[Member], message: Message, excluded: frozenset[Member]) -> frozenset[Member]:
    return frozenset(members - {message.sender} - excluded)


def needs_epoch(cls: Any) -> bool:
    """Whether its switches wait for the messages that are held, which have passed its edge or its screen."""
    model_of(cls)
    return getattr(cls, "edge", None) is not None or ("screen" in cls._terms and not cls._terms["screen"].is_default)


def overdue(holder: str) -> str:
    return f"it was held by {holder} until its deadline"


def outward(
    layers: Layers, ask: Callable[..., Amend | Reject | None], message: Message, excluded: frozenset[Member]
) -> tuple[Message, frozenset[Member], Reject | None]:
    """What leaves a sender, and those who are ruled out, unless its call is refused."""
    for layer, notice in layers:
        if (answer := ask(layer, message, notice)) is not None:
            if isinstance(answer, Reject):
                return message, excluded, answer
            message, excluded = message.after(answer), excluded | answer.excluded
    return message, excluded, None


def inward(layers: Layers, ask: Callable[..., Rewrite | Flag | None], message: Message) -> tuple[Message, list[str]]:
    """What a receiver's application gets, with its flags."""
    flags: list[str] = []
    for layer, notice in reversed(layers):
        if (answer := ask(layer, message, notice)) is not None:
            if isinstance(answer, Flag):
                flags.append(answer.reason)
            else:
                message = message.after(answer)
    return message, flags
