"""Calls from machine code to the model's opaque functions. Each answer is kept in a table that the code reads."""

import ctypes
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from threading import Event, Lock, get_ident
from typing import Any

from geeg.refine.ir.expressions import Op
from geeg.refine.native import bits
from geeg.refine.native.assembly import Word, equal
from geeg.refine.native.bits import Bits
from geeg.refine.native.codec import Codec
from geeg.refine.native.layout import Home, Layout
from geeg.refine.native.memory import Words, read_bits, write_bits
from geeg.refine.native.protocol import FAULT, GROWN
from geeg.refine.native.shapes import NARROW, Queue, Scalar, Shape, Table, Unfit, join, words_in
from geeg.refine.native.storing import Storer
from geeg.refine.native.values import Fields, Ref, Value
from geeg.spec.language import types as t
from geeg.spec.language.primitives import named

_INDEX = 20
"""A table has up to this many bits of index. Arguments that need more share its entries."""

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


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
    """Python runs for one worker at a time, since a model's functions need not be safe for threads."""

    def __init__(self, codec: Codec, layout: Layout) -> None:
        self._codec, self._layout = codec, layout
        self._sites: dict[_Site, tuple[_Site, int]] = {}
        self._callbacks: list[object] = []
        self._turn, self._door = Lock(), Lock()
        self._inside: set[int] = set()
        self._is_abandoned = False
        self.count = 0
        self.error: BaseException | None = None
        """What went wrong in a call, if it was not the function that raised."""

    def callback(self, work: Callable[[int, int], int]) -> int:
        """The address of a function of two words."""
        turn, door, inside = self._turn, self._door, self._inside

        def guarded(first: int, second: int) -> int:
            inside.add(thread := get_ident())
            with turn:
                self.count += 1
                try:
                    status = work(first, second)
                except BaseException as error:
                    self.error, status = error, GROWN
            with door:
                if not self._is_abandoned:
                    inside.remove(thread)
                    return status
            return Event().wait()  # The code that called it may be gone.

        self._callbacks.append(made := _CALLBACK(guarded))
        return ctypes.cast(made, ctypes.c_void_p).value or 0

    def abandon(self, threads: Iterable[int | None]) -> bool:
        """If all these threads are in Python, see to it that they never go back to machine code."""
        with self._door:
            self._is_abandoned = self._inside.issuperset(threads)
            return self._is_abandoned

    def call(self, storer: Storer, op: Op, function: Callable[..., Any], arguments: Sequence[Value]) -> Ref:
        code, takes = storer.code, t.tuple_of(argument.type for argument in op.args)
        given = storer.local((op, "arguments"), self._codec.least(takes), Fields(list(arguments)), zeroed=True)
        storer.store(given, Fields(list(arguments)))
        shape = self._layout.shape((function, op.type), self._codec.least(op.type))
        if (site := _Site(function, takes, op.type, given.shape, shape)) not in self._sites:
            self._sites[site] = site, self.callback(self._answerer(site))
        (site, callback), result = self._sites[site], Ref(shape, Bits(storer.buffer(shape)))

        def ask() -> None:
            """What is narrow goes in a word, and the rest by its address."""
            is_short, is_plain = given.shape.width <= NARROW, shape.width <= NARROW
            question = bits.read(code, given.at, given.shape.width) if is_short else given.at.base
            status = code.call(code.address(callback), question, 0 if is_plain else result.at.base)
            code.give_if(status < 0, status)
            if is_plain:
                bits.write(code, result.at, shape.width, status)

        if max(given.shape.width - _INDEX, 0) + shape.width > NARROW or given.shape.width > NARROW:
            ask()
            return result
        key = bits.read(code, given.at, given.shape.width)
        table, rest = code.address(site.table.address), key >> _INDEX
        index = (key ^ rest ^ rest >> _INDEX ^ rest >> 2 * _INDEX) & bits.mask(_INDEX)
        mark: Word = (rest + 1) << shape.width
        entry = code.load(table, index, "monotonic")
        bits.write(code, result.at, shape.width, entry & bits.mask(shape.width))
        with code.when(equal(entry & ~bits.mask(shape.width), mark) ^ 1, rarely=True):
            ask()
            code.store(table, index, mark | bits.read(code, result.at, shape.width), "monotonic")
        return result

    def _answerer(self, site: _Site) -> Callable[[int, int], int]:
        decode, function = self._codec.decoder(site.takes, site.given), _by_position(site.function)
        encode = lru_cache(1 << 16, typed=True)(partial(self._encoded, site))
        takes_word, gives_word, shape = site.given.width <= NARROW, site.result.width <= NARROW, site.result
        low, high = (shape.low, shape.high) if site.gives is t.INT and isinstance(shape, Scalar) else (1, 0)

        def answer(question: int, place: int) -> int:
            arguments = decode(question if takes_word else read_bits(question, site.given.width))
            try:
                value = function(*arguments)
            except (Exception, SystemExit):
                return FAULT
            if type(value) is int and low <= value <= high:
                return value - low
            try:
                code = encode(value)
            except TypeError:
                raise _mistyped(site) from None
            if gives_word or code < 0:
                return code
            write_bits(place, words_in(shape), code)
            return 0

        return answer

    def _encoded(self, site: _Site, value: Any) -> int:
        """The code of a result, or `GROWN`."""
        if not _holds(site.result, needed := self._codec.measure(site.gives, [value])):
            self._layout.include(Home((site.function, site.gives)), _roomy(site.gives, needed))
            return GROWN
        code = self._codec.encode(site.gives, site.result, value)
        if self._codec.decode(site.gives, site.result, code) != value:
            raise _mistyped(site)
        return code


def _mistyped(site: _Site) -> Unfit:
    return Unfit(f"`{site.function.__name__}` gave a value that is not exactly of type {site.gives}")


def _by_position(function: Callable[..., Any]) -> Callable[..., Any]:
    formals = inspect.signature(function).parameters.values()
    names = [formal.name for formal in formals if formal.kind is formal.KEYWORD_ONLY]
    if not names:
        return function
    return lambda *given: function(*given[: -len(names)], **named(names, given[-len(names) :]))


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
