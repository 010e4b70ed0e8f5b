"""A loop becomes a bulk update only if its result cannot depend on the order of its iterations."""

from collections import Counter
from collections.abc import Iterable

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.places import Path, Read, must_meet, path_of, read_by, written_by
from geeg.refine.ir.statements import Block, Change, For, If, Require, Write, Yield, walk
from geeg.refine.lift.builder import Loop
from geeg.spec.language import types as t
from geeg.spec.language.errors import ModelError, Span

_HINT = (
    "Let each iteration touch only the entries under its own item, or only add to a set or a total that the loop "
    "does not read. A comprehension often says it better."
)


def check_loop(statement: For, loop: Loop, state: Var) -> None:
    body = list(walk(statement.body))
    writes = [s for s in body if isinstance(s, Write) and written_by(s).root.born < loop.born]
    if not writes:
        return
    guard = next((s for s in body if isinstance(s, Require)), None)
    if guard and any(written_by(write).root is state for write in writes):
        raise ModelError("this guard can follow an earlier iteration's write", guard.span, "Move it before the loop.")
    reads = [read for inner in body for read in read_by(inner)]
    for write in writes:
        if _disturbs(write, statement):
            hint = "Loop over a copy, as in `for key in list(self.items)`."
            raise ModelError("this changes the container that the loop is going through", write.span, hint)
        if any(_clashes(write, other, loop) for other in writes) or any(_sees(read, write, loop) for read in reads):
            whose = "an earlier iteration" if loop.ordered else "the order of a set or dict"
            raise ModelError(f"the result of this loop can depend on {whose}", write.span, _HINT)


def check_search(statement: For, guard: Span | None) -> None:
    """A loop that has no order, and has a guard, must reach every item."""
    if _can_find(statement.body):
        hint = "Guard every item first, as in `require(all(...))`, and then search with no guard."
        raise ModelError("the order of a set or dict decides whether a search stops before this guard", guard, hint)


def _can_find(block: Block) -> bool:
    return any(
        (isinstance(each, Yield) and each.value is not e.FALSE)
        or (isinstance(each, If) and _can_find([*each.then, *each.otherwise]))
        or (isinstance(each, For) and _can_find(each.body))
        for each in block
    )


def _disturbs(write: Write, statement: For) -> bool:
    """Whether a write can change which items a loop has. Adding the item in hand does not."""
    path, source = written_by(write), path_of(statement.source)
    if source is None or isinstance(statement.source.type, t.Seq):
        return any(affects(write, read) for read in read_by(statement))
    depth = len(source.steps) + 1
    if not source.overlaps(path) or _is_below(write, depth):
        return False
    return write.change is Change.REMOVE or len(path.steps) < depth or not must_meet(path.steps[-1], statement.var)


def _is_below(write: Write, depth: int) -> bool:
    """Whether a write leaves alone the presence of the key that is `depth` steps down."""
    steps = len(written_by(write).steps)
    if steps != depth or write.change in (Change.INSERT, Change.REMOVE):
        return steps > depth
    holder = write.place.args[0].type if isinstance(write.place, Op) else t.NEVER
    return isinstance(holder, t.Seq) if write.change is Change.ASSIGN else holder.cls is not Counter


def affects(write: Write, read: Read) -> bool:
    return read.path.overlaps(written_by(write)) and not (read.shallow and _is_below(write, len(read.path.steps)))


def _sees(read: Read, write: Write, loop: Loop) -> bool:
    return affects(write, read) and not (loop.distinct and _apart(read.path, written_by(write), loop))


def _clashes(a: Write, b: Write, loop: Loop) -> bool:
    first, second = written_by(a), written_by(b)
    if not first.overlaps(second) or (loop.distinct and _apart(first, second, loop)):
        return False
    if a.change is not b.change or len(first.steps) != len(second.steps):
        return True
    if a.change is Change.ASSIGN:
        unvarying = e.same(a.value, b.value) and is_unvarying(a.value, loop)
        return not (unvarying or (a is b and _apart(first, first, loop)))
    if a.change in (Change.PUSH, Change.PUSH_LEFT):
        return not (a is b and (loop.ordered or is_unvarying(a.value, loop)))
    return a.change in (Change.POP, Change.POP_LEFT)


def is_unvarying(expr: Expr, loop: Loop) -> bool:
    expr = e.resolved(expr)
    if isinstance(expr, Op):
        return all(is_unvarying(arg, loop) for arg in expr.args)
    return isinstance(expr, Const) or (isinstance(expr, Var) and expr.born < loop.born)


def _apart(a: Path, b: Path, loop: Loop) -> bool:
    """Whether two paths can meet only for one and the same item."""
    shared = [x for x, y in zip(a.steps, b.steps, strict=False) if isinstance(x, Expr) and must_meet(x, y)]
    return determines(shared, loop.var)


def determines(keys: Iterable[Expr], target: Expr) -> bool:
    """Whether equal keys mean equal targets."""
    known, waiting = [], list(keys)
    while waiting:
        known.append(key := e.resolved(waiting.pop()))
        if isinstance(key, Op) and key.kind in (Kind.MAKE, Kind.INJECT, Kind.AS):
            waiting += key.args

    def is_known(expr: Expr) -> bool:
        if expr.type is t.NONE or any(e.same(expr, key) for key in known):
            return True
        return isinstance(expr.type, t.Record) and all(is_known(e.get(expr, i)) for i in range(len(expr.type.parts)))

    return is_known(target)
