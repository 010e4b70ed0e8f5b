"""How a request finds its instance or starts one, and how an instance ends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from geeg.extensions.workflows.computations.messages import FIRST, FIRST_SETS, Awaited, Match, failure, key_of
from geeg.extensions.workflows.computations.state import EXIT, State, check_size
from geeg.extensions.workflows.computations.step import Result, Step
from geeg.extensions.workflows.expressions import Code
from geeg.extensions.workflows.plan import FAULT, Compute, Fault, Token, unpack

NEW: Final = "new"
HELD: Final = "held"
"""The tag of a message that could start an instance, but belongs to a running one."""


class _Entry(Step):
    """Its first input is a request, which has no state. Its second outcome refuses it, and ends it as an instance."""

    check: Code | None
    replies: bool

    def _compute(self, outcomes: Sequence[Sequence[int]], width: int) -> Compute:
        def compute(tokens: Sequence[Token], now: int) -> list[Token | None]:
            state, request = State(Token(tokens[0].instance), now), tokens[0]
            try:
                check_size(len(request.data))
                if self.check:
                    state.about(self.check, unpack(request.data))
                outcome, made = self.run(state, tokens)
            except Fault as fault:
                state.fail(fault)
                outcome, made = 1, [failure(request.instance, *state.fault[:2])] * (1 + self.replies)
            placed = dict(zip(outcomes[outcome], made, strict=False))
            return [placed.get(position) for position in range(width)]

        return compute


class Route(_Entry):
    """Gives a request the key of every activity, and of every instance's claim, that could want it."""

    messages: list[Awaited]
    claims: list[Match]

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        message = unpack(tokens[0].data)
        keys = [key for each in self.messages for key in each.keys(state, message)]
        keys += [key_of(match.slot, [match.of(state, message)]) for match in self.claims]
        return 0, [replace(tokens[0], tag=NEW, keys=tuple(dict.fromkeys(keys)))]


class Begin(_Entry):
    """Makes an instance of a request, and its claim on later requests with the same correlation values."""

    number: str
    matches: list[Match]
    keeps_sets: bool

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        sets = {match.slot: match.of(state, unpack(tokens[0].data)) for match in self.matches}
        state.set(FIRST, [self.number, state.instance, tokens[0].data, []])
        if self.keeps_sets:
            state.set(FIRST_SETS, sets)
        keys = (state.instance, *(key_of(slot, [value]) for slot, value in sets.items()))
        return 0, [state.token(), Token(state.instance, keys=keys)]


class _Plain(Step):
    """It moves tokens that carry no state."""

    def _compute(self, outcomes: Sequence[Sequence[int]], width: int) -> Compute:
        return lambda tokens, now: self.move(tokens)

    def move(self, tokens: Sequence[Token]) -> list[Token]:
        raise NotImplementedError


class Hold(_Plain):
    """Takes a request and an instance's claim on it, and keeps the request from starting another."""

    def move(self, tokens: Sequence[Token]) -> list[Token]:
        request, claim = tokens
        return [replace(request, tag=HELD, keys=(*request.keys, key_of(HELD, [claim.instance]))), claim]


class Unclaim(_Plain):
    def move(self, tokens: Sequence[Token]) -> list[Token]:
        return [replace(tokens[0], keys=(tokens[0].instance, key_of(HELD, [tokens[0].instance])))]


class Unhold(_Plain):
    """Frees a request that an instance held, and has ended without taking."""

    def move(self, tokens: Sequence[Token]) -> list[Token]:
        return [tokens[0], replace(tokens[1], tag=NEW, keys=tokens[1].keys[:-1])]


class Finish(Step):
    """Puts out the instance's end, and an answer to each request that is still open. The outcome is their number."""

    requests: list[str]
    first_replies: list[str]
    """The starting messages that expect a reply, by number."""
    takes_dead = True

    def reads(self) -> Iterator[str]:
        return iter([FIRST, *self.requests])

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        requests, first = [state.get(slot) for slot in self.requests], state.get(FIRST)
        if first and first[0] in self.first_replies:
            requests.insert(0, first[1])
        requests = [request for request in requests if request]
        if requests and not state.status:
            state.fail(Fault("missingReply"))
        reason = ("exited", None) if state.status == EXIT else state.fault and state.fault[:2]
        end = failure(state.instance, *reason) if state.status == FAULT else state.blank()
        answers = [failure(request, *reason) for request in requests]
        return len(answers), [end, *answers]
