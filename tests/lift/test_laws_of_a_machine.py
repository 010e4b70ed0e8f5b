"""A machine has the laws that concern it, and no others."""

import logging
import sys
from dataclasses import dataclass

import pytest

import geeg
from geeg import Machine, Refinement, action, invariant, law, opaque, view
from geeg.refine.lift import lift
from geeg.spec.language.state import model_of
from lift.agreement import load


@opaque
def double(n: int) -> int:
    return 2 * n


@opaque
def halve(n: int) -> int:
    return n // 2


@opaque
def broken(n: int) -> int:
    return n


@law
def halving_undoes_doubling(n: int) -> bool:
    return halve(double(n)) == n


@law
def halving_keeps_the_sign(n: int) -> bool:
    return (halve(n) < 0) == (n < 0)


@law
def broken_rises(n: int) -> bool:
    return broken(n) > n


def twice(n):
    return double(n)


@dataclass(frozen=True)
class Amount:
    n: int

    @property
    def doubled(self):
        return twice(self.n)


class Plain(Machine):
    broken: bool = False

    @action
    def go(self, n: int) -> None:
        self.broken = False

    @invariant
    def whole(self) -> bool:
        return not self.broken

    def unused(self):
        return broken(0)


class Direct(Plain):
    @action
    def go(self, n: int) -> None:
        self.broken = halve(double(n)) != n


class ThroughHelpers(Plain):
    @action
    def go(self, amount: Amount) -> None:
        self.broken = any(amount.doubled != double_of for double_of in [amount.doubled])


class Spoiled(Plain):
    @action
    def go(self, n: int) -> None:
        self.broken = self.unused() <= 0


class Mended(Spoiled):
    @action
    def go(self, n: int) -> None:
        pass


class Inherits(Spoiled):
    @action
    def go(self, n: int) -> None:
        super().go(n)


class UsesLibraries(Plain):
    @action
    def go(self, n: int) -> None:
        logging.getLogger("broken").debug("%s", "unused" in sys.modules)
        assert pytest.approx(n) == n


class ByName(Plain):
    @action
    def go(self, n: int) -> None:
        self.broken = getattr(self, "unused")() <= 0  # noqa: B009


class Holder(Machine):
    part: Direct

    @action
    def go(self, n: int) -> None:
        self.part.go(n)


class Pair(Refinement[Direct, Plain]):
    @view
    def broken(self) -> bool:
        return self.concrete.broken


class OwnLaw(Plain):
    @opaque
    def size(self, n: int) -> int:
        return abs(n)

    @law
    def sizes_survive_halving(self, n: int) -> bool:
        return self.size(halve(n)) >= 0 and self.size(n) >= 0

    @action
    def go(self, n: int) -> None:
        self.broken = self.size(n) < 0


SOUND = ["halving_undoes_doubling", "halving_keeps_the_sign"]
CASES = [
    (Plain, []),
    (Mended, []),
    (Direct, SOUND),
    (ThroughHelpers, SOUND),
    (Holder, SOUND),
    (Pair, SOUND),
    (OwnLaw, ["sizes_survive_halving", *SOUND]),
    (Spoiled, ["broken_rises"]),
    (Inherits, ["broken_rises"]),
    (ByName, ["broken_rises"]),
]


@pytest.mark.parametrize(("cls", "names"), CASES)
def test_the_model_and_the_program_have_just_those_laws(cls, names):
    assert [law.name for law in model_of(cls).laws] == [law.name for law in lift(cls).laws] == names


@pytest.mark.parametrize("engine", [geeg.test, geeg.explore, geeg.prove], ids=lambda engine: engine.__name__)
def test_a_false_law_spoils_only_the_machines_that_it_concerns(engine):
    for cls in (Plain, Direct, OwnLaw):
        result = engine(cls)
        assert (result.verdict.exit_code, result.laws) == (0, dict(CASES)[cls])
    assert engine(Spoiled).verdict == "violated"


def test_a_library_leads_to_no_laws():
    assert model_of(UsesLibraries).laws == []


def test_laws_come_with_a_function_from_another_module():
    other = load(
        f"import sys\nfrom geeg import *\nlibrary = sys.modules[{__name__!r}]\n"
        "class User(Machine):\n    @action\n    def go(self, n: int) -> int:\n        return library.twice(n)\n"
    )
    assert [law.name for law in model_of(other.User).laws] == [law.name for law in lift(other.User).laws] == SOUND
