"""`verify`: proves, explores and tests, and gives the strongest verdict that was earned."""

import functools
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from geeg.refine.engines.findings import never
from geeg.refine.engines.guard import engine, pointless
from geeg.refine.engines.hunt import Hunt
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.prove import prove_for_engine
from geeg.refine.engines.scope import Scope, Sizes
from geeg.refine.engines.starts import widened
from geeg.refine.engines.strengths import then_progress
from geeg.refine.lift import lift
from geeg.refine.results import Result, Verdict
from geeg.spec.language import Machine

_HUNT, _HUNT_EACH = 5.0, 2.0
"""Without a time limit: seconds of searching a machine that is not proved, and how many more for each action."""

_WIDENING = 1.0
"""The most seconds spent on finding out that the scope has no initial state."""


@engine
@then_progress
def verify(
    cls: type[Machine],
    /,
    *,
    sizes: Sizes | None = None,
    bound: int | None = None,
    deadlock: bool = False,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    cvc5: bool = False,
    seed: int = 0,
    symmetry: bool | None = None,
) -> Result:
    """Prove first. Then search, to tell a bug from weak invariants, or to see that each action can happen.

    Searches use symmetry unless that is False. Only if it is True does `states` count one state of each class.
    """
    limits = Limits(timeout, progress)
    program = lift(cls)
    model = program.model
    scope = Scope.of(model, sizes, bound, program.sorts, program.literals)
    if vacuous := pointless(model, program.checks_something or deadlock):
        return vacuous
    chase = _Chase(Hunt(program, scope, deadlock=deadlock, seed=seed, jobs=jobs, symmetry=symmetry), limits)

    @functools.cache
    def hunt_after(*, proved: bool) -> Hunt:
        wider = scope
        with suppress(LimitReached):
            wider = widened(model, scope, limits.within(_WIDENING), program)
        return Hunt(program, wider, deadlock=deadlock, seed=seed, jobs=jobs, symmetry=symmetry, proved=proved)

    def taken(left: Limits) -> set[str]:
        """Z3 is slow to find that an action can happen, and the cross-check is due anyway."""
        (hunt := hunt_after(proved=True)).cross_check(left.within(left.remaining / 4))
        return set(+hunt.sightings.firings)

    if pointless(model, program.checks_something):  # Only deadlock is at stake, which `_passed` leaves to the search.
        proof = Result(model.name, Verdict.PROVED)
    else:
        options: Any = {"sizes": sizes, "bound": bound, "jobs": jobs, "scheduler": scheduler, "cache": cache}
        share = None if timeout is None else limits.remaining * 0.8
        options |= {"lifted": program, "find_dead": True, "taken": None if deadlock else taken, "search": chase}
        proof = prove_for_engine(cls, timeout=share, progress=progress, cvc5=cvc5, **options)
    if proof is chase.found or proof.disputed or proof.verdict in (Verdict.VACUOUS, Verdict.REFUSED):
        return proof
    if proof.verdict is Verdict.VIOLATED and not proof.steps:
        return proof
    hunt = hunt_after(proved=proof.verdict is Verdict.PROVED)
    scope = hunt.scope
    budget = limits.within(_HUNT + chase.left) if timeout is None else limits
    if proof.verdict is Verdict.PROVED:
        result = hunt.survey(budget, proof.dead)
        if result and result.counterexample and result.counterexample.failure.claim != "deadlock":
            result.notes.append("The prover had accepted this model. Please report that, with the model.")
    else:
        is_limited = bool(scope.limits(model, fields=False))
        result = hunt.pursue(proof, limits.within(limits.remaining * 0.9) if is_limited and timeout else budget)
        if result is None and is_limited:
            from geeg.refine.engines.bounded import glance

            result = glance(program, scope, limits, cache)
    if result is None:
        result = hunt.enter(
            _passed(proof, hunt, deadlock) if hunt.complete or proof.verdict is Verdict.PROVED else proof
        )
        if result.verdict is Verdict.NOT_INDUCTIVE:
            result.hint = "No run was found that breaks it, so the invariants may be too weak. Rule this state out."
            from geeg.refine.infer.engine import advised

            result = advised(result, program, scope, limits, seed, jobs=jobs, cache=cache)
        elif result.verdict.exit_code == 0 and (dead := proof.dead or hunt.dead):
            never(result, model, dead, "" if proof.dead else repr(scope))
    result.laws, result.matrix = proof.laws, proof.matrix
    return result


class _Chase:
    """Searches while a proof is in doubt. A solver may take minutes to give up on a bug that a short run shows."""

    def __init__(self, hunt: Hunt, limits: Limits) -> None:
        self._hunt, self._limits, self._began = hunt, limits, monotonic()
        self.left = _HUNT_EACH * len(hunt.model.pairings or hunt.model.actions)
        """Seconds. What it does not use goes to the search after the proof."""
        self._has_run = False
        self.found: Result | None = None

    def __call__(self, refuted_at: Scope | None) -> Result | None:
        """The proof may yet succeed after a doubt, which gets one short turn. A refutation gets all that is left."""
        share = self.left if refuted_at else 0 if self._has_run else max(_HUNT, 2 * (monotonic() - self._began))
        if seconds := min(share, self.left, self._limits.remaining / 3):
            self._has_run, self.left = True, self.left - seconds
            doubt = Result(self._hunt.model.name, Verdict.UNKNOWN, scope=refuted_at)
            self.found = self._hunt.pursue(doubt, self._limits.within(seconds))
        return self.found


def _passed(proof: Result, hunt: Hunt, deadlock: bool) -> Result:
    """The result when the proof went through, or when a search saw every state that the machine can have."""
    if hunt.complete and (deadlock or proof.verdict is not Verdict.PROVED):
        message = "it holds in every run: there are no sorts, and a search saw every state"
        return Result(proof.machine, Verdict.PROVED, message, complete=True)
    if deadlock:
        verdict = Verdict.EXHAUSTED if hunt.exhausted else Verdict.TESTED if hunt.looked else Verdict.UNKNOWN
        message = "its claims are proved for every size, but deadlock was only searched for"
        return Result(proof.machine, verdict, message, notes=proof.notes)
    return proof
