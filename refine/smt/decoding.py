"""Reads Python values out of the solver's model of a finite query. What it gives is only trusted once replayed."""

from collections.abc import Callable, Iterator
from functools import cache, cmp_to_key
from itertools import count, product
from typing import Any

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import before
from geeg.refine.smt.query import Query
from geeg.refine.smt.terms import BOOL, FALSE, INT, TRUE, Sort, Symbol, Term
from geeg.refine.smt.values import Piece, Value, sort_of
from geeg.spec.language import Cycle
from geeg.spec.language import types as t
from geeg.spec.language.primitives import record
from geeg.spec.language.state import restore


class Lost(Exception):
    """The solver stopped answering."""


class Decoder:
    """`ask` gives the solver's answer to a command. Each value of a sort is known by one term that has it."""

    def __init__(self, query: Query, ask: Callable[[str], str]) -> None:
        assert query.pools is not None
        self._query, self._pools, self._ask = query, query.pools, cache(ask)
        self._known: dict[Term, Term] = {}
        self._universes: dict[Sort, list[Term]] = {}
        self._elements: dict[str, Term] = {}
        self.extra: set[int | str | bytes] = set()
        """The integers and texts that were read."""

    def universe(self, sort: Sort) -> list[Term]:
        """The values of a sort, in order. For the integers, those that a container can hold."""
        if sort.size is not None:
            return sort.literals()
        if sort not in self._universes:
            texts = [text for text in self._query.writer.texts if text.sort is sort]
            declared = [term for term in (*texts, *self._pools(sort)) if term in self._query.writer.known]
            values = [self._parsed(self._eval(self._query.writer.known[term]), term) for term in declared]
            self._universes[sort] = found = list(dict.fromkeys(values)) or [m.default(sort)]
            if sort is INT or sort.order in self._query.writer.known:
                self._universes[sort] = self._sorted(found, m.less)
        return self._universes[sort]

    def _eval(self, text: str) -> str:
        answer = self._ask(f"(eval {text} :completion true)")
        if answer.startswith(("timeout", "crashed")):
            raise Lost
        return answer

    def _parsed(self, answer: str, term: Term) -> Term:
        if term.sort is BOOL:
            return m.literal(BOOL, answer == "true")
        if term.sort.is_open:
            return self._elements.setdefault(answer, term)
        try:
            return m.literal(term.sort, int(answer.rpartition(".")[2].strip("()").replace(" ", "")))
        except ValueError:
            raise Lost from None

    def _sorted(self, items: list[Any], less: Callable[[Any, Any], Term]) -> list[Any]:
        return sorted(items, key=cmp_to_key(lambda a, b: -1 if self.holds(less(a, b)) else 1))

    def holds(self, formula: Term) -> bool:
        return self.term(formula) is TRUE

    def term(self, term: Term) -> Term:
        """The literal or the element that a ground term equals."""
        if term not in self._known:
            self._known[term] = self._evaluated(term)
        return self._known[term]

    def _evaluated(self, term: Term) -> Term:
        match term.op:
            case "literal":
                return term
            case "and":
                return m.literal(BOOL, all(map(self.holds, term.args)))
            case "ite":
                return self.term(term.args[1 if self.holds(term.args[0]) else 2])
            case "estimate":
                return self.term(term.args[1])
            case "exists":
                cases = product(*(self.universe(v.sort) for v in term.value))
                return m.literal(BOOL, any(self.holds(m.substitute(term.args[0], term.value, c)) for c in cases))
        args = tuple(map(self.term, term.args))
        if isinstance(term.op, Symbol):
            return self._applied(term.op, args)
        value = m.rebuilt(term, args)
        return value if value.op == "literal" else FALSE if term.sort is BOOL else m.integer(0)

    def _applied(self, symbol: Symbol, args: m.Terms) -> Term:
        writer, universe = self._query.writer, self.universe(symbol.sort) if symbol.sort.is_open else None
        if symbol not in writer.known or any(arg.sort.is_open and arg not in writer.known for arg in args):
            if isinstance(symbol, m.Order):
                return m.literal(BOOL, args[-2].serial < args[-1].serial)
            return universe[0] if universe else m.default(symbol.sort)
        texts = [writer.known[arg] if arg.sort.is_open else writer.literal(arg) for arg in args]
        answer = self._eval(f"({writer.known[symbol]} {' '.join(texts)})" if args else writer.known[symbol])
        return self._elements.get(answer, universe[0]) if universe else self._parsed(answer, symbol(*args))

    def value(self, value: Value) -> Any:
        kind = value.type
        if isinstance(kind, t.Union):
            return self.value(value.part(next(i for i in range(len(kind.parts)) if self.holds(value.holds(i)))))
        if isinstance(kind, t.Record):
            fields = tuple(self.value(value.part(index)) for index in range(len(kind.parts)))
            is_machine = isinstance(kind, t.Object)
            return restore(kind.cls, dict(zip(kind.names, fields, strict=True))) if is_machine else record(kind, fields)
        if isinstance(kind, t.Ring):
            first, *rest = self.universe(sort_of(kind.item))
            order = [first, *self._sorted(rest, lambda a, b: value.box.between(first, a, b))]
            return Cycle(self.scalar(term) for term in order)
        if isinstance(kind, t.Seq):
            items = self._sorted(list(self._items(value)), lambda a, b: before(a.rank, b.rank))
            return kind.cls(self.value(item.value) for item in items)
        if isinstance(kind, t.Set | t.Map):
            entries = dict(self.value(item.value) for item in self._items(value))
            return kind.cls(entries)
        return None if kind is t.NONE else self.scalar(value.term)

    def _items(self, container: Value) -> Iterator[Piece]:
        for piece in container.box.members():
            for case in product(*(self.universe(v.sort) for v in piece.variables)):
                if self.holds(m.substitute(piece.guard, piece.variables, case)):
                    yield piece.at(case)

    def scalar(self, term: Term) -> Any:
        term, kind = self.term(term), term.sort.origin
        if isinstance(kind, t.Enumeration):
            return list(kind.cls)[term.value]
        if isinstance(kind, t.Identifier):
            return kind.cls(self.universe(term.sort).index(term))
        value = term.value if term.op == "literal" else self._text(term)
        if term.sort is not BOOL:
            self.extra.add(value)
        return value

    def _text(self, element: Term) -> Any:
        """A text that no literal has."""
        universe, is_str = self.universe(element.sort), element.sort.origin is t.STR
        taken = {term.value for term in universe if term.op == "literal"}
        texts = (text if is_str else text.encode() for text in ("a" * length for length in count(1)))
        unnamed = (term for term in universe if term.op != "literal")
        return dict(zip(unnamed, (text for text in texts if text not in taken), strict=False))[element]
