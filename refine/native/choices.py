"""The loops over a routine's parameters."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from math import prod
from operator import itemgetter
from typing import Any

from geeg.refine.ir.expressions import Expr, Kind, Op, Var
from geeg.refine.native.assembly import Function, Word
from geeg.refine.native.bits import Bits
from geeg.refine.native.codec import Codec
from geeg.refine.native.memory import Words, write_bits
from geeg.refine.native.plans import Choose, Plan
from geeg.refine.native.routines import Writer
from geeg.refine.native.shapes import NARROW, Table, partial, words_in
from geeg.refine.native.values import Ref, Value, field, is_variant, key_at, payload, positions
from geeg.spec.language import types as t


class Domain:
    """The values that a parameter takes. If they are all the values of a shape, a loop just counts through them."""

    def __init__(self, codec: Codec, kind: t.Type, values: Any) -> None:
        self.shape, self.size = partial(codec.measure(kind, values)), len(values)
        codes = [codec.encode(kind, self.shape, value) for value in values]
        self.is_whole = len(set(codes)) == self.size == self.shape.count and self.shape.width <= NARROW
        self.values = (
            [value for _, value in sorted(zip(codes, values, strict=True), key=itemgetter(0))]
            if self.is_whole
            else values
        )
        """In the order of the loop."""
        if not self.is_whole:
            self._words = words_in(self.shape)
            self._table = Words(self._words * self.size)
            for index, code in enumerate(codes):
                write_bits(self._table.address + 8 * self._words * index, self._words, code)

    def value(self, code: Function, index: Word) -> Ref:
        if self.is_whole:
            return Ref(self.shape, Bits(index))
        return Ref(self.shape, Bits(code.at(code.address(self._table.address), index * self._words)))


def follow(
    writer: Writer,
    plan: Plan,
    domains: Mapping[Var, Domain],
    finish: Callable[[], None],
    note: Callable[[Var, Word], None] | None = None,
) -> None:
    """Write a plan, with `finish` where a call has come through it.

    `note` is told each parameter's place among its values. Then none is drawn from a set.
    """
    code, outer = writer.code, writer.refused
    with writer.scope(), ExitStack() as loops:
        writer.refused = loops.enter_context(code.block())
        for step in plan:
            if not isinstance(step, Choose):
                writer.run(step)
            elif not writer.has_value(step.var) and (note or not _draw(writer, step, domains, loops)):
                index = loops.enter_context(code.counting(domains[step.var].size))
                writer.refused = loops.enter_context(code.block())
                writer.bind(step.var, writer.storer.detached(domains[step.var].value(code, index), lambda _: False))
                if note:
                    note(step.var, index)
        finish()
    writer.refused = outer


def _draw(writer: Writer, step: Choose, domains: Mapping[Var, Domain], loops: ExitStack) -> bool:
    """Loop over the set that a guard tests, if that is likely to be the shorter loop."""
    drawn = [var for var in step.drawn if not writer.has_value(var)]
    if step.source is None or step.pattern is None or not all(domains[var].is_whole for var in drawn):
        return False
    code, table = writer.code, writer.value(step.source)
    assert isinstance(table, Ref) and isinstance(table.shape, Table)
    choices, shape = prod(domains[var].size for var in drawn), table.shape
    if choices < (shape.most if shape.head == 0 else min(shape.capacity, shape.most // 2)):
        return False
    key = key_at(table, loops.enter_context(positions(code, table)))
    writer.refused = loops.enter_context(code.block())
    others = []
    for leaf, part in _matched(writer, step.pattern, key):
        if isinstance(leaf, Var) and leaf in drawn and not writer.has_value(leaf):
            fits, spelling = writer.storer.attempt(part, domains[leaf].shape)
            code.jump_if(fits ^ 1, writer.refused)
            writer.bind(leaf, Ref(domains[leaf].shape, spelling))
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
