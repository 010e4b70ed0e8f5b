"""Keeps a whole proof, so that an unchanged machine's obligations need not even be written out again."""

import os
from functools import cache
from hashlib import blake2b

from geeg.refine.cache import Cache, digest
from geeg.refine.engines.exhibits import Start, has_listed_start
from geeg.refine.engines.induction import lifted_sides
from geeg.refine.engines.scope import Scope
from geeg.refine.ir.listing import listing
from geeg.refine.ir.program import Program
from geeg.refine.results import Result, Standing, Verdict
from geeg.refine.smt.solvers import solver_identity
from geeg.spec.language import types as t
from geeg.spec.language.model import Model
from geeg.spec.language.state import model_of


class Record:
    """Its key is the lifted program, the source that turns that into obligations, and the solver.

    A program leaves out the bodies of opaque functions. So whatever runs them is done again: here, building an initial
    state, and in the caller, testing the laws.
    """

    def __init__(self, store: Cache, program: Program, scope: Scope, find_dead: bool) -> None:
        self._store, self._program, self._scope = store, program, scope
        self._key = digest("proof", _prover(), solver_identity(), find_dead, _listings(program))

    def keep(self, result: Result, start: Start | None) -> None:
        """`start` is the initial state that the solver found, if it had to."""
        if result.verdict is not Verdict.PROVED:
            return
        matrix = {action: list(claims) for action, claims in result.matrix.items()}
        figures = result.message, result.obligations, result.undecidable, result.dead
        self._store.put(self._key, (figures, matrix, start and self._written(start)))

    def result(self) -> Result | None:
        if (entry := self._store.get(self._key)) is None:
            return None
        (figures, matrix, start), model = entry, self._program.model
        if not (self._builds(*start) if start else has_listed_start(model, self._scope)):
            return None
        result = Result(model.name, Verdict.PROVED)
        result.message, result.obligations, result.undecidable, result.dead = figures
        result.matrix = {action: dict.fromkeys(claims, Standing.PROVED) for action, claims in matrix.items()}
        result.cached = result.obligations
        return result

    def _written(self, start: Start) -> tuple[object, ...]:
        from geeg.refine.engines.data import to_data

        return to_data(start.arguments), [start.sizes[sort] for sort in self._program.sorts], start.values

    def _builds(self, arguments: object, sizes: list[int], values: set[int | str | bytes]) -> bool:
        from geeg.refine.engines.data import Misfit, from_data

        model = self._program.model
        try:
            chosen = from_data(arguments, t.tuple_of(parameter.type for parameter in model.parameters))
        except Misfit:
            return False
        return Start(chosen, dict(zip(self._program.sorts, sizes, strict=True)), values).builds(model, self._scope)


def _listings(program: Program) -> list[object]:
    """A refinement's program has every action of its sides, unless it omits some. Their lemmas cover those too."""
    sides = lifted_sides(program) if _omits(program.model) else ()
    return [listing(program), *(_listings(side) for _, side in sides)]


def _omits(model: Model) -> bool:
    sides = map(model_of, model.sides.values())
    return bool(model.sides and getattr(model.cls, "omitted", ())) or any(map(_omits, sides))


@cache
def _prover() -> bytes:
    summary, home = blake2b(), os.path.dirname(os.path.dirname(__file__))
    for folder in [*(os.path.join(home, name) for name in ("ir", "smt", "engines")), os.path.dirname(t.__file__)]:
        for name in sorted(name for name in os.listdir(folder) if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb") as file:
                summary.update(file.read())
    return summary.digest()
