"""Calls from machine code to the model's opaque functions. Each answer is kept in a table that the code reads."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

from geeg.refine.ir.expressions import Op
from geeg.refine.native import bits
from geeg.refine.native.assembly import Word, equal
from geeg.refine.native.bits import Bits
from geeg.refine.native.codec import Codec
from geeg.refine.native.layout import Home, Layout
from geeg.refine.native.memory import Words, read_bits, write_bits
from geeg.refine.native.protocol import FAULT, GROWN
from geeg.refine.native.shapes import NARROW, Queue, Scalar, Shape, Table, join, words_in
from geeg.refine.native.storing import Storer
from geeg.refine.native.values import Fields, Ref, Value
from geeg.spec.language import types as t

_INDEX = 20
"""A table has up to this many bits of index. Arguments that need more share its entries."""

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)


@dataclass(unsafe_hash=True)
class _Site:
    function: Callable[..., Any]
    takes: t.Type
    gives: t.Type
    given: Shape
    result: Shape

    @cached_property
    def table(self) -> Words:
        return Words(1 << min(self.given.width, _INDEX))


class Calls:
    def __init__(self, codec: Codec, layout: Layout) -> None:
        self._codec, self._layout = codec, layout
        self._numbers: dict[_Site, int] = {}
        self._sites: list[_Site] = []
        self._lock = Lock()
        self._callback = _CALLBACK(lambda *arguments: self.guarded(lambda: self._answer(*arguments)))
        self.error: BaseException | None = None
        """What went wrong in a call, if it was not the function that raised."""

    def call(self, storer: Storer, op: Op, function: Callable[..., Any], arguments: Sequence[Value]) -> Ref:
        code, takes = storer.code, t.tuple_of(argument.type for argument in op.args)
        given = storer.local((op, "arguments"), self._codec.least(takes), Fields(list(arguments)), zeroed=True)
        storer.store(given, Fields(list(arguments)))
        shape = self._layout.shape((function, op.type), self._codec.least(op.type))
        site = _Site(function, takes, op.type, given.shape, shape)
        if (number := self._numbers.setdefault(site, len(self._sites))) == len(self._sites):
            self._sites.append(site)
        result = Ref(shape, Bits(storer.buffer(shape)))

        def ask() -> None:
            """Python gets buffers of its own, so that the others can live in registers."""
            question, answer = storer.buffer(given.shape), storer.buffer(shape)
            bits.copy(code, Bits(question), given.at, given.shape.width)
            callback = code.address(ctypes.cast(self._callback, ctypes.c_void_p).value or 0)
            status = code.call(callback, number, question, answer)
            code.give_if(status < 0, status)
            bits.copy(code, result.at, Bits(answer), shape.width)

        if max(given.shape.width - _INDEX, 0) + shape.width > NARROW or given.shape.width > NARROW:
            ask()
            return result
        key = bits.read(code, given.at, given.shape.width)
        table, rest = code.address(self._sites[number].table.address), key >> _INDEX
        index = (key ^ rest ^ rest >> _INDEX ^ rest >> 2 * _INDEX) & bits.mask(_INDEX)
        mark: Word = (rest + 1) << shape.width
        entry = code.load(table, index, "monotonic")
        bits.write(code, result.at, shape.width, entry & bits.mask(shape.width))
        with code.when(equal(entry & ~bits.mask(shape.width), mark) ^ 1, rarely=True):
            ask()
            code.store(table, index, mark | bits.read(code, result.at, shape.width), "monotonic")
        return result

    def guarded(self, work: Callable[[], int]) -> int:
        """Run Python for a worker: one at a time, since a model's functions need not be safe for threads."""
        with self._lock:
            try:
                return work()
            except BaseException as error:
                self.error = error
                return GROWN

    def _answer(self, number: int, question: int, answer: int) -> int:
        site, codec = self._sites[number], self._codec
        arguments = codec.decode(site.takes, site.given, read_bits(question, site.given.width))
        try:
            value = site.function(*arguments)
        except (Exception, SystemExit):
            return FAULT
        needed = codec.measure(site.gives, [value])
        if not _holds(site.result, needed):
            self._layout.include(Home((site.function, site.gives)), _roomy(site.gives, needed))
            return GROWN
        write_bits(answer, words_in(site.result), codec.encode(site.gives, site.result, value))
        return 0


def _holds(shape: Shape, needed: Shape) -> bool:
    if isinstance(shape, Scalar):
        return join(shape, needed) == shape
    if isinstance(shape, Queue | Table) and getattr(needed, "capacity", 0) > getattr(shape, "most", shape.capacity):
        return False
    return all(map(_holds, shape.parts, needed.parts))


def _roomy(kind: t.Type, shape: Shape) -> Shape:
    """Each widening costs a compilation, and a result's width costs almost nothing."""
    if isinstance(shape, Scalar):
        if shape.vacant or t.is_finite(kind):
            return shape
        reach = min(max(16, abs(shape.low), abs(shape.high)) ** 2, 1 << 60)
        return Scalar(-reach if shape.low < 0 else 0, reach)
    parts = tuple(map(_roomy, kind.parts, shape.parts))
    if isinstance(shape, Table):
        return Table(parts[0], shape.value, 2 * shape.capacity, False)
    return Queue(parts[0], 2 * shape.capacity) if isinstance(shape, Queue) else shape.having(parts)
