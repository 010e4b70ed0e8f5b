"""Checks a net before it is deployed, with no verifier, and without trying every order of its parallel branches.

From each marking it fires only a stubborn set: transitions that no run of the others can disable or be needed by.
That keeps every marking that enables nothing, and whether one can always still be reached. So it finds a deadlock, a
token left over, and a loop with no way out.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Final, TypeAlias

from geeg.spec.nets import Net

MAX_MARKINGS: Final = 200_000

_Marking: TypeAlias = frozenset[tuple[str, int]]


def why_unsound(net: Net, limit: int = MAX_MARKINGS) -> str:
    """Empty if every run can go on to the final marking, and can stop nowhere else."""
    first, final, moves = frozenset(net.initial.items()), frozenset(net.finals[0].items()), _Moves(net)
    causes: dict[_Marking, list[_Marking]] = {first: []}
    waiting = [first]
    while waiting:
        marking = dict(source := waiting.pop())
        if not (effects := moves.stubborn(marking)) and source != final:
            return f"it can stop with tokens on {', '.join(sorted(marking))}"
        for effect in effects:
            changed = {(place, marking.get(place, 0) + change) for place, change in effect}
            reached = source - {(place, marking.get(place)) for place, _ in effect} | {e for e in changed if e[1]}
            if reached not in causes:
                waiting.append(reached)
            causes.setdefault(reached, []).append(source)
        if len(causes) > limit:
            return f"its search was not over after {limit:,} markings"
    waiting = [final]
    while waiting:
        waiting += causes.pop(waiting.pop(), ())
    return f"it cannot finish from {', '.join(sorted(dict(next(iter(causes)))))}" if causes else ""


class _Moves:
    def __init__(self, net: Net) -> None:
        self._net, self._order = net, _order(net)
        self._takes = {each: dict(net.inputs[each]) for each in net.transitions}
        self._effects = {each: frozenset(net.effect(each).items()) for each in net.transitions}
        self._rivals = {t: {u for place in takes for u in net.consumers[place]} for t, takes in self._takes.items()}
        self._choices = {
            place: len({self._effects[each] for each in consumers if len(self._takes[each]) == 1})
            for place, consumers in net.consumers.items()
        }
        """How many effects a token on each place is sure to choose among."""

    def stubborn(self, marking: dict[str, int]) -> set[_Marking]:
        """The effects of a stubborn set. Any would be right, and the rest of this is to keep the search narrow.

        It takes one that chooses nothing, or else the earliest single choice, and so does one branch at a time.
        """
        places, consumers = sorted(marking, key=self._order.__getitem__), self._net.consumers
        for seed in (each for place in places if self._choices[place] < 2 for each in consumers[place]):
            effects = {self._effects[each] for each in self._rivals[seed] if not self._lacking(each, marking)}
            if len(effects) == 1 and not self._lacking(seed, marking) and self._is_alone(seed, marking):
                return effects
        seeds = sorted({each for place in places for each in consumers[place]}, key=self._order.__getitem__)
        for seed in seeds:
            if not self._lacking(seed, marking) and self._is_alone(seed, marking):
                return {self._effects[each] for each in self._rivals[seed] if not self._lacking(each, marking)}
        sets = (list(self._around(seed, marking)) for seed in seeds if not self._lacking(seed, marking))
        return {self._effects[each] for each in min(sets, key=len, default=[])}

    def _is_alone(self, seed: str, marking: dict[str, int]) -> bool:
        return all(each in self._rivals[seed] for each in self._around(seed, marking))

    def _lacking(self, transition: str, marking: dict[str, int]) -> list[str]:
        return [place for place, count in self._takes[transition].items() if marking.get(place, 0) < count]

    def _around(self, seed: str, marking: dict[str, int]) -> Iterator[str]:
        """The enabled members of a set that has the rivals of each, and what each other member waits for."""
        members, waiting, producers = {seed}, deque([seed]), self._net.producers
        while waiting:
            if places := self._lacking(transition := waiting.popleft(), marking):
                needed = set(producers[max(places, key=lambda each: (-len(producers[each]), self._order.get(each, 0)))])
            else:
                yield transition
                needed = self._rivals[transition]
            waiting += needed - members
            members |= needed


def _order(net: Net) -> dict[str, int]:
    """A depth-first search's reverse postorder: causes come before effects, and a branch's nodes together."""
    successors: dict[str, Iterable[str]] = {**net.consumers, **net.outputs}
    order: dict[str, int] = {}
    seen, path = set(), [("", iter(net.initial))]
    while path:
        if (node := next((each for each in path[-1][1] if each not in seen), None)) is None:
            order[path.pop()[0]] = -len(order)
        else:
            seen.add(node)
            path.append((node, iter(successors[node])))
    return order
