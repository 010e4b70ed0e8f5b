"""Hypothesis strategies for the language's types, and the settings under which the engines run Hypothesis."""

import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException

from geeg.refine.engines.scope import Scope
from geeg.spec.language import ModelError
from geeg.spec.language import types as t
from geeg.spec.language.primitives import record


def settings(examples: int, *phases: Phase, **more: Any) -> hypothesis.settings:
    """Settings that no profile or environment changes."""
    return hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=examples,
        phases=[Phase.generate, *phases],
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
        **more,
    )


def strategy(kind: t.Type, scope: Scope) -> st.SearchStrategy[Any]:
    """Any value of a type. The scope gives the sorts their sizes, and limits nothing else."""
    parts = [strategy(part, scope) for part in kind.parts] if not isinstance(kind, t.Object) else []
    match kind:
        case t.Foreign():
            return st.from_type(kind.cls)
        case t.Int():
            return st.sampled_from(scope.domain(t.Int(int, kind.low, kind.high, (-2, 2)))) | st.integers(
                kind.low, kind.high
            )
        case t.Union():
            return st.one_of(parts)
        case t.Record() if not isinstance(kind, t.Object):
            return st.tuples(*parts).map(partial(record, kind))
        case t.Set() | t.Seq():
            return st.lists(parts[0]).map(kind.cls)
        case t.Map():
            return st.dictionaries(parts[0], parts[1]).map(kind.cls)
        case t.Ring():
            return st.permutations(scope.domain(kind.item)).map(kind.cls)
    listed = st.sampled_from(scope.domain(kind))
    return listed | st.from_type(kind.cls) if kind in (t.STR, t.BYTES) else listed


def examples(kind: t.Foreign, count: int, seed: int) -> list[Any]:
    """Some values of a type from outside the language."""
    found: list[Any] = []

    @hypothesis.seed(seed)
    @settings(count)
    @hypothesis.given(st.deferred(lambda: st.from_type(kind.cls)))
    def keep(value: Any) -> None:
        found.append(value)

    with suppress(HypothesisException, TypeError, ValueError), warnings.catch_warnings(action="ignore"):
        keep()
    if not found:
        hint = "Register a strategy for it with hypothesis.strategies.register_type_strategy, or use a plain type."
        raise ModelError(f"Hypothesis cannot make values of {kind}", None, hint)
    return found
