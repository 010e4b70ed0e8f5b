"""Builds the text of a query: some formulas, and whatever is known of the symbols in them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from itertools import islice, product
from typing import Any

from geeg.refine.smt import terms as m
from geeg.refine.smt.arbitrary import Opaque
from geeg.refine.smt.binders import Fold, Sum, ends, shape_of
from geeg.refine.smt.claims import Claim, Fact
from geeg.refine.smt.normal import Normaliser, Skolem
from geeg.refine.smt.strata import Strata
from geeg.refine.smt.terms import INT, TRUE, Order, Pools, Symbol, Term, Terms, conjuncts, forall
from geeg.refine.smt.text import Writer


class Effort(Enum):
    """How a query treats the terms that would close a cycle of sorts."""

    NEAR = auto()  # Cut, and known only where they occur.
    WIDE = auto()  # Cut, and known also at every term that the step and the goal mention.
    WHOLE = auto()  # Left alone, which may be undecidable.


_MOST = 256
"""The most instances that are made of one law, or of one cut function."""

_MOST_GUESSED = 4
"""A law of more variables is left out of a query that applies its functions in the place of none of them."""


class Query:
    """With `pools`, every sort is finite and every symbol has its exact meaning, so that a model is a real state."""

    def __init__(self, laws: Sequence[Claim], effort: Effort, pools: Pools | None = None) -> None:
        self.laws, self.effort, self.pools = laws, effort, pools
        self.writer, self.strata = Writer(pools), Strata()
        self._normal = Normaliser(exact=pools is not None)
        self.seen: dict[Term, None] = {}
        self.arithmetic: dict[Term, Fact] = {}
        """Integer variables and non-linear terms, with which no query is known to be decidable."""
        self._uses: dict[Term, None] = {}
        self._compared: dict[tuple[Fold, Terms | None], None] = {}
        self._opaque: dict[Term, None] = {}
        self._formal: set[Term] = set()
        """The variables over which a symbol's own facts are stated. An application to those is no use of it."""
        self._done: dict[Any, None] = {}
        self._base: int | None = None

    @property
    def is_cut(self) -> bool:
        """Whether more effort would give a stronger query."""
        has_sums = self.effort is Effort.NEAR and any(type(symbol) is Sum for symbol, _ in self._compared)
        return has_sums or bool(self.strata.cut)

    @property
    def is_decidable(self) -> bool:
        return not self.arithmetic and not (self.effort is Effort.WHOLE and self.strata.refused)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forgets what is added within the block, as the solver does between `push` and `pop`."""
        strata, writer = self.strata, self.writer
        tables: list[dict[Any, Any]] = [
            self.seen,
            self.arithmetic,
            self._uses,
            self._compared,
            self._opaque,
            self._done,
        ]
        tables += [strata.edges, strata.refused, strata.cut, strata.weaker, writer.known, writer.texts]
        lengths = list(map(len, tables))
        try:
            yield
        finally:
            for table, length in zip(tables, lengths, strict=True):
                for _ in range(len(table) - length):
                    table.popitem()

    def add(self, facts: Iterable[Fact]) -> str:
        """The commands that assert these facts."""
        clauses: list[Term] = []
        new: list[tuple[Term, Fact]] = []
        self._gather(list(facts), clauses, new)
        self._opaque |= {
            term: None for term, _ in new if isinstance(term.op, Opaque) and self._formal.isdisjoint(term.free)
        }
        self._gather(list(self._instances()), clauses, new)
        for term, source in sorted(new, key=lambda found: isinstance(found[0].op, Skolem)):
            self.strata.offer(term, source)
        if self.effort is not Effort.WHOLE and self.strata.refused:
            clauses = [*map(self.strata.weakened, clauses), *self._links()]
        for clause in clauses:
            self.writer.state(clause)
        if self._base is None:
            self._base = len(self._uses)
        return self.writer.flush()

    def _is_new(self, key: Any) -> bool:
        is_new = key not in self._done
        self._done[key] = None
        return is_new

    def _gather(self, facts: list[Fact], clauses: list[Term], new: list[tuple[Term, Fact]]) -> None:
        is_stated = True  # Facts about two sums can bring up new sums without end, so those are not compared.
        while facts:
            waiting, facts = facts, []
            for fact in waiting:
                for clause in filter(self._is_new, conjuncts(self._normal(fact.formula))):
                    clauses.append(clause)
                    for term in m.subterms(clause, self.seen):
                        if isinstance(term.op, Symbol):
                            new.append((term, fact))
                            self._uses[term] = None
                        known = self._known_of(term, fact, compare=is_stated)
                        facts += [fact._replace(formula=formula) for formula in known if formula is not TRUE]
            is_stated = False

    def _known_of(self, term: Term, source: Fact, *, compare: bool) -> Iterator[Term]:
        symbol = term.op
        if self.pools is not None and term.sort.is_open and symbol not in ("variable", "ite"):
            yield from self._closure(term, self.pools(term.sort))
        if not isinstance(symbol, Symbol):
            if term.sort is INT and (symbol == "variable" or _is_nonlinear(term)):
                self.arithmetic[term] = source
        elif symbol.fact is not None or isinstance(symbol, Fold | Order):
            own = term.args if symbol.is_local and not term.free else None
            if self._is_new((symbol.fact or symbol, own)):
                args = own if own is not None else tuple(m.variable(arg.sort) for arg in term.args)
                self._formal.update(args if own is None else ())
                yield forall(args if own is None else (), symbol.facts(args, self.pools))
            if (
                self.effort is Effort.WHOLE
                and self.pools is None
                and symbol is _order_of(term)
                and self._is_new(symbol)
            ):
                yield ends(term.args[0].sort)
            if isinstance(symbol, Fold) and compare and self.pools is None and (symbol, own) not in self._compared:
                self._compared[symbol, own] = None
                yield from self._comparisons(symbol, own)

    def _comparisons(self, symbol: Fold, own: Terms | None) -> Iterator[Term]:
        """Facts about two sums are costly and seldom needed, so they wait for the second effort."""
        for other, theirs in list(self._compared) if self.effort is not Effort.NEAR or type(symbol) is not Sum else ():
            if other.family == symbol.family and not (other is symbol and theirs is own and own is not None):
                a = m.renewed(symbol.template.parameters) if own is None else own
                b = m.renewed(other.template.parameters) if theirs is None else theirs
                formula = symbol.beside(a, other(*b))
                yield forall(m.in_order(formula.free), formula)

    def _closure(self, term: Term, pool: Sequence[Term]) -> Iterator[Term]:
        """That a function's values are all in the pool, as the expansion of quantifiers takes for granted."""
        if self._is_new(("closure", term.op if term.args else term)) and term not in pool:
            args = tuple(m.variable(arg.sort) for arg in term.args)
            yield forall(args, m.disj(*(m.eq(m.rebuilt(term, args), value) for value in pool)))

    def within(self, sort: m.Sort, size: int) -> Term:
        """That a sort has at most this many values."""
        assert self.pools is not None
        x = m.variable(sort)
        return forall((x,), m.disj(*(m.eq(x, value) for value in self.pools(sort)[:size])))

    def _instances(self) -> Iterator[Fact]:
        """Each law, at the terms to which the query applies the same opaque functions."""
        for variables, law in ((claim.variables, claim.as_law) for claim in self.laws):
            patterns = [term for term in m.subterms(law.formula) if isinstance(term.op, Opaque)]
            choices, is_anchored = [], False
            for v in variables:
                uses = ((p, use) for p in patterns for use in self._opaque if use.op is p.op)
                direct = [arg for p, use in uses for formal, arg in zip(p.args, use.args, strict=True) if formal is v]
                around = [term for use in self._opaque for term in (*use.args, use) if term.sort is v.sort]
                choices.append(v.sort.literals() if v.sort.size else list(dict.fromkeys(direct or around)))
                is_anchored |= bool(direct)
            if len(variables) > _MOST_GUESSED and not is_anchored:
                continue
            for chosen in islice(product(*choices), _MOST):
                if self._is_new((law.formula, chosen)):
                    instance = m.substitute(law.formula, variables, chosen)
                    yield law._replace(formula=forall(m.in_order(instance.free), instance))

    def _links(self) -> Iterator[Term]:
        """Ties each cut function to its graph."""
        strata = self.strata
        symbols: dict[Any, Term] = {term.op: term for term in strata.cut}
        wanted = [term for term in self._uses if term.op in symbols]
        own = [term for term in islice(self._uses, self._base or len(self._uses), None) if not term.free]
        chosen = [(term, term.op.variables) for term in own if isinstance(term.op, Skolem) and not term.args]
        for term in strata.cut:  # A goal's constants come from the very variables of its hypothesis.
            free = m.in_order(term.free)
            cases = product(*([constant for constant, variables in chosen if v in variables] for v in free))
            wanted += [m.substitute(term, free, case) for case in islice(cases, _MOST)]
        for symbol, term in symbols.items():
            sorts = [arg.sort for arg in term.args]
            if self.effort is Effort.WIDE:
                wanted += [symbol(*args) for args in islice(product(*(_values(sort, own) for sort in sorts)), _MOST)]
            elif not isinstance(symbol, Skolem):  # Such as a dict's value, at a key that is said to be in it.
                wanted += [symbol(*use.args) for use in own if [arg.sort for arg in use.args] == sorts]
        for term in filter(lambda term: self._is_new(("link", term)), wanted):
            free = m.in_order(term.free)
            if not any(strata.cyclic_in(term)) and (not free or self._is_new(shape_of(free, (term,)))):
                yield forall(free, strata.graph_of(term, term))


def _order_of(term: Term) -> Order | None:
    return term.args[0].sort.order if isinstance(term.op, Order) else None


def _values(sort: m.Sort, terms: Sequence[Term]) -> list[Term]:
    return sort.literals() if sort.size else [term for term in terms if term.sort is sort]


def _is_nonlinear(term: Term) -> bool:
    return term.op in ("*", "div", "mod") and term.args[term.op != "*"].op != "literal"
