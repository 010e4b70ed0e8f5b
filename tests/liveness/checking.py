"""What the tests of progress claims share."""

from typing import Literal

from geeg import (
    Machine,
    Sort,
    Weak,
    action,
    eventually,
    infinitely_often,
    leads_to,
)
from geeg.refine.engines.explore import searched
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift


def under(base, *fairness):
    return type(base.__name__, (base,), {"fairness": fairness, "__module__": __name__})


def checked(cls, native=False, **sizes):
    program = lift(cls)
    result = searched(program, Scope.of(program.model, sizes), Limits(), deadlock=False, jobs=2, native=native)
    assert not result.notes
    return result


class Id(Sort, size=2): ...


class Dial(Machine):
    """It goes 0, 1, 2, 1, 2 and so on."""

    at: Literal[0, 1, 2] = 0

    @action
    def turn(self) -> None:
        self.at = 2 if self.at == 1 else 1

    @action
    def wait(self) -> None:
        pass

    fairness = Weak(turn, wait)

    @eventually
    def starts(self) -> bool:
        return self.at == 0

    @infinitely_often
    def starts_again(self) -> bool:
        return self.at == 0

    @infinitely_often
    def reaches_two(self) -> bool:
        return self.at == 2

    @leads_to
    def is_met_at_once(self) -> tuple[bool, bool]:
        return self.at == 0, self.at == 0

    @leads_to
    def is_met_too_early(self) -> tuple[bool, bool]:
        return self.at == 1, self.at == 0

    @leads_to
    def is_never_asked(self) -> tuple[bool, bool]:
        return self.at > 2, False
