"""A net as one sees it who knows only the labels that have occurred, and not the transitions that have fired."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Final, TypeAlias

from geeg.spec.nets.machine import game_of
from geeg.spec.nets.net import Net
from geeg.spec.nets.tokens import Marking, NetError

Markings: TypeAlias = frozenset[Marking]
"""Where a run may be. A silent transition that it could as well fire later has not fired yet."""

MAX_MARKINGS: Final = 10_000
"""The most that are searched to follow one step."""


class Traces:
    """Follows a run through silent transitions, and through several that have one label."""

    def __init__(self, net: Net) -> None:
        self.net, self._game = net, game_of(net)()
        self.start: Markings = frozenset({net.initial})
        self._sources = [transition for transition in net.transitions if not net.inputs[transition]]

    def after(self, markings: Markings, transitions: Collection[str]) -> Markings:
        """Where it may be after any silent transitions and then one of these. Empty if none of them can be next."""
        reached, searched = set(), 0
        for goal in transitions:
            seen, waiting = set(markings), list(markings)
            while waiting:
                if (searched := searched + 1) > MAX_MARKINGS:
                    raise NetError(f"over {MAX_MARKINGS:,} markings may lead to {self.net.labels[goal]!r}")
                marking = waiting.pop()
                for transition in self._moves(marking, goal):
                    following = self._fired(marking, transition)
                    if transition == goal:
                        reached.add(following)
                    elif following not in seen:
                        seen.add(following)
                        waiting.append(following)
        return frozenset(reached)

    def ahead(self, markings: Iterable[Marking]) -> Iterator[str]:
        """Each visible transition that may yet fire, the nearest first. It counts no tokens, so some may never."""
        net, lacking = self.net, dict[str, int]()
        ready = list(self._sources)
        places = list(known := {place for marking in markings for place in marking})
        while places or ready:
            for place in places:
                for transition in net.consumers[place]:
                    lacking[transition] = lacking.get(transition, len(net.inputs[transition])) - 1
                    ready += [transition] * (not lacking[transition])
            yield from (transition for transition in ready if transition not in net.silent)
            places, ready = list({place for each in ready for place in net.outputs[each]} - known), []
            known.update(places)

    def _moves(self, marking: Marking, goal: str) -> list[str]:
        """A stubborn set: every way to the goal can be reordered to begin with one of these.

        So silent transitions that have nothing to do with each other are tried in one order, and not in all.
        """
        net, game = self.net, self._game
        game.marking = marking
        chosen, enabled = [goal], []
        for transition in chosen:
            takes = net.inputs[transition]
            if game.is_enabled(transition):
                enabled.append(transition)
                others = [rival for place in takes for rival in net.consumers[place]]
            else:
                others = [*net.producers[next(place for place in takes if not game.has({place: takes[place]}))]]
            chosen += [other for other in dict.fromkeys(others) if other in net.silent and other not in chosen]
        return enabled

    def _fired(self, marking: Marking, transition: str) -> Marking:
        self._game.marking = Counter(marking)
        self._game.fire(transition)
        return Marking(self._game.marking)
