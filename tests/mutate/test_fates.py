"""Each fate is given for the right reason."""

import linecache

import mutated_models as models

import geeg
from geeg.mutation import corpus, trial


def fates(cls, *only, **options):
    result = geeg.mutate(cls, only=only, jobs=1, **options)
    return {each.name.partition(": ")[2]: each for each in result.mutants}


def test_of_a_refinement_only_what_the_concrete_side_alone_runs_is_mutated():
    code, lines = models.Shelf.put.__code__, linecache.getlines(models.__file__)
    result = geeg.mutate(models.ShelfIsAQueue, jobs=1)
    assert {each.name.partition(":")[0] for each in result.mutants} == {"Shelf.put", "Shelf.get", "following"}
    assert not any("assert" in line for each in result.mutants for line in each.diff)
    assert result.notes == ["not mutated, since the spec calls them too: is_new"]
    assert [(each.name, each.detail) for each in result.survivors] == [
        ("Shelf.get: 0 -> 1", "it is proved; after 1 step, get() is refused")
    ]
    assert result.unneeded == ["size_is_not_negative"]
    assert models.Shelf.put.__code__ is code and linecache.getlines(models.__file__) == lines


def test_a_caught_mutants_run_fails_on_the_edited_source_and_not_on_the_real_one():
    for each in geeg.mutate(models.ShelfIsAQueue, only=["pop", "append"], jobs=1).mutants:
        assert each.fate == "caught"
        old, new = ("".join(f"{line[1:]}\n" for line in each.diff if line[0] == sign) for sign in "-+")
        lines = linecache.getlines(models.__file__)
        assert lines[each.span.line - 1] == old
        edited = {"__name__": models.__name__}
        exec("".join([*lines[: each.span.line - 1], new, *lines[each.span.line :]]), edited)
        assert follows(vars(models), each.run) and not follows(edited, each.run)


def follows(names, calls):
    machine = eval(calls[0], names)
    try:
        for call in calls[1:]:
            eval(f"machine.{call}", names | {"machine": machine})
    except AssertionError:
        return False
    return machine.abstract.jobs == machine.concrete.jobs


def test_a_far_limit_is_caught_and_a_redundant_test_is_equivalent_at_any_size():
    found = fates(models.Dial, "500 -> 501", "drop and self.turns != 700")
    assert (found["500 -> 501"].fate, len(found["500 -> 501"].run)) == ("caught", 502)
    assert found["drop and self.turns != 700"].detail == "Z3 shows that no call differs, at any size"


def test_a_proof_that_fails_catches_nothing():
    found = fates(models.Pairs, "drop and self.count < 2", "1 -> 2")
    assert (found["drop and self.count < 2"].fate, found["1 -> 2"].fate) == ("equivalent", "survived")
    assert "not-inductive" in found["drop and self.count < 2"].detail and "not-inductive" in found["1 -> 2"].detail


def test_a_mutant_that_differs_only_out_of_reach_of_the_runs_is_not_called_equivalent():
    result = geeg.mutate(models.Odometer, only=["1000000 -> 1000001", "drop self.has_wrapped"], jobs=1)
    assert result.verdict == "unknown" and [each.detail for each in result.mutants] == [
        "it is proved; no call that was tried differs",
        "it is proved; no call that was tried runs that line",
    ]
    assert geeg.mutate(models.Odometer, only=["drop self.has_wrapped"], bound=3, jobs=1).verdict == "unknown"


def test_a_mutant_that_never_returns_is_undecided():
    result = geeg.mutate(models.Halver, only=["drop require"], patience=0.2, jobs=1)
    assert result.verdict == "unknown" and result.mutants[0].detail.startswith("it did not return within")


def test_a_reachable_a_progress_claim_or_deadlock_notices_a_mutant_that_does_less():
    dropped = [
        fates(cls, "drop")["drop self.is_set = True"].fate
        for cls in (models.Latch, models.ReachedLatch, models.FairLatch)
    ]
    assert dropped == ["survived", "vacuous", "caught"]
    flipped = [fates(models.Turnstile, "pay: not", deadlock=deadlock) for deadlock in (False, True)]
    assert [each.fate for found in flipped for each in found.values()] == ["vacuous", "caught"]


def test_a_call_of_super_can_be_dropped():
    [each] = fates(models.CountingTurnstile, "drop super").values()
    assert each.detail == "it is proved; pay() gives is_unlocked = False in place of True"


def test_another_machine_that_it_names_gets_what_is_left():
    class Allied(models.Latch):
        also_checked_by = (models.FairLatch,)

    class Misnamed(models.Latch):
        also_checked_by = ("mutated_models::Absent",)

    [each] = fates(Allied, "drop").values()
    assert each.fate == "caught" and each.detail.startswith("in FairLatch, ")
    assert geeg.mutate(Misnamed, jobs=1).verdict == "refused"


def test_a_machine_that_is_searched_but_not_proved_is_mutated_too():
    class Unproved(models.Pairs):
        @geeg.invariant
        def spares_are_few(self) -> bool:
            return self.spare != 4 and (self.count != 2 or self.spare == 2)

    result = geeg.mutate(Unproved, only=["self.spare + 1 -> self.spare", "drop self.count,"], jobs=1)
    assert [each.fate for each in result.mutants] == ["survived", "caught"]
    assert result.mutants[0].detail.startswith("it is exhausted") and "It is not proved" in result.notes[0]


def test_an_action_that_needs_larger_sizes_hides_no_survivor():
    [found] = fates(models.Club, "drop require(self.paid").values()
    assert found.fate == "survived" and "not-inductive" in found.detail


def test_a_call_that_the_sample_lacks_is_made_afresh(monkeypatch):
    class Climbing(models.Odometer):
        @geeg.invariant
        def wraps_late(self) -> bool:
            return not self.has_wrapped or self.miles >= 1_000_000

    monkeypatch.setattr(corpus, "_SAMPLE", 0)
    monkeypatch.setattr(trial, "verify", lambda cls, **options: geeg.Result("", geeg.Verdict.UNKNOWN))
    [each] = fates(Climbing, "== 1000000 -> True").values()
    assert each.fate == "caught" and each.detail == "`wraps_late` does not hold"
