"""Exchanges are proved, and seeded bugs are caught."""

import pytest

import geeg
from geeg.extensions import Member, Message, Only, Reject, command
from geeg.extensions.exchanges.table import Rule, touches
from geeg.extensions.exchanges.terms import Fault, rejected
from geeg.proofs.exchanges import ExchangesRouteByBindings, RoutesByBindings, Tapped
from geeg.spec.language import matching
from tests.extensions.unproved import unproved_steps


class KeepsBindingsOfALeaver(Tapped):
    def left(self, member: Member) -> None:
        self.consumers.discard(member)


class KeepsBindingsToADeletedExchange(Tapped):
    @command
    def delete_exchange(self, caller: Member, name: str) -> None:
        kept = {
            row for row in matching(self.table, touches, name) if isinstance(row, Rule) and row.binding.source != name
        }
        super().delete_exchange(caller, name)
        self.table |= kept


class DropsTheUnroutable(Tapped):
    def relay(self, message: Message) -> Only | Reject:
        answer = super().relay(message)
        return Only(frozenset()) if answer == rejected(Fault.UNROUTABLE) else answer


def test_exchanges_are_proved():
    result = geeg.prove(ExchangesRouteByBindings, timeout=120)
    assert (result.verdict, result.undecidable) == ("proved", 0), result.message


@pytest.mark.parametrize(
    ("faulty", "action"),
    [
        (KeepsBindingsOfALeaver, "left"),
        (KeepsBindingsToADeletedExchange, "delete_exchange"),
        (DropsTheUnroutable, "relay"),
    ],
)
def test_a_seeded_bug_fails_the_proof_and_comes_back_as_a_run(faulty, action):
    class Faulty(RoutesByBindings[faulty]): ...

    assert action in unproved_steps(Faulty)
    assert geeg.test(Faulty, sizes={Member: 3}, seed=0).verdict == "violated"
