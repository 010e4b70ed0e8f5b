"""Runs one model on CPython and in machine code, and says where they disagree."""

import traceback
from random import Random
from unittest.mock import patch

from lift.agreement import loaded
from native.searching import compare_searches
from native.stepping import compare_steps

from geeg import ModelError
from geeg.refine.engines import compiled, compiled_search
from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift
from geeg.refine.native import jit
from generated.checker import Report
from generated.states import World


def check_compiled(source, seed):
    """Compares a search, and single steps from states that need not be reachable.

    The seed also picks the compiler's effort, whether small levels are shared out, and whether shapes start too small.
    """
    rng = Random(seed)
    effort = rng.choices(list(jit.Effort), [6, 3, 1])[0]
    with (
        loaded(source) as module,
        patch.object(jit, "effort_for", lambda lines, spent: effort),
        patch.object(compiled, "_TRIES", rng.choice([0, 300, 300])),
        patch.object(compiled_search, "_CROWD", rng.choice([2, 1024])),
    ):
        try:
            program = lift(module.Model)
            world = World(program, {"A": rng.choice([1, 2, 2, 3]), "B": rng.choice([1, 2, 2])}, rng)
            scope = Scope(world.scope.sizes, rng.choice([None, 1, 2, 3]), program.literals)
            verdict, states = compare_searches(program, scope, deadlock=rng.random() < 0.2, most=150, deepest=12)
            with world.scope.universe():
                if found := world.reachable(4):
                    compare_steps(program, world.scope, [world.varied(rng.choice(found)) for _ in range(3)], rng)
        except ModelError as error:
            return Report("refused", error.message, traceback.format_exc() * ("geeg itself failed" in error.message))
        except Exception:
            return Report("none", "", traceback.format_exc())
    return Report(verdict, f"{states} states")
