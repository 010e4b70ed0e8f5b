"""Any tree of brokers. First-order logic cannot define reachability, so it is a relation with axioms."""

from typing import Final, TypeAlias

from geeg.extensions import Channel
from geeg.spec.language import Machine, assumption

Reach: TypeAlias = frozenset[tuple[Channel, Channel, Channel]]


class Tree(Machine):
    root: Final[Channel]
    parents: Final[dict[Channel, Channel]]
    reach: Final[Reach]

    def __init__(self, root: Channel, parents: dict[Channel, Channel], reach: Reach) -> None:
        self.root, self.parents, self.reach = root, parents, reach

    def leads(self, start: Channel, step: Channel, end: Channel) -> bool:
        """Whether `start` reaches `end` through its neighbour `step`, without coming back."""
        return (start, step, end) in self.reach

    def is_edge(self, a: Channel, b: Channel) -> bool:
        return self.leads(a, b, b)

    def is_parent(self, parent: Channel, child: Channel) -> bool:
        return self.leads(child, parent, self.root)

    @assumption
    def a_step_is_along_an_edge(self, a: Channel, b: Channel, end: Channel) -> bool:
        return not self.leads(a, b, end) or (end != a and self.is_edge(a, b) and self.is_edge(b, a))

    @assumption
    def an_edge_has_two_sides(self, a: Channel, b: Channel, end: Channel) -> bool:
        return not self.is_edge(a, b) or self.leads(a, b, end) != self.leads(b, a, end)

    @assumption
    def no_other_edge_joins_them(self, a: Channel, b: Channel, x: Channel, y: Channel) -> bool:
        return not (self.is_edge(x, y) and self.leads(b, a, x) and self.leads(a, b, y)) or (x == a and y == b)

    @assumption
    def at_most_one_step_leads_anywhere(self, start: Channel, a: Channel, b: Channel, end: Channel) -> bool:
        return not (self.leads(start, a, end) and self.leads(start, b, end)) or a == b

    @assumption
    def some_step_leads_anywhere(self, start: Channel, end: Channel) -> bool:
        return start == end or any(self.leads(start, step, end) for step in Channel)

    @assumption
    def a_parent_is_the_step_to_the_root(self, parent: Channel, child: Channel) -> bool:
        is_right = (self.parents.get(child) == parent) == self.is_parent(parent, child)
        return is_right and (child in self.parents) == (child != self.root)
