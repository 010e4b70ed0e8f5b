"""No bound of a search makes a loop, or lets a progress claim hold: on a field, a parameter or Fresh values."""

from typing import Annotated

import pytest
from annotated_types import Interval
from liveness.checking import Dial, Id, checked, under

from geeg import (
    Explore,
    Finite,
    Fresh,
    Machine,
    Refinement,
    Sort,
    Strong,
    Weak,
    action,
    eventually,
    infinitely_often,
    require,
)


class Count(Machine):
    count: Annotated[int, Explore(0, 3)] = 0
    lit: bool = False

    @action
    def add(self) -> None:
        self.count += 1

    @action
    def blink(self) -> None:
        self.lit = not self.lit

    @eventually
    def is_large(self) -> bool:
        return self.count > 9

    @eventually
    def has_begun(self) -> bool:
        return self.count > 0


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("fairness", [(Weak("add", "blink"),), (Weak("blink", "add"), Strong("add"))])
def test_a_bound_neither_makes_a_loop_nor_lets_a_claim_hold(fairness, native):
    result = checked(under(Count, *fairness), native)
    assert result.progress == {"is_large": "unknown", "has_begun": "unknown"}
    assert "a bound blocked a step" in result.message


def test_a_real_loop_counts_although_a_bound_was_hit():
    assert set(checked(under(Count, Weak("blink"))).progress.values()) == {"violated"}


class Mail(Machine):
    unread: set[Id]

    @action
    def send(self, id: Fresh[Id]) -> None:
        self.unread.add(id)

    @action
    def read(self, id: Id) -> None:
        require(id in self.unread)
        self.unread.remove(id)

    @infinitely_often
    def is_quiet(self) -> bool:
        return not self.unread

    @infinitely_often
    def is_busy(self) -> bool:
        return bool(self.unread)


class MailIsMail(Refinement[Mail, Mail]): ...


@pytest.mark.parametrize(
    ("fairness", "verdicts", "native"),
    [
        ([Weak("read")], ["unknown", "violated"], False),
        ([Weak("read"), Finite("send")], ["exhausted", "violated"], False),
        ([Weak("read", "send")], ["unknown", "unknown"], False),
        ([Weak("read", "send")], ["unknown", "unknown"], True),
    ],
)
def test_fresh_values_run_out_only_for_input(fairness, verdicts, native):
    assert list(checked(under(Mail, *fairness), native).progress.values()) == verdicts
    assert list(checked(under(MailIsMail, *fairness), native).progress.values()) == verdicts * 2


class Stamp(Sort, ordered=True): ...


class Stamping(Machine):
    """The least stamp is never issued, so one is always left."""

    last: Stamp
    is_busy: bool = False

    def __init__(self) -> None:
        self.last = min(Stamp)

    @action
    def stamp(self, stamp: Fresh[Stamp]) -> None:
        require(stamp > self.last)
        self.last = stamp

    @infinitely_often
    def is_idle(self) -> bool:
        return not self.is_busy


class StampsForEver(Stamping):
    fairness = Weak(Stamping.stamp)

    @eventually
    def gets_busy(self) -> bool:
        return self.is_busy


def test_fresh_values_that_a_guard_refuses_have_run_out():
    assert "the Fresh values of `stamp` ran out" in checked(Stamping).message
    assert checked(StampsForEver).progress["gets_busy"] == "unknown"


class StampsEarly(Machine):
    """The stamps run out only in the first few of its 1,200 states."""

    last: Stamp
    age: Annotated[int, Interval(ge=0, le=400)] = 0

    def __init__(self) -> None:
        self.last = min(Stamp)

    @action
    def stamp(self, stamp: Fresh[Stamp]) -> None:
        require(self.age == 0 and stamp > self.last)
        self.last = stamp

    @action
    def grow(self) -> None:
        require(self.age < 400)
        self.age += 1

    @infinitely_often
    def is_alive(self) -> bool:
        return self.age >= 0


class StampsDown(Stamping):
    def __init__(self) -> None:
        self.last = max(Stamp)

    @action
    def stamp(self, stamp: Fresh[Stamp]) -> None:
        is_less = all(each > stamp for each in {self.last})
        require(is_less)
        self.last = stamp


class StampsOrEnds(Stamping):
    """It can always end, so the action is enabled in each state that lacks a stamp."""

    has_ended: bool = False

    @action
    def stamp(self, stamp: Fresh[Stamp], ends: bool) -> None:
        require(not self.has_ended and (stamp == min(Stamp) if ends else stamp > self.last))
        self.last, self.has_ended = stamp, ends


class StampsAndCounts(Stamping):
    uses: dict[Stamp, bool]

    def __init__(self) -> None:
        self.last, self.uses = min(Stamp), dict.fromkeys(Stamp, False)

    @action
    def stamp(self, stamp: Fresh[Stamp]) -> None:
        require(stamp > self.last and not self.uses[stamp])
        self.last = stamp


@pytest.mark.parametrize("cls", [StampsEarly, StampsDown, StampsOrEnds, StampsAndCounts])
def test_a_guard_that_would_take_a_new_value_is_never_missed(cls):
    assert "the Fresh values of `stamp` ran out" in checked(cls).message


class StampsOnce(Stamping):
    @action
    def stamp(self, stamp: Fresh[Stamp]) -> None:
        require(not self.is_busy and stamp > self.last)
        self.is_busy = True

    fairness = Weak(stamp)

    @infinitely_often
    def is_idle(self) -> bool:
        return self.is_busy


def test_a_guard_that_would_take_no_value_is_no_bound():
    assert checked(StampsOnce).verdict == "exhausted"


class Mint(Machine):
    is_odd: bool = False

    @action
    def mint(self, id: Fresh[Id]) -> None:
        self.is_odd = not self.is_odd


class Bank(Machine):
    """Only its part says that an id is Fresh. With more ids, it could mint for ever and never close."""

    mint: Mint
    is_closed: bool = False

    @action
    def issue(self, id: Id) -> None:
        self.mint.mint(id)

    @action
    def close(self) -> None:
        require(not self.mint.is_odd)
        self.is_closed = True

    fairness = Weak(issue, close, per=())

    @eventually
    def closes(self) -> bool:
        return self.is_closed

    @infinitely_often
    def is_odd(self) -> bool:
        return self.mint.is_odd


class IdlingBank(Bank):
    @action
    def issue(self, id: Id | None) -> None:
        if id is not None:
            self.mint.mint(id)


@pytest.mark.parametrize(("cls", "native"), [(Bank, True), (IdlingBank, False)])
def test_the_fresh_values_of_a_part_are_a_bound(cls, native):
    assert checked(cls, native).progress == {"closes": "unknown", "is_odd": "unknown"}


class Jump(Machine):
    is_up: bool = False

    @action
    def jump(self, height: int) -> None:
        self.is_up = height > 100

    @eventually
    def is_down(self) -> bool:
        return not self.is_up


class JumpsUp(Jump):
    @eventually
    def gets_up(self) -> bool:
        return self.is_up


def test_a_limited_parameter_is_a_bound():
    assert checked(Jump).verdict == "unknown"
    assert checked(under(Jump, Finite("jump"))).verdict == "exhausted"
    assert checked(under(JumpsUp, Weak("jump"))).progress["gets_up"] == "unknown"


def test_a_claim_with_a_limited_parameter_does_not_hold():
    class Tall(Dial):
        @eventually
        def exceeds(self, height: int) -> bool:
            return height < 100

    assert checked(Tall).progress["exceeds"] == "unknown"
