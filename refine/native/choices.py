"""The loops over a routine's parameters."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from math import prod

from geeg.refine.ir.expressions import Expr, Kind, Op, Var
from geeg.refine.native.assembly import Word
from geeg.refine.native.domains import Domain
from geeg.refine.native.plans import Choose, Plan
from geeg.refine.native.routines import Writer
from geeg.refine.native.shapes import Table
from geeg.refine.native.values import Ref, Value, field, is_variant, key_at, most_in, payload, positions


def follow(
    writer: Writer,
    plan: Plan,
    domains: Mapping[Var, Domain],
    finish: Callable[[], None],
    choose: Callable[[Var, ExitStack], Word] | None = None,
) -> None:
    """Write a plan, with `finish` where a call has come through it.

    `choose` takes the place of each loop. It gives the parameter's place among its values.
    """
    code, outer = writer.code, writer.refused
    with writer.scope(), ExitStack() as loops:
        writer.refused = loops.enter_context(code.block())
        for step in plan:
            if not isinstance(step, Choose):
                writer.run(step)
            elif not writer.has_value(step.var) and (choose or not _draw(writer, step, domains, loops)):
                domain = domains[step.var]
                index = choose(step.var, loops) if choose else loops.enter_context(code.counting(domain.size))
                loops.enter_context(writer.turn(domain.size))
                writer.refused = loops.enter_context(code.block())
                writer.bind(step.var, writer.storer.detached(domain.ref(code, index), lambda _: False))
        finish()
    writer.refused = outer


def _draw(writer: Writer, step: Choose, domains: Mapping[Var, Domain], loops: ExitStack) -> bool:
    """Loop over the set that a guard tests, if that is likely to be the shorter loop."""
    drawn = {var: domains[var].exact for var in step.drawn if not writer.has_value(var)}
    if step.source is None or step.pattern is None or None in drawn.values():
        return False
    code, table = writer.code, writer.value(step.source)
    assert isinstance(table, Ref) and isinstance(table.shape, Table)
    choices, shape = prod(domains[var].size for var in drawn), table.shape
    is_longer = choices < (shape.most if shape.head == 0 else min(shape.capacity, shape.most // 2))
    if is_longer and not writer.storer.layout.lavish:  # A random run must not depend on the shapes.
        return False
    key = key_at(table, loops.enter_context(positions(code, table)))
    loops.enter_context(writer.turn(most_in(table)))
    writer.refused = loops.enter_context(code.block())
    others = []
    for leaf, part in _matched(writer, step.pattern, key):
        if isinstance(leaf, Var) and (exact := drawn.get(leaf)) and not writer.has_value(leaf):
            fits, spelling = writer.storer.attempt(part, exact)
            code.jump_if(fits ^ 1, writer.refused)
            writer.bind(leaf, Ref(exact, spelling))
        else:
            others.append((leaf, part))
    for leaf, part in others:
        code.jump_if(writer.operations.same((step.var, leaf), leaf.type, part, writer.value(leaf)) ^ 1, writer.refused)
    return True


def _matched(writer: Writer, pattern: Expr, value: Value) -> Iterator[tuple[Expr, Value]]:
    """Each leaf of a pattern with its part of a value. A value of another variant is refused."""
    if isinstance(pattern, Op) and pattern.kind is Kind.MAKE:
        for index, arg in enumerate(pattern.args):
            yield from _matched(writer, arg, field(writer.code, value, index))
    elif isinstance(pattern, Op) and pattern.kind is Kind.INJECT:
        assert isinstance(value, Ref)
        index = pattern.type.parts.index(pattern.args[0].type)
        writer.code.jump_if(is_variant(writer.code, value, index) ^ 1, writer.refused)
        yield from _matched(writer, pattern.args[0], payload(writer.code, value, index))
    else:
        yield pattern, value
