"""A container that moves stays right under the journal, which undoes steps and gives a refinement its `before`."""

import pytest

from geeg import Machine, Refinement, Sort, action, explore, invariant, prove, require, step, view


class Item(Sort): ...


class Trays(Machine):
    a: set[Item]
    b: set[Item]

    @action
    def add(self, item: Item) -> None:
        require(item not in self.b)
        self.a.add(item)

    @action
    def turn(self) -> None:
        self.a, self.b = set(self.b), set(self.a)

    @invariant
    def apart(self) -> bool:
        return self.a.isdisjoint(self.b)


class Swapping(Trays):
    @action
    def turn(self) -> None:
        self.a, self.b = self.b, self.a


class Moving(Trays):
    @action
    def turn(self) -> None:
        self.b = self.a
        self.a = set()


def refinement(concrete):
    class Same(Refinement[Trays, concrete]):
        @step(concrete.turn)
        def turn(self) -> None:
            assert self.before.a == self.concrete.b
            self.abstract.turn()

        @view
        def a(self) -> set[Item]:
            return self.concrete.a

        @view
        def b(self) -> set[Item]:
            return self.concrete.b

    return Same


@pytest.mark.parametrize("cls", [Swapping, Moving, refinement(Swapping)])
def test_it_is_explored_and_proved(cls):
    result = explore(cls)
    assert (result.verdict, result.states, prove(cls).verdict) == ("exhausted", 27, "proved")


def test_a_move_is_not_taken_for_a_swap():
    cls = refinement(Moving)
    assert explore(cls).steps == 3 and prove(cls).verdict in ("violated", "not-inductive")
