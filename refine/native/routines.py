"""Code for the statements of one routine."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.statements import (
    Block,
    Change,
    Check,
    Fold,
    For,
    Gather,
    If,
    Let,
    Mark,
    Require,
    Statement,
    Write,
    Yield,
    can_refuse,
)
from geeg.refine.native.assembly import Cell, Function, Label, Number, Word, high, is_just, low
from geeg.refine.native.calls import Calls
from geeg.refine.native.codec import Codec
from geeg.refine.native.folds import FOLDS, Folder
from geeg.refine.native.layout import STATE, Layout
from geeg.refine.native.operations import FORESEEN, Operations
from geeg.refine.native.plans import escaping, root_of, written
from geeg.refine.native.protocol import FAULT, PAUSE, Own, Shared
from geeg.refine.native.shapes import Scalar, clamped, words_in
from geeg.refine.native.storing import Storer
from geeg.refine.native.values import (
    Ref,
    Value,
    Variant,
    blank,
    member,
    most_in,
    payload,
    positions,
    row,
    state_at,
    word,
)
from geeg.spec.language import types as t

_UNWATCHED = 1 << 14
"""The most turns that nested loops take without looking whether they are still wanted."""


class Setting(NamedTuple):
    """What all the functions of a program share."""

    codec: Codec
    layout: Layout
    calls: Calls
    marks: list[str]
    thorough: Collection[Var] = ()
    """The variables of the loops that try every item before they stop, in case one raises."""


class _Kept(NamedTuple):
    """A word that is used after the `If` that made it."""

    cell: Cell
    low: int
    high: int


class Writer:
    """Writes `block`, in as many pieces as its caller likes, into a function of a worker's block and a state."""

    def __init__(self, code: Function, setting: Setting, state: Var, block: Block, *, learning: bool) -> None:
        self.code, self._setting, self._state = code, setting, state
        self.storer = Storer(code, setting.layout, learning=learning)
        self.operations = Operations(self.storer, setting.codec, setting.calls)
        self.before = state_at(setting.layout, code.pointer(1))
        self.refused: Label = ""
        """Where a guard that fails goes."""
        self._values: dict[Var, Value | _Kept] = {state: self.before}
        self._escaping, self._written = escaping(block), written(block)
        self._changing: set[object] = set()
        """The sites that may be written from here on."""
        self._turns = 1
        """The most times that the code here can run."""
        self._unwatched = 1
        """The most turns that the loops written so far, within the one that is open, take without such a look."""
        self._born: dict[Expr, int] = {}
        self._yielding: list[Callable[[Value], None]] = []
        self._folder: Folder | None = None
        self._effects = [0]
        """How many statements so far can matter: in general, and to each open `Gather`."""
        self.after_write: Callable[[Write], None] = lambda write: None

    @property
    def state(self) -> Ref:
        state = self._values[self._state]
        assert isinstance(state, Ref)
        return state

    def run(self, statement: Statement) -> None:
        """One that is in no other. The state is copied only when it is about to change."""
        if self.state is self.before and self._state in written([statement]):
            copy = self.storer.buffer(self.before.shape)
            self.code.copy(copy, self.code.pointer(1), words_in(self.before.shape))
            self._values[self._state] = state_at(self._setting.layout, copy)
            self._changing.add(STATE)
        self._statement(statement)

    def bind(self, var: Var, value: Value) -> None:
        self._values[var] = value

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forgets what was bound within it, so that the same statements can be written again."""
        outer = self._values, self._changing
        self._values, self._changing = dict(self._values), set(self._changing)
        yield
        self._values, self._changing = outer

    @contextmanager
    def turn(self, most: int) -> Iterator[None]:
        """The body of a loop of so many turns. Only one that may be long, with those in it, can be stopped."""
        earlier, self._unwatched = self._unwatched, 1
        yield
        if (turns := max(most, 1) * self._unwatched) > _UNWATCHED:
            code, turns = self.code, 1
            shared = code.address(code.load(code.pointer(0), Own.SHARED))
            code.give_if(code.load(shared, Shared.DISMISSED, "monotonic"), PAUSE)
        self._unwatched = max(earlier, turns)

    def has_value(self, var: Var) -> bool:
        return var in self._values

    def value(self, expr: Expr) -> Value:
        if isinstance(expr, Const):
            if expr.type is t.INT:
                return self.operations.checked(clamped(expr.value))
            return self._setting.codec.number(expr.type, expr.value)
        if isinstance(expr, Op):
            self._effects[0] += expr.kind is Kind.APPLY
            result = self.operations.apply_to(expr, [self._argument(expr, arg) for arg in expr.args])
        else:
            assert isinstance(expr, Var)
            known = self._values.get(expr)
            if isinstance(known, _Kept):
                return known.cell.get(known.low, known.high)
            result = blank(self._setting.codec.least(expr.type)) if known is None else known
        return word(self.code, result) if isinstance(result, Ref) and isinstance(result.shape, Scalar) else result

    def _argument(self, op: Op, arg: Expr) -> Value:
        """A limit such as 2**64 does not have to fit in a word."""
        if isinstance(arg, Const) and arg.type is t.INT and op.kind in (Kind.LESS, Kind.EQUAL):
            return clamped(arg.value)
        return self.value(arg)

    def word(self, expr: Expr) -> Word:
        return word(self.code, self.value(expr))

    def _fixed(self, expr: Expr) -> Value:
        """Its value as of now."""
        return self.storer.detached(self.value(expr), self._is_changing)

    def _is_changing(self, ref: Ref) -> bool:
        return ref.home.site in self._changing

    def _block(self, block: Block) -> None:
        for statement in block:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        code = self.code
        self._effects[0] += isinstance(statement, Write | Mark)
        match statement:
            case Let(var, expr):
                self._let(var, self.value(expr) if var in self._written else self._fixed(expr))
            case If(condition, then, otherwise):
                code.either(self.word(condition), lambda: self._block(then), lambda: self._block(otherwise))
            case Require(condition):
                code.jump_if(self._fails(condition), self.refused)
            case Check(condition):
                code.give_if(self._fails(condition), FAULT)
            case Write():
                self._write(statement)
                self.after_write(statement)
            case For():
                length, effects = len(code), list(self._effects)
                (self._thorough_loop if statement.var in self._setting.thorough else self._loop)(statement)
                if effects == self._effects:  # Most checks of ranges and keys follow from the shapes.
                    code.erase_from(length)
            case Gather():
                self._gather(statement)
            case Yield(expr):
                self._yielding[-1](self.value(expr))
            case Mark(name):
                code.store(code.address(code.load(code.pointer(0), Own.TAKEN)), self._setting.marks.index(name), 1)

    def _fails(self, condition: Expr) -> Word:
        fails = self.word(condition) ^ 1
        self._effects[0] += not is_just(fails, 0)
        return fails

    def _let(self, var: Var, value: Value) -> None:
        escapes = var in self._escaping
        if var in self._written or (escapes and not isinstance(value, Number | int)):
            place = self.storer.local(var, self._setting.codec.least(var.type), value, zeroed=escapes)
            self.storer.store(place, value)
            self._values[var], self._born[var] = place, self._turns
            if var in self._written:
                self._changing.add(var)
        elif escapes and isinstance(value, Number):
            kept = self._values[var] = _Kept(Cell(self.code, at_first=value.low), value.low, value.high)
            kept.cell.set(value)
        else:
            self._values[var] = value

    def _thorough_loop(self, loop: For) -> None:
        """A guard that fails, or a true value for `any`, ends only its own turn. It takes effect after the last."""
        code, refused, is_refused, is_found = self.code, self.refused, Cell(self.code, 0), Cell(self.code, 0)
        folder = self._folder if self._folder and self._folder.gather.fold is Fold.ANY else None

        def turn(block: Block) -> None:
            self.refused, found, end = code.label(), code.label(), folder.end if folder else ""
            if folder:
                folder.end = found
            with code.block() as onward:
                self._block(block)
                for label, flag in ((self.refused, is_refused), (found, is_found)):
                    code.jump(onward)
                    code.here(label)
                    flag.set(1)
            self.refused = refused
            if folder:
                folder.end = end

        self._loop(loop, turn)
        if can_refuse(loop.body):
            code.jump_if(is_refused.get(0, 1), refused)
        if folder:
            folder.add(is_found.get(0, 1), 1)

    def _loop(self, loop: For, turn: Callable[[Block], None] | None = None) -> None:
        def body(item: Value, most: int) -> None:
            self._values[loop.var], outer = item, self._turns
            self._turns *= max(most, 1)
            with self.turn(most):
                (turn or self._block)(loop.body)
            self._turns = outer

        source = e.resolved(loop.source)
        if isinstance(source, Op) and source.kind is Kind.RANGE:
            start, stop = map(self.word, source.args)
            with self.code.counting(stop, start) as number:
                return body(number, high(stop) - low(start))
        is_pairs = isinstance(source, Op) and source.kind is Kind.PAIRS
        whole = source.args[0] if isinstance(source, Op) and is_pairs else loop.source
        container = self._fixed(whole) if written(loop.body) else self.value(whole)
        assert isinstance(container, Ref)
        if is_pairs:
            return self.operations.each_pair(container, lambda pair: body(pair, most_in(container) ** 2 // 2))
        with positions(self.code, container) as index:
            body(member(container, index), most_in(container))

    def yielding(self, block: Block, use: Callable[[Value], None], *, hopeful: bool = False) -> None:
        """Write a block, with `use` for each value that it yields. If it is `hopeful`, a false one does nothing."""

        def give(value: Value) -> None:
            if not (hopeful and isinstance(value, int) and not value):
                self._effects[-1] += 1
                use(value)

        self._yielding.append(give)
        self._effects.append(0)
        self._block(block)
        self._effects.pop()
        self._yielding.pop()

    def _gather(self, gather: Gather) -> None:
        outer, enclosing = self._turns, self._folder
        with self.code.block() as end:
            folder = self._folder = FOLDS[gather.fold](self.operations, gather, end)
            self.yielding(
                gather.body, lambda value: folder.add(value, self._turns // outer), hopeful=gather.fold is Fold.ANY
            )
        self._folder = enclosing
        self._let(gather.var, folder.result())

    def place(self, expr: Expr) -> Ref:
        """A place that the checks before it show to exist."""
        if isinstance(expr, Var):
            place = self._values[expr]
            assert isinstance(place, Ref)
            return place
        assert isinstance(expr, Op)
        outer = self.place(expr.args[0])
        if expr.kind is Kind.AS:
            return payload(self.code, outer, expr.args[0].type.parts.index(expr.type))
        inner = self.operations.apply_to(expr, [outer, *map(self.value, expr.args[1:])])
        assert isinstance(inner, Ref)
        return inner

    def _write(self, write: Write) -> None:
        storer, value = self.storer, self._fixed(write.value)
        turns = min(self._turns // self._born.get(root_of(write.place), 1), FORESEEN)

        def expect(place: Ref, more: int) -> None:
            storer.expect(place.home, id(write), turns * more)

        if write.change is Change.ASSIGN:
            return self._assign(write.place, value, expect)
        if write.change is Change.INCREASE:
            more, place = word(self.code, value), write.place
            old = self.word(place)
            if isinstance(place, Op) and isinstance(place.args[0].type, t.Map):
                old = old * self.word(e.has(*place.args))
            return self._assign(place, self.operations.checked(old + more), expect, (low(more), high(more)))
        container = self.place(write.place)
        if write.change is Change.REMOVE:
            storer.remove(container, value)
        elif write.change in (Change.POP, Change.POP_LEFT):
            storer.pop(container, left=write.change is Change.POP_LEFT)
        else:
            expect(container, 1)
            if write.change is Change.PUSH_LEFT:
                storer.insert(container, 0, value)
            else:
                self.operations.add(container, value)

    def _assign(self, place: Expr, value: Value, expect: Callable[[Ref, int], None], rises: Sequence[int] = ()) -> None:
        if isinstance(place, Op) and place.kind is Kind.AS:
            variants = place.args[0].type.parts
            return self._assign(place.args[0], Variant(variants.index(place.type), len(variants), value), expect)
        if isinstance(place, Op) and isinstance(place.args[0].type, t.Map):
            table = self.place(place.args[0])
            expect(table, 1)
            self.storer.put(table, self._fixed(place.args[1]), value)
            target = row(table, 0)
        else:
            self.storer.store(target := self.place(place), value)
        for more in rises:
            expect(target, more)
