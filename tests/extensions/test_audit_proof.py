"""The audit is proved, and seeded bugs are caught."""

from dataclasses import replace

import pytest

import geeg
from geeg.extensions import Message
from geeg.extensions.audit import Audit, Entry
from geeg.extensions.audit.log import Lane
from geeg.proofs.audit import AuditFindsItsPlace, AuditIsChained, AuditIsTheHistory, Indexed


class Forgetful(Indexed):
    def bounced(self, message: Message, reason: str) -> None:
        pass


class Nosy(Indexed):
    def take(self, lane: Lane, low: int, until: int | None, limit: int) -> tuple[Entry, ...]:
        return super().take(lane, low, None if until is None else until + 1, limit)


class Hasty(Audit):
    def seek(self, lane: Lane, since: int, start: int) -> int:
        return super().seek(lane, since, start + 1)


class BouncesAreLost(AuditIsTheHistory):
    concrete: Forgetful


class PagesRunLate(AuditIsTheHistory):
    concrete: Nosy


class SearchSkipsOne(AuditFindsItsPlace):
    concrete: Hasty


class ReasonsAreNotHashed(AuditIsChained):
    def bounced(self, message: Message, reason: str) -> None:
        self.record(message, None)
        self.history[message.id] = replace(self.history[message.id], reason=reason)


@pytest.mark.parametrize("proof", [AuditFindsItsPlace, AuditIsTheHistory, AuditIsChained])
def test_the_audit_is_proved(proof):
    result = geeg.prove(proof, timeout=120)
    assert (result.verdict, result.laws, result.assumptions) == ("proved", [], []), result.message


@pytest.mark.parametrize(
    ("bug", "action"),
    [(BouncesAreLost, "bounced"), (PagesRunLate, "page"), (SearchSkipsOne, "page"), (ReasonsAreNotHashed, "bounced")],
)
def test_a_seeded_bug_is_caught(bug, action):
    result = geeg.verify(bug, sizes={"Id": 1, "Member": 1, "Headers": 1}, bound=1, timeout=120)
    assert result.verdict == "violated", result.message
    assert result.counterexample.run.calls[-1].action == action
