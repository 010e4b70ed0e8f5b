"""What the spaces must do: a tuple stays until one take has it, and a take has all of its tuples or none."""

from typing import Annotated, TypeAlias

from geeg.extensions import Member
from geeg.spec.language import Explore, Machine, action, require

Number: TypeAlias = Annotated[int, Explore(0, 2)]
Numbered: TypeAlias = frozenset[tuple[Number, bytes]]
"""Tuples of one space, each with the number that tells it from an equal one."""


class TupleSpaces(Machine):
    tuples: dict[tuple[Member, Number], bytes]
    used: set[tuple[Member, Number]]

    @action
    def write(self, home: Member, number: int, fields: bytes) -> None:
        require((home, number) not in self.used, "the tuple is new")
        self.used.add((home, number))
        self.tuples[home, number] = fields

    @action
    def take(self, home: Member, taken: Numbered) -> Numbered:
        require(all(self.tuples.get((home, number)) == fields for number, fields in taken), "the tuples are there")
        for number in {number for number, _ in taken}:
            del self.tuples[home, number]
        return taken
