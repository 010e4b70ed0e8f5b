"""One member's share of a net. Every token is made, moved and taken by one of these steps."""

from dataclasses import dataclass
from typing import Generic

from geeg.extensions import Member
from geeg.extensions.workflows.spec import Arc, Binding, Colour, Mark, Number, Transition, is_occurrence
from geeg.spec.language import Node, Port, action, handler, require


@dataclass(frozen=True, slots=True)
class Move(Generic[Colour]):
    mark: Mark
    colour: Colour


class Site(Node[Member], Generic[Colour]):
    transitions: set[Transition]
    tokens: dict[Mark, Colour]
    fired: Number = 0
    out: Port[Member, Move[Colour]]

    @action
    def host(self, transition: Transition) -> None:
        self.transitions.add(transition)

    @action
    def fire(self, transition: Transition, taken: Binding, made: dict[Arc, Colour]) -> None:
        require(is_occurrence(transition, taken, made) and self.allows(transition, taken))
        for mark in taken:
            del self.tokens[mark]
        for arc, colour in made.items():
            self.tokens[self.me, self.fired, arc] = colour
        self.fired += 1

    def allows(self, transition: Transition, taken: Binding) -> bool:
        return transition in self.transitions and taken.keys() <= self.tokens.keys()

    @action
    def send(self, mark: Mark, to: Member) -> None:
        require(mark in self.tokens)
        self.out.send(to, Move(mark, self.tokens.pop(mark)))

    @handler
    def arrive(self, source: Member, move: Move[Colour]) -> None:
        self.tokens[move.mark] = move.colour
