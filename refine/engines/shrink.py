"""Makes a run that fails as short and as plain as it can. It works on the calls, so what is left still makes sense."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, islice
from typing import Any

from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.probes import can_step
from geeg.refine.engines.source import show
from geeg.refine.engines.width import can_outgrow, wrote_wide
from geeg.refine.results import Call, Run
from geeg.spec.language import Journal
from geeg.spec.language.model import Claim, Parameter

_PLAINER = 24
"""How many plainer values are tried for an argument."""


def shrink(judge: Judge, run: Run, limits: Limits, *, deadlock: bool) -> Run:
    """A run that fails too. When a limit is reached, the best one so far."""
    with judge.scope.universe():
        failed = _outcome(judge, run, judge.check, deadlock)
        if failed is None:
            return run
        run, fault = failed
        check = _only(judge, fault.claim)
        with suppress(LimitReached):
            while True:
                earlier = run
                for edits in (_without_stretches, _without_pairs, _plainer):
                    done = 0  # After a success, carry on from the same place.
                    while True:
                        for candidate in islice(edits(judge, run), done, None):
                            limits.check(f"shrinking a run of {len(run.calls)} steps")
                            if failed := _outcome(judge, candidate, check, deadlock):
                                run = failed[0]
                                break
                            done += 1
                        else:
                            break
                    if len(run.calls) < len(earlier.calls):
                        break
                if run is earlier:
                    break
    return run


def _only(judge: Judge, claim: Claim | None) -> Callable[[Any], None]:
    """Checks just the claim that failed, which is far quicker than checking them all."""
    is_invariant = claim in judge.model.invariants

    def check(machine: Any) -> None:
        if claim is not None and judge.find(machine, claim, not is_invariant) is not None and is_invariant:
            raise Fault(claim)

    return check


def _outcome(judge: Judge, run: Run, check: Callable[[Any], None], deadlock: bool) -> tuple[Run, Fault] | None:
    """The calls up to the first fault, without those that are refused."""
    taken: list[Call] = []
    try:
        if (machine := judge.build(run.initial)) is None:
            return None
        journal, grows = Journal(machine), can_outgrow(judge.model)
        check(machine)
        for call in run.calls:
            taken.append(call)
            if judge.take(machine, judge.actions[call.action], call.arguments) is REFUSED:
                taken.pop()
            else:
                wide = grows and wrote_wide(machine, journal)
                journal.commit()
                check(machine)
                if wide:
                    return None
    except Fault as fault:
        return Run(run.initial, tuple(taken)), fault
    with suppress(Fault):
        if deadlock and not can_step(machine, judge.scope):
            return Run(run.initial, tuple(taken)), Fault()
    return None


def _without_stretches(judge: Judge, run: Run) -> Iterator[Run]:
    calls, length = run.calls, len(run.calls)
    while length:
        length = length // 2 if length > 8 else length - 1
        stride = length + 1 if length > 8 else 1
        for first in range(0, len(calls) - length, stride):
            end = first + length + 1
            if not first or calls[first - stride : first] != calls[end - stride : end]:  # Else it was just tried.
                yield Run(run.initial, calls[:first] + calls[end:])


def _without_pairs(judge: Judge, run: Run) -> Iterator[Run]:
    calls = run.calls
    for a, b in combinations(range(len(calls)), 2) if len(calls) <= 40 else ():
        yield Run(run.initial, calls[:a] + calls[a + 1 : b] + calls[b + 1 :])


def _plainer(judge: Judge, run: Run) -> Iterator[Run]:
    for initial in _plainer_arguments(judge, judge.model.parameters, run.initial, 0):
        yield Run(initial, run.calls)
    for place, (name, given) in enumerate(run.calls):
        action = judge.actions[name]
        for arguments in _plainer_arguments(judge, action.parameters, given, action.drawn):
            yield Run(run.initial, (*run.calls[:place], Call(name, arguments), *run.calls[place + 1 :]))


def _plainer_arguments(
    judge: Judge, parameters: tuple[Parameter, ...], arguments: Arguments, first: int
) -> Iterator[Arguments]:
    for place in range(first, len(parameters)):
        text = show(arguments[place])
        for value in judge.scope.domain(parameters[place].type)[:_PLAINER]:
            if show(value) == text:
                break
            yield (*arguments[:place], value, *arguments[place + 1 :])
