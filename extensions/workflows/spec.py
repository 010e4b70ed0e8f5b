"""The rule by which a net fires, with its tokens told apart."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

from geeg.extensions import Member
from geeg.spec.language import Explore, Machine, Sort, action, opaque, require

Colour = TypeVar("Colour")
"""What a token carries."""


class Arc(Sort, size=1):
    """An arc of weight one. A heavier one is several, on the same place."""


class Transition(Sort, size=2):
    """The prover knows nothing of which arcs it has, so a proof is for any net."""


Number: TypeAlias = Annotated[int, Explore(0, 2)]
Mark: TypeAlias = tuple[Member, Number, Arc]
"""A token's identity: who made it, in which of its firings, and by which arc."""
Binding: TypeAlias = dict[Mark, Arc]
"""The tokens that a firing takes, each with the arc by which it does."""


def arcs_on(places: Iterable[str]) -> tuple[Arc, ...]:
    numbers = defaultdict[str, Iterator[int]](count)
    return tuple(Arc((place, next(numbers[place]))) for place in places)


def transition_with(inputs: Iterable[Arc], outputs: Iterable[Arc]) -> Transition:
    return Transition(tuple(tuple(sorted(arc.value for arc in arcs)) for arcs in (inputs, outputs)))


@opaque
def place_of(arc: Arc) -> str:
    value: Any = arc.value
    return value[0] if type(value) is tuple else "place"


@opaque
def inputs_of(transition: Transition) -> frozenset[Arc]:
    return _arcs(transition, 0)


@opaque
def outputs_of(transition: Transition) -> frozenset[Arc]:
    return _arcs(transition, 1)


@lru_cache(maxsize=1 << 16)
def _arcs(transition: Transition, side: int) -> frozenset[Arc]:
    """In a search, `Transition(0)` takes nothing, and the others take one token. Each makes one."""
    value: Any = transition.value
    return frozenset(map(Arc, value[side] if type(value) is tuple else range(side or min(value, 1))))


class FiringRule(Machine, Generic[Colour]):
    net: set[Transition]
    marking: dict[Mark, Colour]
    """A token lies on the place of the arc that made it."""

    @action
    def add(self, transition: Transition) -> None:
        self.net.add(transition)

    @action
    def fire(self, transition: Transition, taken: Binding, made: dict[Arc, Colour], by: Member, number: int) -> None:
        require(transition in self.net, "the net has such a transition")
        require(is_occurrence(transition, taken, made), "there is one token for each arc, on its place")
        require(taken.keys() <= self.marking.keys(), "the tokens that it takes are there")
        require(all((by, number, arc) not in self.marking for arc in made), "the tokens that it makes are new")
        for mark in taken:
            del self.marking[mark]
        for arc, colour in made.items():
            self.marking[by, number, arc] = colour


def is_occurrence(transition: Transition, taken: Binding, made: dict[Arc, Colour]) -> bool:
    for mark, arc in taken.items():
        if place_of(mark[2]) != place_of(arc):
            return False
    arcs = set(taken.values())
    return arcs == inputs_of(transition) and len(arcs) == len(taken) and made.keys() == outputs_of(transition)
