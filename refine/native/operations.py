"""Code for each kind of expression."""

from collections.abc import Callable
from functools import reduce
from operator import and_, or_
from typing import Any

from geeg.refine.ir.expressions import Op
from geeg.refine.native import bits
from geeg.refine.native.assembly import (
    Number,
    Word,
    between,
    equal,
    high,
    larger,
    low,
    product_range,
    select,
    smaller,
    text,
    within,
)
from geeg.refine.native.calls import Calls
from geeg.refine.native.codec import Codec
from geeg.refine.native.layout import Home
from geeg.refine.native.protocol import HUGE
from geeg.refine.native.shapes import (
    LARGEST,
    NARROW,
    UNIT,
    Queue,
    Scalar,
    Shape,
    Table,
    Unfit,
    join,
    partial,
    without_zeros,
)
from geeg.refine.native.storing import Storer
from geeg.refine.native.values import (
    Fields,
    Ref,
    Value,
    Variant,
    as_variant,
    blank,
    field,
    is_variant,
    most_in,
    positions,
    row,
    size,
    sketch,
    word,
)
from geeg.spec.language import Cycle
from geeg.spec.language import types as t

FORESEEN = 256
"""The most items for which a local gets room before it has been seen to need it."""


class Operations:
    """Each method named after a `Kind` takes the operation and the values of its arguments."""

    def __init__(self, storer: Storer, codec: Codec, calls: Calls) -> None:
        self.storer, self.codec, self._calls, self._code = storer, codec, calls, storer.code

    def apply_to(self, op: Op, arguments: list[Value]) -> Value:
        result: Value = getattr(self, f"_{op.kind.name.lower()}")(op, *arguments)
        return result

    def _not(self, op: Op, a: Word) -> Value:
        return a ^ 1

    def _and(self, op: Op, *words: Word) -> Value:
        return reduce(and_, words)

    def _or(self, op: Op, *words: Word) -> Value:
        return reduce(or_, words)

    def _if(self, op: Op, condition: Word, a: Value, b: Value) -> Value:
        if isinstance(condition, int):
            return a if condition else b
        if isinstance(a, Number | int) and isinstance(b, Number | int):
            return select(condition, a, b)
        storer = self.storer
        result = storer.local(op, self.codec.least(op.type), a, b)
        self._code.either(condition, lambda: storer.store(result, a), lambda: storer.store(result, b))
        return result

    def _equal(self, op: Op, a: Value, b: Value) -> Value:
        return self.same(op, op.args[0].type, a, b)

    def same(self, site: Any, kind: t.Type, a: Value, b: Value) -> Word:
        """Python's `==`."""
        code, storer = self._code, self.storer
        if isinstance(self.codec.least(kind), Scalar):
            return equal(word(code, a), word(code, b))
        if isinstance(a, Ref) and isinstance(b, Ref) and a.shape == b.shape == without_zeros(a.shape):
            return bits.same(code, a.at, b.at, a.shape.width)
        if isinstance(kind, t.Record):
            pairs = ((part, field(code, a, at), field(code, b, at)) for at, part in enumerate(kind.parts))
            return reduce(and_, (self.same((site, at), *pair) for at, pair in enumerate(pairs)), 1)
        for known, other in ((a, b), (b, a)):
            if isinstance(known, Ref) and known.shape == without_zeros(known.shape):
                fits, spelling = storer.attempt(other, known.shape)
                return fits & bits.same(code, known.at, spelling, known.shape.width)
        least = without_zeros(join(join(self.codec.least(kind), sketch(a)), sketch(b)))
        shape = storer.layout.shape(site, least)
        return bits.same(code, storer.spelled(a, shape, Home(site)), storer.spelled(b, shape, Home(site)), shape.width)

    def _less(self, op: Op, a: Value, b: Value) -> Value:
        return self.precedes(op.args[0].type, a, b)

    def precedes(self, kind: t.Type, a: Value, b: Value) -> Word:
        """Python's `<`, on scalars and records of them."""
        code = self._code
        if not isinstance(kind, t.Record):
            return word(code, a) < word(code, b)
        result: Word = 0
        for index, part in reversed(list(enumerate(kind.parts))):
            x, y = field(code, a, index), field(code, b, index)
            result = self.precedes(part, x, y) | (self.same(None, part, x, y) & result)
        return result

    def checked(self, number: Word) -> Word:
        self._code.give_if(between(number, -LARGEST, LARGEST) ^ 1, HUGE)
        return within(number, -LARGEST, LARGEST)

    def _add(self, op: Op, a: Word, b: Word) -> Value:
        return self.checked(a + b)

    def _subtract(self, op: Op, a: Word, b: Word) -> Value:
        return self.checked(a - b)

    def _multiply(self, op: Op, a: Word, b: Word) -> Value:
        code = self._code
        if max(map(abs, product_range(a, b))) > 2 * LARGEST:
            both = code.named(f"call {{i64, i1}} @llvm.smul.with.overflow.i64(i64 {text(a)}, i64 {text(b)})")
            code.give_if(code.truth(f"extractvalue {{i64, i1}} {both}, 1"), HUGE)
            return self.checked(code.word(f"extractvalue {{i64, i1}} {both}, 0"))
        return self.checked(a * b)

    def _divide(self, op: Op, a: Word, b: Word) -> Value:
        return self._divided(a, b)[0]

    def _modulo(self, op: Op, a: Word, b: Word) -> Value:
        return self._divided(a, b)[1]

    def _divided(self, a: Word, b: Word) -> tuple[Word, Word]:
        """Python rounds down, and the machine towards zero."""
        b = select(equal(b, 0), 1, b)
        if isinstance(b, int) and (isinstance(a, int) or (b > 0 and a.low >= 0)):
            return a // b, a % b
        operands, reach = f"i64 {text(a)}, {text(b)}", max(abs(low(a)), abs(high(a)))
        quotient, rest = self._code.word(f"sdiv {operands}"), self._code.word(f"srem {operands}")
        over = (equal(rest, 0) ^ 1) & ((rest < 0) ^ (b < 0))
        return (
            within(quotient - over, 0 if min(low(a), low(b)) >= 0 else -reach, reach),
            within(rest + select(over, b, 0), min(0, low(b) + 1), max(0, high(b) - 1)),
        )

    def _make(self, op: Op, *parts: Value) -> Value:
        return Fields(list(parts))

    def _get(self, op: Op, record: Value) -> Value:
        return field(self._code, record, op.detail)

    def _inject(self, op: Op, value: Value) -> Value:
        return Variant(op.type.parts.index(op.args[0].type), len(op.type.parts), value)

    def _is(self, op: Op, union: Value) -> Value:
        return is_variant(self._code, union, op.args[0].type.parts.index(op.detail))

    def _as(self, op: Op, union: Ref | Variant) -> Value:
        index = op.args[0].type.parts.index(op.type)
        if isinstance(union, Variant):
            return union.value if union.index == index else self._default(op)
        return as_variant(self._code, union, index)

    def _default(self, op: Op) -> Value:
        return blank(partial(self.codec.least(op.type)))

    def container(self, site: Any, kind: t.Type, capacity: int, *items: Shape) -> Ref:
        """An empty one, with room for keys or items of these shapes."""
        least = self.codec.least(kind)
        parts = (reduce(join, items, least.parts[0]), *least.parts[1:])
        capacity = max(1, min(capacity, FORESEEN))
        if isinstance(least, Table):
            wanted: Shape = Table(parts[0], parts[1], capacity, False, least.counter, least.bag)
        else:
            wanted = Queue(parts[0], capacity)
        made = self.storer.local(site, wanted)
        self.storer.empty(made)
        return made

    def add(self, container: Ref, item: Value) -> None:
        if isinstance(container.shape, Queue):
            self.storer.insert(container, None, item)
        else:
            self.storer.put(container, item, 0)

    def _literal(self, op: Op, *items: Value) -> Value:
        made = self.container(op, op.type, len(items), *map(sketch, items))
        for item in items:
            self.add(made, item)
        return made

    def _cast(self, op: Op, contents: Ref) -> Value:
        least = self.codec.least(op.type)
        if getattr(least, "counter", False) == getattr(contents.shape, "counter", False):
            return contents
        made = self.storer.local(op, least, contents)
        self.storer.store(made, contents)
        return made

    def _every(self, op: Op) -> Value:
        key = self.codec.least(op.type.parts[0])
        if key.width > NARROW:
            raise Unfit(f"{op.type.parts[0]} has too many values")
        return Ref(Table(key, UNIT, 1, True), bits.Bits(0))

    def _range(self, op: Op, start: Word, stop: Word) -> Value:
        made = self.container(op, op.type, high(stop) - low(start), Scalar(low(start), max(low(start), high(stop) - 1)))
        with self._code.counting(stop, start) as number:
            self.add(made, number)
        return made

    def _has(self, op: Op, table: Ref, key: Value) -> Value:
        return self.storer.find(table, key).found

    def _item(self, op: Op, container: Ref, key: Value) -> Value:
        if isinstance(container.shape, Table):
            return row(container, self.storer.find(container, key).index)
        index = word(self._code, key)
        if low(index) < 0:
            index = index + select(index < 0, size(self._code, container), 0)
        return row(container, select(between(index, 0, most_in(container) - 1), index, 0))

    def _size(self, op: Op, container: Ref) -> Value:
        return size(self._code, container)

    def _majority(self, op: Op, members: Ref) -> Value:
        return size(self._code, members) * 2 > self.codec.least(op.args[0].type.parts[0]).count

    def _join(self, op: Op, *queues: Ref) -> Value:
        made = self.container(op, op.type, sum(map(most_in, queues)), *(queue.shape.parts[0] for queue in queues))
        for queue in queues:
            with positions(self._code, queue) as index:
                self.add(made, row(queue, index))
        return made

    def _slice(self, op: Op, queue: Ref, *ends: Word) -> Value:
        count = size(self._code, queue)
        start, stop, *_ = (*(larger(0, smaller(end + select(end < 0, count, 0), count)) for end in ends), count)
        made = self.container(op, op.type, most_in(queue), queue.shape.parts[0])
        with self._code.counting(stop, start) as index:
            self.add(made, row(queue, index))
        return made

    def _reversed(self, op: Op, queue: Ref) -> Value:
        count, made = size(self._code, queue), self.container(op, op.type, most_in(queue), queue.shape.parts[0])
        with self._code.counting(count) as index:
            self.add(made, row(queue, count - 1 - index))
        return made

    def each_pair(self, queue: Ref, use: Callable[[Value], None]) -> None:
        count = size(self._code, queue)
        with self._code.counting(count) as first, self._code.counting(count, first + 1) as second:
            use(Fields([row(queue, first), row(queue, second)]))

    def _pairs(self, op: Op, queue: Ref) -> Value:
        made = self.container(op, op.type, most_in(queue) ** 2 // 2, sketch(Fields([row(queue, 0)] * 2)))
        self.each_pair(queue, lambda pair: self.add(made, pair))
        return made

    def _after(self, op: Op, *arguments: Value) -> Value:
        return self._calls.call(self.storer, op, Cycle.after, arguments)

    def _between(self, op: Op, *arguments: Value) -> Value:
        return self._calls.call(self.storer, op, Cycle.between, arguments)

    def _apply(self, op: Op, *arguments: Value) -> Value:
        return self._calls.call(self.storer, op, op.detail, arguments)
