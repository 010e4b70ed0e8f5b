"""Keeps a query in the decidable fragment: stratified EPR.

The *sort graph* has an edge from the sort of each quantified variable to the sort of each term over it. While it
has no cycle, there are finitely many terms to try. A term that would close a cycle is *cut*: what the formula says
of `f(x)` is said instead of every `y` with `F(x, y)`, and `F` is stated only at the terms `f(t)` that occur
elsewhere. That weakens the formula, so a proof from it is a proof.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from geeg.refine.smt import terms as m
from geeg.refine.smt.terms import BOOL, Sort, Symbol, Term, conj, conjuncts, disj, disjuncts, exists

Edge = tuple[Sort, Sort]


def edges_of(term: Term) -> list[Edge]:
    if term.free and isinstance(term.op, Symbol) and term.sort.is_open:
        return [(v.sort, term.sort) for v in m.in_order(term.free) if v.sort.is_open]
    return []


class Strata:
    """`edges` has those of the sort graph, and `refused` those that would close a cycle, each with its source."""

    def __init__(self) -> None:
        self.edges: dict[Edge, Any] = {}
        self.refused: dict[Edge, Any] = {}
        self.cut: dict[Term, None] = {}
        self.weaker: dict[Term, Term] = {}
        self._relations: dict[Any, Symbol] = {}

    def offer(self, term: Term, source: Any) -> None:
        for edge in edges_of(term):
            if edge not in self.edges and edge not in self.refused:
                (self.refused if edge[0] in self._reached(edge[1]) else self.edges)[edge] = source

    def _reached(self, start: Sort) -> list[Sort]:
        """A stamp's fields count from the outset, so that no other edge can displace theirs."""
        reached = [start]
        for sort in reached:
            following = [*sort.fields, *(b for a, b in self.edges if a is sort)]
            reached += [other for other in dict.fromkeys(following) if other not in reached]
        return reached

    def is_cyclic(self, term: Term) -> bool:
        self.offer(term, None)
        return any(edge in self.refused for edge in edges_of(term))

    def cyclic_in(self, formula: Term) -> Iterator[Term]:
        return (term for term in m.subterms(formula, only_open=True) if term.sort.is_open and self.is_cyclic(term))

    def graph_of(self, term: Term, value: Term) -> Term:
        """`F(args, value)`, for the term `f(args)`."""
        assert isinstance(term.op, Symbol)
        if term.op not in self._relations:
            self._relations[term.op] = Symbol(f"graph of {term.op.name}", BOOL)
        return self._relations[term.op](*term.args, value)

    def weakened(self, formula: Term) -> Term:
        """A formula in normal form, with its cyclic terms cut."""
        if formula not in self.weaker:
            self.weaker[formula] = self._weakened(formula)
        return self.weaker[formula]

    def _weakened(self, formula: Term) -> Term:
        if not formula.quantified or not any(self.cyclic_in(formula)):
            return formula
        if formula.op != "exists":
            return m.rebuilt(formula, tuple(map(self.weakened, formula.args)))
        body = self.weakened(formula.args[0])  # It is denied, so to strengthen it is to weaken the whole.
        term = next((term for term in self.cyclic_in(body) if not term.free.isdisjoint(formula.value)), None)
        if term is None:
            return m.rebuilt(formula, (body,))
        self.cut[term] = None
        return self.weakened(exists(formula.value, self._guarded(body, term)))

    def _guarded(self, body: Term, term: Term) -> Term:
        """Cuts the term as deep down as it can, so that whatever does not mention it keeps its strength."""
        if not _mentioning([body], term):
            return body
        if len(options := disjuncts(body)) > 1:
            return disj(*(self._guarded(option, term) for option in options))
        if body.op == "and" and len(users := _mentioning(conjuncts(body), term)) == 1:
            return conj(*(self._guarded(part, term) if part in users else part for part in body.args))
        value = m.variable(term.sort, "y")
        return exists((value,), conj(self.graph_of(term, value), m.Substitution({term: value})(body)))


def _mentioning(formulas: Iterable[Term], term: Term) -> list[Term]:
    return [f for f in formulas if term.free <= f.free and term in m.subterms(f, only_open=True)]
