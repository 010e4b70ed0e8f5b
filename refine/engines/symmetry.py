"""Which sorts a search may rename, and why it may not rename the others."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from math import factorial, prod

from geeg.refine.engines.scope import Scope, parameters_in
from geeg.refine.ir.expressions import Kind, Op
from geeg.refine.ir.program import Program
from geeg.refine.ir.races import Races, holds
from geeg.refine.results import Result
from geeg.spec.language import Sort
from geeg.spec.language import types as t

MOST = 256
"""The most values, of all sorts together, that are renamed."""


class Symmetry:
    """It is true if there is anything to rename. If the model is `proved`, only its opaque functions can raise."""

    def __init__(self, program: Program, scope: Scope, *, proved: bool = False) -> None:
        self._program, self._scope, self._proved = program, scope, proved
        self.sizes: dict[type[Sort], int] = {}
        """The sorts that are renamed."""
        self._reasons = dict(_told_apart(program)) if scope.sizes else {}
        for sort, size in scope.sizes.items():
            if sort.ordered:
                self._reasons[sort] = "it is ordered"
            elif sort not in self._reasons and size > 1 and holds(program.state.type, [sort]):
                if size + sum(self.sizes.values()) > MOST:
                    self._reasons[sort] = f"at most {MOST} values are renamed"
                else:
                    self.sizes[sort] = size

    def __bool__(self) -> bool:
        return bool(self.sizes)

    @property
    def renamings(self) -> int:
        return prod(map(factorial, self.sizes.values()))

    @cached_property
    def races(self) -> Races:
        return _races(self._program, frozenset(self.sizes), proved=self._proved)

    def give_up(self, reason: str) -> None:
        self._reasons |= dict.fromkeys(self.sizes, reason)
        self.sizes = {}

    def enter(self, result: Result, unused: str = "") -> None:
        """Write into a result which sorts were reduced. `unused` says why none was renamed after all."""
        sorts, reasons = self._scope.sizes, self._reasons | dict.fromkeys(self.sizes if unused else (), unused)
        result.reduced = [sort.__name__ for sort in sorts if sort not in reasons]
        result.unreduced = {sort.__name__: reasons[sort] for sort in sorts if sort in reasons}


_races = lru_cache(maxsize=4)(Races)


@lru_cache(maxsize=1)
def _told_apart(program: Program) -> Mapping[type[Sort], str]:
    """The sorts that a ring or an opaque function can tell apart."""
    reasons: dict[type[Sort], str] = {}
    for kind in [program.model.type, *(parameter.type for parameter in parameters_in(program.model))]:
        reasons |= {part.item.cls: "a Cycle goes through it" for part in t.within(kind) if isinstance(part, t.Ring)}
    for routine in program.searched():
        for call in (op for op in routine.expressions() if isinstance(op, Op) and op.kind is Kind.APPLY):
            is_text = call.detail.__module__ == "geeg.refine.lift.texts"
            reason = "an f-string shows it" if is_text else f"the opaque `{call.detail.__name__}` takes or gives it"
            for part in t.within(t.tuple_of(each.type for each in (call, *call.args))):
                if isinstance(part, t.Identifier):
                    reasons.setdefault(part.cls, reason)
    return reasons
