"""Finds the code in which the order of a sort's values, or of a set or dict, may decide whether it raises.

`any(table[x] for x in Id)` raises only if a missing key comes before a true value. No result depends on such an order,
so a loop that stops early is the one way in which a model can tell a state from its renaming.
"""

from collections.abc import Callable, Collection, Iterator

from geeg.refine.ir.expressions import Kind, is_op, negation, resolved
from geeg.refine.ir.program import Program, Routine
from geeg.refine.ir.statements import Block, Fold, For, Gather, If, calls_opaque, can_raise, can_refuse, walk
from geeg.spec.language import types as t


def holds(kind: t.Type, sorts: Collection[type]) -> bool:
    """Whether a value of this type can hold a value of one of these sorts."""
    return any(isinstance(part, t.Identifier) and part.cls in sorts for part in t.within(kind))


class Races:
    """The code that may raise in only some orders. It is true if there is any.

    If the model is `proved`, only an opaque function can raise.
    """

    def __init__(self, program: Program, sorts: Collection[type], *, proved: bool) -> None:
        raises = calls_opaque if proved else can_raise
        self.loops = {loop.var for loop in _racing(program, raises, fixed=(Kind.RANGE,))}
        """The variables of the loops that can both raise and stop early."""
        self.claims = [
            claim
            for claim in [*program.reachables, *program.assumptions]
            if any(holds(kind, sorts) for kind in claim.domains) and raises(claim.whole)
        ]
        """Those whose arguments are tried only until one decides them."""

    def __bool__(self) -> bool:
        return bool(self.loops or self.claims)


def unordered_races(program: Program) -> list[For]:
    """The loops that may raise in one run and not in another that reaches an equal state.

    A set's or a dict's order comes of its history. A sort's is always the same.
    """
    finished = {loop.var for claim in program.invariants for loop in _finished_if_true(claim)}
    return [loop for loop in _racing(program, can_raise, fixed=(Kind.RANGE, Kind.EVERY)) if loop.var not in finished]


def _finished_if_true(claim: Routine) -> Iterator[For]:
    """Those of the `all` that is its result. If it holds, they have tried every item."""
    for each in claim.body:
        if isinstance(each, Gather) and each.fold is Fold.ANY and negation(claim.result) is each.var:
            yield from (loop for loop, stops in _loops(each.body, stops=False) if not stops)


def _racing(program: Program, raises: Callable[[Block], bool], fixed: Collection[Kind]) -> Iterator[For]:
    """Each loop that can both raise and stop early, unless it is over a sequence, or one of the `fixed` sources."""
    for routine in program.searched():
        lists = _lists(routine, fixed)
        for loop, stops in _loops(routine.body, stops=False):
            if _is_shuffled(loop, lists, fixed) and (stops or can_refuse(loop.body)) and raises(loop.body):
                yield loop


def _loops(block: Block, *, stops: bool) -> Iterator[tuple[For, bool]]:
    for each in block:
        if isinstance(each, If):
            yield from _loops([*each.then, *each.otherwise], stops=stops)
        elif isinstance(each, Gather):
            yield from _loops(each.body, stops=each.fold in (Fold.ANY, Fold.ONLY))
        elif isinstance(each, For):
            yield each, stops
            yield from _loops(each.body, stops=stops)


def _is_shuffled(loop: For, lists: bool, fixed: Collection[Kind]) -> bool:
    """Any set or dict is, whatever it holds: a loop over a sort may have filled it."""
    is_fixed = any(is_op(resolved(loop.source), kind) for kind in fixed)
    return not is_fixed and (lists or not isinstance(loop.source.type, t.Seq))


def _lists(routine: Routine, fixed: Collection[Kind]) -> bool:
    """Whether it makes a sequence in such an order. Any of its sequences is then suspect."""
    gathers = (each for each in walk(routine.body) if isinstance(each, Gather) and each.fold is Fold.SEQ)
    return any(isinstance(each, For) and _is_shuffled(each, False, fixed) for g in gathers for each in walk(g.body))
