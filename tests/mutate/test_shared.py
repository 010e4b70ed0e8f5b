"""A function that both sides of a refinement call is part of the spec, so no proof can notice a bug in it.

These examples say what each such function means, and no mutant of one gets past them.
"""

from dataclasses import replace

import pytest

from geeg.extensions.exchanges.terms import Kind, matches
from geeg.extensions.punctuality.rules import Gap, Messages, Reply, Sighting, Window
from geeg.extensions.tracking.events import Event, What
from geeg.extensions.validation.schemas import Language, Schema, checker_for
from geeg.extensions.workflows.spec import arcs_on, is_occurrence, transition_with
from geeg.mutation.mutants import mutants_of
from geeg.mutation.subjects import subjects_of
from geeg.spec.language.state import model_of
from geeg.targets import find

HOUR = 3_600_000


def seen(channel, step="any", sender="fire"):
    return Sighting("id", channel, sender, "case", step)


ASK, ANSWER, OTHER = seen("asks", "ask"), seen("answers"), seen("others")
DROP_HERE, DROP_THERE = seen("asks", "drop"), seen("answers", "drop")
ASKS, ANSWERS = Messages("asks"), Messages("answers")


def said_by(rule, message, now=0):
    """Without what says nothing."""
    names = "allowance", "answers", "can_overtake", "must_be_in_time", "pause", "ends"
    said = {name: getattr(rule, name)(message) for name in names} | {"is_shut": rule.is_shut(message, now)}
    return {name: value for name, value in said.items() if value or (name == "allowance" and value is not None)}


def messages_are_picked():
    assert ASKS.has(ASK) and not ASKS.has(ANSWER)
    exact = Messages("asks", sender="fire", step="ask")
    assert exact.has(ASK) and not exact.has(DROP_HERE) and not exact.has(seen("asks", "ask", sender="police"))


def replies_are_awaited():
    rule = Reply("r", ASKS, ANSWERS, within=10)
    assert said_by(rule, ASK) == {"allowance": 10}
    assert said_by(replace(rule, within=0), ASK) == {"allowance": 0}
    assert said_by(rule, ANSWER) == {"answers": True, "can_overtake": True, "must_be_in_time": True}
    assert said_by(rule, OTHER) == {}
    assert said_by(replace(rule, until=Messages("asks", step="drop")), DROP_HERE) == {"answers": True, "ends": True}
    ended = replace(rule, until=Messages("answers", step="drop"))
    assert said_by(ended, DROP_THERE) == {"answers": True, "can_overtake": True, "ends": True}
    assert said_by(ended, ASK) == {"allowance": 10}
    assert replace(rule, bounce=True).bounces_late_answers() and not rule.bounces_late_answers()


def gaps_are_kept():
    rule = Gap("g", ASKS, least=5, most=8, until=Messages("answers", step="drop"), bounce=True)
    assert said_by(rule, ASK) == {"allowance": 8, "answers": True, "pause": 5}
    assert said_by(Gap("g", ASKS, least=5), ASK) == {"answers": True, "pause": 5}
    assert said_by(Gap("g", ASKS, most=0), ASK) == {"allowance": 0, "answers": True}
    assert said_by(rule, ANSWER) == {}
    assert said_by(rule, DROP_THERE) == {"answers": True, "can_overtake": True, "ends": True}
    assert said_by(Gap("g", ASKS, most=8, until=Messages("asks", step="drop")), DROP_HERE) == {
        "answers": True,
        "ends": True,
    }
    assert not rule.bounces_late_answers()


def windows_shut():
    term = Window("w", ASKS, opens=3, closes=6)
    assert [now for now in range(9) if not term.is_shut(ASK, now)] == [3, 4, 5]
    assert said_by(term, ASK, now=6) == {"is_shut": True} and said_by(term, ANSWER, now=6) == {}
    office = Window("w", ASKS, hours="09:00-12:00")
    assert [hour for hour in range(24) if not office.is_shut(ASK, hour * HOUR)] == [9, 10, 11]


def keys_match():
    def matched(kind):
        return [key for key in ("a.*", "a.b", "c") if matches(kind, "a.*", key)]

    assert matched(Kind.direct) == ["a.*"]
    assert matched(Kind.topic) == ["a.*", "a.b"]
    assert matched(Kind.fanout) == ["a.*", "a.b", "c"]


def an_occurrence_has_one_token_for_each_arc():
    p, q, out = arcs_on(["p", "q", "out"])
    join, made = transition_with([p, q], [out]), {out: None}
    taken = {("m", 0, p): p, ("m", 0, q): q}
    assert is_occurrence(join, taken, made)
    assert not is_occurrence(join, {("m", 0, p): q, ("m", 0, q): p}, made)
    assert not is_occurrence(join, {("m", 0, p): p}, made)
    assert not is_occurrence(join, taken | {("m", 1, p): p}, made)
    assert not is_occurrence(join, taken, {})


def owners_witness_what_becomes_of_a_send():
    at_owner = {what for what in What if Event(what, "id", "asks", "fire", 0).is_at_owner}
    assert at_owner == {What.HELD, What.DISTRIBUTED, What.BOUNCED}


def each_language_has_its_checker():
    assert checker_for(Schema(Language.XSD, "")).compiler.endswith(".xsd")
    assert checker_for(Schema(Language.JSON_SCHEMA, "")).compiler.endswith(".json_schema")


EXAMPLES = [
    messages_are_picked,
    replies_are_awaited,
    gaps_are_kept,
    windows_shut,
    keys_match,
    an_occurrence_has_one_token_for_each_arc,
    owners_witness_what_becomes_of_a_send,
    each_language_has_its_checker,
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_holds(example):
    example()


def is_caught(mutant):
    with mutant.seeded():
        try:
            for example in EXAMPLES:
                example()
        except (AssertionError, AttributeError, TypeError):
            return True
    return False


def test_the_examples_catch_every_mutant_that_no_suite_tries():
    models = [model_of(each.cls) for each in find(["geeg.proofs"])]
    subjects = {model: subjects_of(model) for model in models}
    tried = {function for each in subjects.values() for function in each.own}
    shared = {function: model for model, each in subjects.items() for function in each.shared if function not in tried}
    mutants = [mutant for function, model in shared.items() for mutant in mutants_of(model, [function])]
    assert len(mutants) > 100
    assert [mutant.name for mutant in mutants if not is_caught(mutant)] == []
