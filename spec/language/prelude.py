"""What models can call, besides Python's own built-ins."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, NoReturn, TypeVar

from geeg.spec.language.errors import Held, Refused
from geeg.spec.language.sorts import Sort

A = TypeVar("A", covariant=True)
S = TypeVar("S", bound=Sort)


def require(condition: object, reason: str = "") -> None:
    """The guard of an action. It precedes every write, so a refused call changes nothing."""
    if not condition:
        raise Refused(reason)


def refuse(reason: str = "") -> NoReturn:
    """A guard that never holds."""
    raise Refused(reason)


def hold() -> NoReturn:
    """In a handler, before any write: leave the message at the head of its lane."""
    raise Held


def distinct(items: Iterable[Hashable]) -> bool:
    """Whether no item occurs twice."""
    listed = list(items)
    return len(set(listed)) == len(listed)


def majority(members: Iterable[Sort]) -> bool:
    """Whether these are more than half of the values of their sort."""
    chosen = set(members)
    return any(2 * len(chosen) > len(type(member)) for member in chosen)


class Cycle(Generic[S]):
    """A ring through every value of a sort, given in order from any of them."""

    def __init__(self, order: Iterable[S]) -> None:
        self.order = tuple(order)
        self._place = {item: index for index, item in enumerate(self.order)}
        self._after = dict(zip(self.order, self.order[1:] + self.order[:1], strict=True))
        if len(self._place) != len(self.order):
            raise ValueError("a cycle passes through each value once")

    def after(self, item: S) -> S:
        """The next value round the ring."""
        return self._after[item]

    def between(self, a: S, b: S, c: S) -> bool:
        """Whether the three differ, and going round from `a` meets `b` before `c`."""
        x, y, z = self._place[a], self._place[b], self._place[c]
        return x < y < z or y < z < x or z < x < y

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cycle) and self._after == other._after

    def __hash__(self) -> int:
        return hash(frozenset(self._after.items()))

    def __repr__(self) -> str:
        return f"Cycle({list(self.order)!r})"


@dataclass(frozen=True)
class Oracle(Generic[A]):
    """A parameter through which a step asks the outside world one question.

    The engines try every `answer`. A host passes a subclass that works the answer out from the question; the
    proof covers it as long as the step asks only once, or always gets the same answer.
    """

    answer: A

    def __call__(self, *question: object) -> A:
        return self.answer
