"""Tests laws on the real bodies of their opaque functions. A proof assumes them, so a false one must be caught."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from geeg.refine.cache import Cache, digest
from geeg.refine.engines.data import Misfit, from_data, to_data
from geeg.refine.engines.explain import explain
from geeg.refine.engines.judge import Fault, first_with, separate
from geeg.refine.engines.literals import constants_in
from geeg.refine.engines.paste import law_as_test
from geeg.refine.engines.sampling import LISTED
from geeg.refine.engines.scope import Scope
from geeg.refine.ir.listing import listing
from geeg.refine.results import Counterexample, Result, Run
from geeg.spec.language import ModelError
from geeg.spec.language import types as t
from geeg.spec.language.errors import span_of_function
from geeg.spec.language.model import Claim, Model

EXAMPLES = 200
_FAVOURED = 20
"""Hypothesis takes no longer text from the code. Such a one may be a secret that each process draws anew."""


def unlawful(
    model: Model, claims: Iterable[Claim], scope: Scope, seed: int = 0, cache: Cache | None = None
) -> Result | None:
    """The `violated` result of a model with a false law.

    Drawing examples costs far more than trying them. So a cache keeps the examples, and never the outcome.
    """
    with scope.universe():
        faults = (_fault(claim, scope, seed, cache) for claim in claims)
        if (fault := next(filter(None, faults), None)) is None:
            return None
        failure, python = explain(fault, None, _host(fault.claim)), law_as_test(model, scope, fault)
    return Result.failure(model.name, Counterexample(failure, {}, (), {}, python, Run((), ())), scope)


def _fault(claim: Claim, scope: Scope, seed: int, cache: Cache | None) -> Fault | None:
    """Try every small value, and then whatever Hypothesis comes up with."""
    kind, host = t.tuple_of(parameter.type for parameter in claim.parameters), _host(claim)
    faults: list[Fault] = []

    def check(arguments: tuple[Any, ...]) -> None:
        try:
            if first_with(host, claim, [separate(arguments)], False) is not None:
                raise Fault(claim, arguments)
        except Fault as fault:
            faults.append(fault)
            raise

    listed = scope.count(kind) <= LISTED
    with suppress(Fault):
        for arguments in scope.domain(kind) if listed else ():
            check(arguments)
    if faults or (listed and scope.is_complete(kind)):
        return faults[-1] if faults else None
    key = digest("examples", EXAMPLES, seed, listing(kind), repr(scope), _constants(claim, scope)) if cache else b""
    if cache and (examples := cache.get(key)):
        with suppress(Fault, Misfit):
            for example in examples:
                check(from_data(example, kind))
            return None
    with suppress(Fault, Misfit):  # If a kept example has failed, this may find a smaller one.
        drawn = _try_drawn(claim, kind, scope, seed, check, faults)
        if cache and not faults:
            examples = list(map(to_data, drawn))
            if [from_data(example, kind) for example in examples] == drawn:  # Two classes may have one name.
                cache.put(key, examples)
    return faults[-1] if faults else None


def _constants(claim: Claim, scope: Scope) -> list[str]:
    """Hypothesis favours those in the code, so new ones call for new examples."""
    found = (each for each in constants_in([claim.origin]) if isinstance(each, int) or len(each) <= _FAVOURED)
    return sorted(map(repr, {*scope.values, *found}))


def _try_drawn(
    claim: Claim, kind: t.Type, scope: Scope, seed: int, check: Callable[[Any], None], faults: list[Fault]
) -> list[tuple[Any, ...]]:
    """Gives the arguments that passed."""
    import hypothesis
    from hypothesis.errors import HypothesisException

    from geeg.refine.engines.strategies import settings, strategy

    passed = []

    def trial(arguments: tuple[Any, ...]) -> None:
        check(arguments)
        passed.append(arguments)

    try:
        given = hypothesis.given(strategy(kind, scope))(trial)
        hypothesis.seed(seed)(settings(EXAMPLES, hypothesis.Phase.shrink)(given))()
    except HypothesisException as error:
        if not faults:  # With one, the law is flaky, and so false.
            span = claim.origin and span_of_function(claim.origin)
            message = f"the law `{claim.name}` cannot be tested: {error}"
            raise ModelError(message, span, "Give its parameters plain types.") from None
    return passed


def _host(claim: Claim | None) -> Any:
    """The `self` of a law that is a method. It has helpers and no state."""
    assert claim is not None and claim.origin is not None
    owner = claim.origin.__globals__.get(claim.origin.__qualname__.partition(".")[0])
    return object.__new__(owner) if isinstance(owner, type) else None
