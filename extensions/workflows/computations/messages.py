"""Requests, replies, partners' answers and alarms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256
from itertools import product
from math import ceil
from typing import Any, Final

from msgspec import Struct

from geeg.extensions.workflows.computations.control import Store, store
from geeg.extensions.workflows.computations.scopes import stop_listening
from geeg.extensions.workflows.computations.state import (
    LIVE,
    LOST,
    MAX_VALUES,
    State,
    Typed,
    check_size,
    packed,
    unpacked,
)
from geeg.extensions.workflows.computations.step import Result, Step
from geeg.extensions.workflows.expressions import Code
from geeg.extensions.workflows.plan import FAULT, Fault, Token, pack, unpack

FIRST: Final = "#first"
"""The slot for the message that started the instance, until an activity takes it."""
FIRST_SETS: Final = "#first sets"
"""The slot for the correlation values that it initiates, if there are several starting activities."""

_LATEST: Final = 2**62


class Match(Struct):
    """A correlation set's use by one message."""

    slot: str
    value: Code
    initiate: str

    def of(self, state: State, message: Any) -> str:
        """A short text, which is the same for equal values."""
        text = _spelt(unpack(packed(state.about(self.value, message))))
        return text if len(text) <= 64 else sha256(text.encode()).hexdigest()


def _spelt(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(sorted(map(_spelt, value.items())))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spelt, value))}]"
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def _correlate(state: State, matches: list[Match], message: Any) -> None:
    for match in matches:
        known, value = state.get(match.slot), match.of(state, message)
        if match.initiate == ("no" if known is None else "yes") or known not in (None, value):
            raise Fault("correlationViolation")
        if known is None:
            state.set(match.slot, value)


def _initiated(matches: list[Match]) -> Iterator[str]:
    return (match.slot for match in matches if match.initiate != "no")


def key_of(owner: str, values: Sequence[str | None]) -> str:
    return f"{owner} {list(values)}"


def failure(request: str, name: str, value: Any = None) -> Token:
    """Outside the process, a fault goes by its name without its namespace."""
    return Token(request, FAULT, pack([name.rpartition("}")[2] if name.startswith("{") else name, value]))


class Awaited(Struct):
    """A receive, or one message of a pick."""

    number: str
    matches: list[Match]
    listening: str
    """The slot that says who awaits the operation, if several activities can."""

    def keys(self, state: State, message: Any) -> Iterator[str]:
        """The key that it waits under has only the sets that were initiated by then."""
        choices = [[match.of(state, message), *[None] * (match.initiate != "no")] for match in self.matches]
        return (key_of(self.number, values) for values in product(*choices))


class Alarm(Struct):
    value: Code
    is_deadline: bool

    def due(self, state: State) -> int:
        value = state.value(self.value)
        if self.is_deadline and isinstance(value, datetime) and value.tzinfo:
            value = value.timestamp()
        elif not self.is_deadline and isinstance(value, timedelta):
            value = value.total_seconds()
        if isinstance(value, bool) or not isinstance(value, int | float) or value != value:
            raise Fault("invalidExpressionValue", f"{value!r} is not a {'time' if self.is_deadline else 'duration'}")
        return ceil(min(max(value * 1000 + (0 if self.is_deadline else state.now), 0), _LATEST))


class Listen(Step):
    """Outcomes: wait, under the key of each message and until the first alarm; and, if it `starts`, go straight on."""

    alarms: list[Alarm]
    messages: list[Awaited]
    starts: bool

    def reads(self) -> Iterator[str]:
        yield from super().reads()
        yield from (match.slot for each in self.messages for match in each.matches)
        yield FIRST_SETS * self.starts

    def writes(self) -> Iterator[str]:
        return iter([FIRST * self.starts, *(each.listening for each in self.messages)])

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        first = state.get(FIRST) if self.starts else None
        if first and any(each.number == first[0] for each in self.messages):
            state.clear(FIRST)
            return 1, [state.token(event=first)]
        due, alarm = min(((each.due(state), index) for index, each in enumerate(self.alarms)), default=(0, None))
        with state.all_or_none([each.listening for each in self.messages if each.listening]):
            keys = [self._await(state, each) for each in self.messages]
        return 0, [replace(state.token(event=alarm), keys=(state.instance, *keys), due=due)]

    def _await(self, state: State, message: Awaited) -> str:
        first = state.get(FIRST_SETS) if self.starts else {}
        values = [state.get(match.slot) or first.get(match.slot) for match in message.matches]
        if any(value is None and match.initiate == "no" for value, match in zip(values, message.matches, strict=True)):
            raise Fault("correlationViolation")
        key, sets = key_of(message.number, values), sorted(match.slot for match in message.matches)
        if message.listening:
            others = state.get(message.listening) or {}
            if any(theirs == sets for theirs, _ in others.values()):
                raise Fault("conflictingReceive")
            state.set(message.listening, others | {message.number: [sets, key]})
        return key


class Hear(Step):
    """Takes a waiting token and a message that shares a key with it."""

    number: str

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        return 0, [state.token(event=[self.number, tokens[1].instance, tokens[1].data, tokens[1].keys])]


class Taken(Struct):
    awaited: Awaited
    stores: list[Store]
    request: str
    """The slot that keeps the request open, if it is to be answered."""


class Take(Step):
    """An outcome for each message and each alarm, and then one that refuses a request whose like is still open."""

    messages: list[Taken]
    alarms: int
    is_first: bool
    """Whether it alone starts instances, and so has its message from the start."""

    def listening(self) -> dict[str, str]:
        return {each.awaited.number: each.awaited.listening for each in self.messages if each.awaited.listening}

    def reads(self) -> Iterator[str]:
        yield from super().reads()
        yield from (match.slot for each in self.messages for match in each.awaited.matches)

    def writes(self) -> Iterator[str]:
        yield FIRST * self.is_first
        for each in self.messages:
            yield from (each.request, each.awaited.listening, *_initiated(each.awaited.matches))
            yield from (stored.slot for stored in each.stores)

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        event = state.event
        if self.is_first:
            event = state.get(FIRST)
            state.clear(FIRST)
        else:
            stop_listening(state, self.listening())
        if isinstance(event, int):
            return len(self.messages) + event, [state.token()]
        number, request, data, keys = event
        outcome, taken = next(each for each in enumerate(self.messages) if each[1].awaited.number == number)
        if taken.request and state.raw(taken.request):
            state.fail(Fault("conflictingRequest"))
            return len(self.messages) + self.alarms, [state.token(), failure(request, "conflictingRequest")]
        if taken.request:
            state.set(taken.request, request)
        if taken.awaited.listening and any(
            key in keys for _, key in (state.get(taken.awaited.listening) or {}).values()
        ):
            raise Fault("ambiguousReceive")
        _correlate(state, taken.awaited.matches, unpack(data))
        store(state, taken.stores, unpack(data))
        return outcome, [state.token()]


class _Sends(Step):
    value: Code
    matches: list[Match]

    def reads(self) -> Iterator[str]:
        yield from super().reads()
        yield from (match.slot for match in self.matches)

    def writes(self) -> Iterator[str]:
        return _initiated(self.matches)

    def message(self, state: State) -> Any:
        message = state.value(self.value)
        _correlate(state, self.matches, message)
        return message


class Reply(_Sends):
    request: str
    fault: str = ""

    def writes(self) -> Iterator[str]:
        return iter([self.request, *super().writes()])

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        if (request := state.get(self.request)) is None:
            raise Fault("missingRequest")
        message = self.message(state)
        data = packed(message)
        reply = failure(request, self.fault, message) if self.fault else Token(request, LIVE, data)
        state.clear(self.request)
        return 0, [state.token(), reply]


class Ask(_Sends):
    """Puts out the state that waits for a partner, and the request."""

    keeps: list[str] | None = None
    """The slots that any later step could touch."""

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        request = Token(state.instance, LIVE, packed(self.message(state)))
        return 0, [state.token(only=self.keeps), request]


class Answered(Step):
    """Puts a partner's answer in the state that waited for it, to take both to the shared variables."""

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        answer = tokens[1]
        return 0, [state.token(event=[answer.tag, answer.data if len(answer.data) <= MAX_VALUES else LOST])]


class Keep(Step):
    """Takes the state that waited for a partner, and the answer unless that is in it."""

    stores: list[Store]
    matches: list[Match]
    typed: Code | None = None

    def reads(self) -> Iterator[str]:
        yield from super().reads()
        yield from (match.slot for match in self.matches)

    def writes(self) -> Iterator[str]:
        return iter([*_initiated(self.matches), *(each.slot for each in self.stores)])

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        tag, data = state.event or (tokens[1].tag, tokens[1].data)
        check_size(len(data))
        answer = unpacked(data)
        if tag == FAULT:
            name, forms = state.about(self.typed, answer) if self.typed else (answer[0], [])
            raise Typed(name, answer[1], forms)
        _correlate(state, self.matches, answer)
        store(state, self.stores, answer)
        return 0, [state.token()]
