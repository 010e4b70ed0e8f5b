"""Lifts one loop over a container."""

from collections.abc import Callable

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.statements import For
from geeg.refine.lift.builder import Builder, Loop
from geeg.refine.lift.independence import check_loop, check_search
from geeg.refine.lift.values import Unusable
from geeg.spec.language import types as t


def loop(
    b: Builder, source: Expr, body: Callable[[Expr], object], *, ordered: bool | None = None, distinct: bool = False
) -> None:
    """Lift `body` once, for any item of a set or sequence or any key of a map."""
    if source.type.parts[0] is t.NEVER:
        return
    born, borrowed, guards = e.serial(), len(b.borrowed_reads), len(b.guards)
    is_seq = isinstance(source.type, t.Seq)
    low = known.args[0] if isinstance(known := e.resolved(source), Op) and known.kind is Kind.RANGE else None
    var = Var(source.type.parts[0], "item")
    counts_up = isinstance(low, Const) and low.value >= 0
    distinct = distinct or not is_seq or low is not None
    entry = Loop(var, is_seq if ordered is None else ordered, distinct, counts_up, born)
    b.loops.append(entry)
    outcome = b.aside(lambda: body(var))
    b.loops.pop()
    statement = For(var, source, outcome.block)
    b.emit(statement)
    check_loop(statement, entry, b.state)
    if not entry.ordered and b.guards[guards:] and b.searches.intersection(b.gathers[-1:]):
        check_search(statement, b.guards[guards] or b.span() or b.origin())
    events = tuple(event._replace(new_home=None) for event in outcome.events[len(b.events) :])
    if any(event.path.root.born < when < born for when in b.borrowed_reads[borrowed:] for event in events):
        b.refuse("this loop writes while it reads containers through a shallow copy", "Read them where they are.")
    b.events += events
    while b.deferred and not b.loops:
        b.deferred.pop()[2]()
    for (frame, name), value in outcome.names.items():
        if not (value is e.NONE is frame.names.get(name)):
            b.name(name, Unusable(f"`{name}` depends on which item a loop saw last", "Use a comprehension."), frame)
