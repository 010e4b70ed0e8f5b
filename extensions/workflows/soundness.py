"""Checks a net before it is deployed, with no verifier, and without trying every order of its parallel branches.

From each marking it fires only a stubborn set: transitions that no run of the others can disable or be needed by.
That keeps every marking that enables nothing, and whether one can always still be reached. So it finds a deadlock, a
token left over, and a loop with no way out.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import Final, NamedTuple, TypeAlias

from geeg.spec.nets import Net

MAX_MARKINGS: Final = 200_000

_Marking: TypeAlias = frozenset[tuple[str, int]]


class Search(NamedTuple):
    flaw: str
    """Empty if every run can go on to the final marking, and can stop nowhere else."""
    markings: int
    fired: set[str]
    """If it has no flaw, these are all the transitions that any run can fire."""


def search(net: Net, late: Collection[str] = (), limit: int = MAX_MARKINGS) -> Search:
    """The choices for tokens on `late` places are put off, which changes only how long it takes."""
    first, final, moves = frozenset(net.initial.items()), frozenset(net.finals[0].items()), _Moves(net, late)
    causes: dict[_Marking, list[_Marking]] = {first: []}
    waiting, fired = [(first, set[str](), first)], set[str]()
    while waiting:
        source, before, change = waiting.pop()
        enabled = moves.enabled(marking := dict(source), before, change)
        if not (chosen := moves.stubborn(marking, enabled)) and source != final:
            return Search(f"it can stop with tokens on {', '.join(sorted(marking))}", len(causes), fired)
        fired.update(chosen)
        for effect in {moves.effects[each] for each in chosen}:
            if (reached := _after(source, marking, effect)) not in causes:
                waiting.append((reached, enabled, effect))
            causes.setdefault(reached, []).append(source)
        if len(causes) > limit:
            return Search(f"its search was not over after {limit:,} markings", len(causes), fired)
    finishing, count = [final], len(causes)
    while finishing:
        finishing += causes.pop(finishing.pop(), ())
    flaw = f"it cannot finish from {', '.join(sorted(dict(next(iter(causes)))))}" if causes else ""
    return Search(flaw, count, fired)


def has_more_markings(net: Net, limit: int) -> bool:
    """In every order of firing."""
    moves, first = _Moves(net, ()), frozenset(net.initial.items())
    seen, waiting = {first}, [(first, set[str](), first)]
    while waiting and len(seen) <= limit:
        source, before, change = waiting.pop()
        enabled = moves.enabled(marking := dict(source), before, change)
        for effect in {moves.effects[each] for each in enabled}:
            if (reached := _after(source, marking, effect)) not in seen:
                seen.add(reached)
                waiting.append((reached, enabled, effect))
    return len(seen) > limit


def _after(source: _Marking, marking: dict[str, int], effect: _Marking) -> _Marking:
    changed = {(place, marking.get(place, 0) + change) for place, change in effect}
    return source - {(place, marking.get(place)) for place, _ in effect} | {each for each in changed if each[1]}


class _Moves:
    def __init__(self, net: Net, late: Collection[str]) -> None:
        self._net, self._order = net, _order(net)
        self._late = {each for place in late for each in net.consumers.get(place, ())}
        self._takes = {each: dict(net.inputs[each]) for each in net.transitions}
        self.effects = {each: frozenset(net.effect(each).items()) for each in net.transitions}
        self._rivals = {t: {u for place in takes for u in net.consumers[place]} for t, takes in self._takes.items()}
        self._choices = {
            place: len({self.effects[each] for each in consumers if len(self._takes[each]) == 1})
            for place, consumers in net.consumers.items()
        }
        """How many effects a token on each place is sure to choose among."""

    def enabled(self, marking: dict[str, int], before: set[str], change: _Marking) -> set[str]:
        """`before` were enabled until the change, so only the transitions that it touches need a look."""
        touched = {each for place, _ in change for each in self._net.consumers[place]}
        return before - touched | {each for each in touched if not self._lacking(each, marking)}

    def stubborn(self, marking: dict[str, int], enabled: set[str]) -> Collection[str]:
        """The enabled members of a stubborn set. Any would be right, and the rest of this is to keep the search narrow.

        It takes one that chooses nothing, or else the earliest single choice, and so does one branch at a time.
        """
        places = sorted({place for each in enabled for place in self._takes[each]}, key=self._order.__getitem__)
        for seed in (each for place in places if self._choices[place] < 2 for each in self._net.consumers[place]):
            rivals = self._rivals[seed] & enabled
            if seed in enabled and len({self.effects[each] for each in rivals}) == 1 and self._is_alone(seed, marking):
                return rivals
        seeds = sorted(enabled, key=lambda each: (each in self._late, self._order[each]))
        for seed in seeds:
            if self._is_alone(seed, marking):
                return self._rivals[seed] & enabled
        sets = (list(self._around(seed, marking)) for seed in seeds)
        return min(sets, key=len, default=[])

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
