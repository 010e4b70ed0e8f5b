"""Ties arbitrary symbolic values to real Python ones, so that the solver can be asked what CPython already knows."""

from itertools import combinations, permutations

from lift.interpreter import _is as is_variant

from geeg.refine.ir.statements import Change, Check, Fold
from geeg.refine.smt import terms as m
from geeg.refine.smt.arbitrary import arbitrary
from geeg.refine.smt.claims import Fact
from geeg.refine.smt.containers import Edit, folded, injected, items, literal
from geeg.refine.smt.execution import run
from geeg.refine.smt.normal import witnessed
from geeg.refine.smt.query import Effort, Query
from geeg.refine.smt.terms import TRUE, conj, disj, neg
from geeg.refine.smt.values import UNIT, Piece, Value, equal, opened, pair, record, some, sort_of
from geeg.spec.language import types as t


class Pins:
    """Use it within a universe."""

    def __init__(self, sorts):
        self.elements = {x: m.Symbol("element", sort_of(t.Identifier(sort)))() for sort in sorts for x in sort}
        self.sorts, self._pools = sorts, {}

    def universe(self):
        """Each sort has exactly its values, and in their order if it has one."""
        for sort in self.sorts:
            terms, x = [self.elements[value] for value in sort], m.variable(sort_of(t.Identifier(sort)))
            yield m.forall((x,), disj(*(m.eq(x, term) for term in terms)))
            yield from (m.less(a, b) if sort.ordered else neg(m.eq(a, b)) for a, b in combinations(terms, 2))

    def pool(self, sort):
        if sort.origin is not None and sort.origin.cls in self.sorts:
            return [self.elements[value] for value in sort.origin.cls]
        if sort is m.INT:
            return [m.integer(n) for n in range(-12, 13)]
        return self._pools.setdefault(sort, [m.Symbol("pool", sort)() for _ in range(8)])

    def constant(self, kind, real):
        match kind:
            case t.Union():
                variant = next(part for part in kind.parts if is_variant(real, part))
                return injected(self.constant(variant, real), kind)
            case t.Record():
                return record(
                    kind, [self.constant(*field) for field in zip(kind.parts, fields(kind, real), strict=True)]
                )
            case t.Set() | t.Seq():
                return literal(kind, [self.constant(kind.item, item) for item in real])
            case t.Map():
                entries = [pair(self.constant(kind.key, k), self.constant(kind.value, v)) for k, v in real.items()]
                return folded(Fold.MAP, kind, [Piece((), TRUE, entry, (n,)) for n, entry in enumerate(entries)])
            case t.Identifier():
                return Value(kind, (self.elements[real],))
        value = list(kind.cls).index(real) if isinstance(kind, t.Enumeration) else real
        return UNIT if kind is t.NONE else Value(kind, (m.literal(sort_of(kind), value),))

    def pinned(self, value, real):
        """That a symbolic value is this real one, down to the zeros of a Counter."""
        kind = value.type
        if not value.boxes:
            return equal(value, self.constant(kind, real))
        if isinstance(kind, t.Union):
            index = next(index for index, part in enumerate(kind.parts) if is_variant(real, part))
            return conj(value.holds(index), self.pinned(value.part(index), real))
        if isinstance(kind, t.Record):
            return conj(*(self.pinned(value.part(index), field) for index, field in enumerate(fields(kind, real))))
        if isinstance(kind, t.Ring):
            triples = [(real.between(*xs), [self.elements[x] for x in xs]) for xs in permutations(real.order, 3)]
            return conj(*(m.eq(value.box.between(*xs), m.literal(m.BOOL, truth)) for truth, xs in triples))
        if isinstance(kind, t.Seq):
            known = []
            for item in real:
                known += [some(items(value)), self.pinned(value.box.item(m.integer(0)), item)]
                value = Edit(Change.POP_LEFT, (), Piece((), TRUE, UNIT, ())).applied(value)
            return conj(*known, neg(some(items(value))))
        keys = {key: self.constant(kind.parts[0], key) for key in real}
        strays = [p.where(neg(disj(*(equal(p.value, key) for key in keys.values())))) for p in opened(items(value))]
        values = [self.pinned(value.box.get(keys[key]), real[key]) for key in real] if isinstance(kind, t.Map) else []
        return conj(*map(value.box.has, keys.values()), neg(some(strays)), *values)


def fields(kind, real):
    return real if kind.cls is tuple else [getattr(real, name) for name in kind.names]


class Trial:
    """One call from one real state. `given` pins both, and `real` says that it ends as it did on CPython."""

    def __init__(self, program, routine, state, arguments, outcome, *, arrays):
        self.pins = pins = Pins(program.sorts)
        before = arbitrary(program.state.type, "self", arrays=arrays)
        formals = [arbitrary(p.type, p.name, arrays=arrays) for p in routine.parameters]
        after = run(routine, program.state, before, formals)
        self.given = [*pins.universe(), pins.pinned(before, state), *map(pins.pinned, formals, arguments)]
        endings, passed = {"raised": [], "refused": []}, TRUE
        for demand in after.demands:
            endings["raised" if isinstance(demand.statement, Check) else "refused"].append(
                conj(passed, neg(demand.formula))
            )
            passed = conj(passed, demand.formula)
        if isinstance(outcome, str):
            self.real = disj(*endings[outcome])
        else:
            self.real = conj(passed, pins.pinned(after.result, outcome[0]), pins.pinned(after.state, outcome[1]))

    def answer(self, solvers, formula, effort=Effort.WHOLE, *, finite=False, seconds=1.0):
        """The solver's answer, as the prover would get it."""
        query = Query([], effort, self.pins.pool if finite else None)
        text = query.add(Fact(given, "given") for given in self.given)
        text += query.add([Fact(formula if finite else witnessed(formula), "goal")])
        solvers.reset()
        return solvers.ask(f"{text}(check-sat)", seconds)
