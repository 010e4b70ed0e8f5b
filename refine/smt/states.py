"""The state before a step: any state that a run could be in, as far as the program's text alone can tell.

Three things are known of it with no invariant. What no action writes has its initial value. A dict that is total
at the start, and that every action leaves total, is total. A stored value of a `Fresh` sort has been issued;
that one is only a guess, which has to be proved like an invariant.
"""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from geeg.refine.ir.expressions import Expr, Kind
from geeg.refine.ir.places import Path, links, written_by
from geeg.refine.ir.program import Program
from geeg.refine.ir.statements import Change, Write, walk
from geeg.refine.smt import terms as m
from geeg.refine.smt.arbitrary import arbitrary
from geeg.refine.smt.containers import boxed, contents, injected, items, value_type
from geeg.refine.smt.mappings import Table
from geeg.refine.smt.terms import FALSE, TRUE, Term, Terms, conj, neg
from geeg.refine.smt.values import Piece, Value, is_flat, opened, record, sort_of, variables_for
from geeg.spec.language import types as t
from geeg.spec.language.model import ISSUED

Place: TypeAlias = tuple[int | None, ...]
"""The way to a part of the state: the indices of fields, and None for any key."""

_BARE_MENTIONS = 3
"""Those of a fresh value as a parameter, in the guard that it is fresh, and as it is issued."""


def place_of(path: Path) -> Place:
    return tuple(step if isinstance(step, int) else None for step in path.steps)


def overlap(a: Place, b: Place) -> bool:
    return a[: len(b)] == b[: len(a)]


class States:
    def __init__(self, program: Program, initial: Value, *, arrays: bool) -> None:
        self.initial, self.arrays = initial, arrays
        writes = [s for action in program.actions for s in walk(action.body) if isinstance(s, Write)]
        places = [(w.change, place_of(path)) for w in writes if (path := written_by(w)).root is program.state]
        self.written = {place for _, place in places}
        self.partial = {place[:-1] for change, place in places if change is Change.REMOVE} | set(_partial(initial, ()))

    def is_constant(self, place: Place) -> bool:
        return not any(overlap(place, written) for written in self.written)

    def stay_total(self, successors: Iterable[Value]) -> bool:
        """Whether every step plainly keeps each total dict total. If not, later states make no such claim."""
        lost = {place for state in successors for place in _partial(state, ())} - self.partial
        self.partial |= lost
        return not lost

    def any(self) -> Value:
        return self._any(self.initial.type, "self", (), (), self.initial)

    def _any(self, kind: t.Type, name: str, place: Place, args: Terms, start: Value | None) -> Value:
        """`start` is the initial value, unless this part or one around it can be replaced."""
        start = None if place in self.written else start
        if start is not None and self.is_constant(place):
            return start
        if isinstance(kind, t.Record):
            fields = [
                self._any(part, f"{name}.{field}", (*place, index), args, start and start.part(index))
                for index, (field, part) in enumerate(zip(kind.names, kind.parts, strict=True))
            ]
            return record(kind, fields)
        if not (isinstance(kind, t.Map) and is_flat(kind.key)):
            return arbitrary(kind, name, args, arrays=self.arrays)
        key, inside = variables_for(kind.key), (*place, None)
        if start is not None and inside not in self.written:
            present = start.box.has(key)
        elif place in self.partial or not t.is_finite(kind.key):
            present = m.Symbol(f"in {name}", m.BOOL)(*args, *key.leaves)
        else:
            present = TRUE
        value = self._any(value_type(kind), name, inside, args + key.leaves, start and start.box.get(key))
        return boxed(kind, Table(key, present, value))


def _partial(value: Value, place: Place, there: Term = TRUE) -> Iterator[Place]:
    """The dicts in a value that are not plainly total."""
    if isinstance(value.type, t.Record) and value.boxes:
        for index in range(len(value.type.parts)):
            yield from _partial(value.part(index), (*place, index), there)
    elif isinstance(value.type, t.Map) and isinstance(table := value.box, Table):
        if conj(there, neg(table.present)) is not FALSE and t.is_finite(value.type.key):
            yield place
        yield from _partial(table.value, (*place, None), conj(there, table.present))


def spare(state: Value, kind: t.Type, literals: Iterable[object]) -> Term:
    """That some `str`, or some `bytes`, is neither in a state nor a literal: there are infinitely many."""
    sort = sort_of(kind)
    other, named = m.Symbol("spare", sort)(), [m.literal(sort, text) for text in literals if type(text) is kind.cls]
    pieces = [Piece((), TRUE, Value(kind, (*state.leaves, *named)), ()), *contents(state)]
    hits = (p.where(m.eq(leaf, other)).occurs for p in pieces for leaf in p.value.leaves if leaf.sort is sort)
    return conj(*map(neg, hits))


def issues_any(program: Program) -> bool:
    """Whether some action draws a `Fresh` value and uses it. A hook that is not overridden does not use its own."""
    return any(
        sum(expr is write.value for expr in routine.expressions()) != _BARE_MENTIONS
        for routine in program.routines()
        for write in walk(routine.body)
        if isinstance(write, Write) and write.change is Change.INSERT and _is_register(write.place)
    )


def _is_register(place: Expr) -> bool:
    fields = (link for link in links(place)[-1:] if link.kind is Kind.GET)
    return any(getattr(field.args[0].type, "names", ())[field.detail :][:1] == (ISSUED,) for field in fields)


def issuing(state: Value) -> dict[str, Term]:
    """For each place that can hold a value of a `Fresh` sort, that all the values there have been issued."""
    found: dict[str, Term] = {}
    if any(isinstance(kind, t.Object) and ISSUED in kind.names for kind in t.within(state.type)):
        for name, fault in _unissued(Piece((), TRUE, state, ()), "self", None):
            found[name] = conj(found.get(name, TRUE), neg(fault))
    return found


def _unissued(where: Piece, name: str, issued: Value | None) -> Iterator[tuple[str, Term]]:
    value, kind = where.value, where.value.type
    if issued is not None and kind in t.variants(issued.type.parts[0]):
        key = value if kind is issued.type.parts[0] else injected(value, issued.type.parts[0])
        yield name, where.where(neg(issued.box.has(key))).occurs
    elif isinstance(kind, t.Record | t.Union):
        own = _register(value) or issued
        for index, part in enumerate(kind.parts):
            label = kind.names[index] if isinstance(kind, t.Record) else repr(part)
            inner = where._replace(value=value.part(index)).where(value.holds(index))
            yield from _unissued(inner, f"{name}.{label}", issued if label == ISSUED else own)
    elif isinstance(kind, t.Set | t.Seq | t.Map):
        for piece in opened(value.box.members() if isinstance(kind, t.Map) else items(value)):
            inner = piece._replace(variables=where.variables + piece.variables).where(where.guard)
            yield from _unissued(inner, f"{name}[]", issued)


def _register(value: Value) -> Value | None:
    """The issued values of a machine. One that draws none of its own goes by its first part's."""
    if not isinstance(value.type, t.Object):
        return None
    if ISSUED in value.type.names:
        return value.part(value.type.names.index(ISSUED))
    return next(filter(None, (_register(value.part(index)) for index in range(len(value.type.parts)))), None)
