"""Compares a model's rules with CPython: as the prover gets them, in machine code, and in a proof."""

import traceback
from itertools import product
from random import Random

from lift.agreement import loaded, on_cpython, on_ir

from geeg import ModelError
from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift
from geeg.spec.language.state import restore
from generated.checker import Report, check
from generated.compiling import check_compiled


def check_folded(source, seed, *, timeout=5.0):
    """For a model from `tabular`. One that has no rules is left to the other checks."""
    with loaded(source) as module:
        try:
            if not (program := lift(module.Model)).rules:
                return Report("no rules")
            _compare_rules(module, program, Random(seed))
        except ModelError as error:
            return Report("refused", error.message)
        except Exception:
            return Report("none", "", traceback.format_exc())
    compiled = check_compiled(source, seed)
    is_limited = "Explore(" in source  # The search on the IR knows no limits.
    return compiled if compiled.disagreement or is_limited else check(source, seed, timeout=timeout)


def _compare_rules(module, program, random):
    """In states that need not be reachable. In one that lacks a key, rules may also raise."""
    scope = Scope.of(program.model, values=program.literals)
    for _ in range(25):
        a, b, cash, *counts = (random.randint(-2, 4) for _ in range(6))
        stock = {good: count for good, count in zip("xyz", counts, strict=True) if random.random() < 0.9}
        state = restore(module.Model, {"a": a, "b": b, "stock": stock, "till": restore(module.Till, {"cash": cash})})
        for action in (action for action in program.actions if action.name in program.rules):
            for plain, arguments in product(
                [program.without_tables(action)], scope.arguments(action.source.parameters)
            ):
                expected, found = (
                    on_cpython(action.source.function, state, arguments),
                    on_ir(program, plain, state, arguments),
                )
                assert found == expected or (found == "raised" and len(stock) < 3), (
                    f"{action.name}{arguments} from {state}: CPython {expected}, rules {found}"
                )
