"""Checks a net before it is deployed, with no verifier, and without trying every order of its parallel branches.

From each marking it fires only a stubborn set: transitions that no run of the others can disable or be needed by.
That keeps every marking that enables nothing, and whether one can always still be reached. So it finds a deadlock, a
token left over, and a loop with no way out.
"""

from collections import defaultdict
from typing import Final, TypeAlias

from geeg.spec.nets import Net

MAX_MARKINGS: Final = 500_000

_Marking: TypeAlias = frozenset[tuple[str, int]]


def why_unsound(net: Net, limit: int = MAX_MARKINGS) -> str:
    """Empty if every run can go on to the final marking, and can stop nowhere else."""
    takes = {transition: dict(net.inputs[transition]) for transition in net.transitions}
    effects = {transition: net.effect(transition) for transition in net.transitions}
    first, final = frozenset(net.initial.items()), frozenset(net.finals[0].items())
    causes: dict[_Marking, list[_Marking]] = {first: []}
    waiting = [first]
    while waiting:
        marking = dict(source := waiting.pop())
        chosen = _stubborn(net, takes, marking)
        if not chosen and source != final:
            return f"it can stop with tokens on {', '.join(sorted(marking))}"
        for transition in chosen:
            after = defaultdict(int, marking)
            for place, change in effects[transition].items():
                after[place] += change
            if (reached := frozenset(each for each in after.items() if each[1])) not in causes:
                waiting.append(reached)
            causes.setdefault(reached, []).append(source)
        if len(causes) > limit:
            return f"its search was not over after {limit:,} markings"
    waiting = [final]
    while waiting:
        waiting += causes.pop(waiting.pop(), ())
    return f"it cannot finish from {', '.join(sorted(dict(next(iter(causes)))))}" if causes else ""


def _stubborn(net: Net, takes: dict[str, dict[str, int]], marking: dict[str, int]) -> list[str]:
    """The enabled transitions of a small stubborn set, which has some if any are enabled."""

    def lacking(transition: str) -> list[str]:
        return [place for place, count in takes[transition].items() if marking.get(place, 0) < count]

    best: list[str] = []
    for seed in (each for place in sorted(marking) for each in net.consumers[place] if not lacking(each)):
        members, waiting, enabled, is_closed = {seed}, [seed], [], True
        while waiting:
            if places := lacking(transition := waiting.pop()):
                is_closed, needed = False, min((net.producers[place] for place in places), key=len)
            else:
                enabled.append(transition)
                needed = tuple(rival for place in takes[transition] for rival in net.consumers[place])
            waiting += [each for each in dict.fromkeys(needed) if each not in members]
            members.update(needed)
        if is_closed or len(enabled) == 1:
            return enabled
        best = min(best or enabled, enabled, key=len)
    return best
