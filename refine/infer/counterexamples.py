"""States from which a step breaks a goal, read out of the solver's models."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise, product
from math import prod

from geeg.refine.infer.ledger import Duty
from geeg.refine.infer.opaque import Reading, ReadScope
from geeg.refine.infer.samples import Sample
from geeg.refine.infer.sessions import Candidate, Session
from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import Name, pooled
from geeg.refine.smt.claims import Fact
from geeg.refine.smt.containers import contents
from geeg.refine.smt.decoding import Lost
from geeg.refine.smt.finite import mentions_of
from geeg.refine.smt.normal import witnessed
from geeg.refine.smt.obligations import Induction
from geeg.refine.smt.query import Effort, Query
from geeg.refine.smt.solvers import Solvers
from geeg.refine.smt.terms import BOOL, INT, Pools, Sort, Symbol, Term, Terms, conj, neg
from geeg.refine.smt.text import Writer
from geeg.refine.smt.values import Value, sort_of
from geeg.spec.language import types as t

_MOST_CASES = 100
"""The most that a quantifier is written out to, and the most values at which a term is tried."""


class Source(Session):
    _most_items = 1_000_000
    is_unsure = False
    """Whether the solver gave up on the last question."""

    def counterexample(
        self, duty: Duty, candidates: Collection[Candidate], seconds: float
    ) -> Callable[[Value], Sample] | None:
        """What reads a state of one, until the next question. Both may raise `Lost`."""
        self._prepare(duty.step, duty.place, candidates)
        with self.query.scope():
            denial = self.query.add([Fact(witnessed(neg(duty.goal)), "goal")])
            answer = self._ask(f"(push){denial}(check-sat)", seconds)
            self.is_unsure = answer not in ("sat", "unsat")
            if answer != "sat":
                self._unsent += "(pop)"
                self._has_state = None if self.is_unsure else self._has_state  # Z3 stays slow after a hard query.
                return None
            writer, terms = Writer(), list(self.query.seen)
            writer.known, writer.texts = dict(self.query.writer.known), dict(self.query.writer.texts)
        self._unsent += "(pop)"
        asked, program = self._asked, self.induction.program

        @cache
        def evaluated(command: str) -> str:
            if self._asked != asked:
                raise Lost
            if (answer := self.solvers.ask(command, seconds)).startswith(("timeout", "crashed")):
                self._has_state = None
                raise Lost
            return answer

        query = Query((), Effort.WHOLE, self._values(terms, writer, evaluated))
        query.writer = writer
        reading = Reading(query, evaluated, self._most_items)
        return lambda state: Sample(reading.value(state), program.state.type, ReadScope(reading, program.sorts))

    def _values(self, terms: list[Term], writer: Writer, evaluated: Callable[[str], str]) -> Pools:
        """For each sort, terms that have all its values in the model."""
        raise NotImplementedError


class _Writer(Writer):
    """Leaves to the solver a quantifier that has too many cases to write out, as one over several texts has."""

    def _forall(self, variables: Terms, body: Term) -> str:
        pools = self.pools
        if pools is None or prod(v.sort.size or len(pools(v.sort)) for v in variables) <= _MOST_CASES:
            return super()._forall(variables, body)
        inside = conj(*(m.disj(*(m.eq(v, x) for x in pools(v.sort))) for v in variables if v.sort.is_open))
        return f"(forall ({self._binders(variables)}) {self.term(m.implies(inside, body))})"


class _Query(Query):
    """Knows that an opaque function gives equal results for equal sets, as a proof does."""

    def _known_of(self, term: Term, source: Fact, *, compare: bool) -> Iterator[Term]:
        yield from super()._known_of(term, source, compare=compare)
        own = None if term.free else term.args
        if isinstance(term.op, Name) and compare and (term.op, own) not in self._compared:
            self._compared[term.op, own] = None
            yield from self._comparisons(term.op, own)


class Finite(Source):
    """With up to `size` values in each sort, and every symbol at its exact meaning."""

    def __init__(self, induction: Induction, solvers: Solvers, size: int) -> None:
        super().__init__(induction, solvers)

        @cache
        def pools(sort: Sort) -> list[Term]:
            texts = len(induction.program.literals) + 1 if sort.origin in (t.STR, t.BYTES) else 0
            return [Symbol(sort.name, sort)() for _ in range(size + texts)]

        self._pools = pools

    def _new_query(self) -> Query:
        query = _Query(self.induction.laws, Effort.WHOLE, self._pools)
        query.writer = _Writer(self._pools)
        return query

    def _background(self, values: Sequence[Value]) -> list[Fact]:
        containers = [piece for value in values for piece in contents(value)]
        bounded = [pooled(piece.variables, piece.guard, self._pools) for piece in containers]
        stamps = {v.sort: None for piece in containers for v in piece.variables if v.sort.is_open and not v.sort.origin}
        in_order = [m.less(a, b) for sort in stamps for a, b in pairwise(self._pools(sort))]
        mentions = mentions_of([*values, *(piece.value for piece in containers)], containers)
        return [Fact(conj(*bounded, *in_order, *mentions), "finite")]

    def _values(self, terms: list[Term], writer: Writer, evaluated: Callable[[str], str]) -> Pools:
        return self._pools


class Direct(Source):
    """With the prover's own query, which is far quicker for a large machine. What that leaves out is empty.

    Its counts and majorities are only as exact as the prover's facts about them.
    """

    _most_items = 20_000

    def _new_query(self) -> Query:
        return Query(self.induction.laws, Effort.WHOLE)

    def _background(self, values: Sequence[Value]) -> list[Fact]:
        sorts = [sort_of(t.Identifier(sort)) for sort in self.induction.program.sorts]
        return [Fact(conj(*(Symbol("mention", BOOL)(sort.default) for sort in sorts)), "sorts")]

    def _values(self, terms: list[Term], writer: Writer, evaluated: Callable[[str], str]) -> Pools:
        """Those of the query's ground terms, and of its other terms at those values."""
        found: dict[Sort, dict[str, Term]] = defaultdict(dict)

        def note(term: Term) -> None:
            if all(
                part.op == "literal" or part.op in writer.known or part in writer.known for part in m.subterms(term)
            ):
                text = writer.term(term)
                if not writer.flush():
                    found[term.sort].setdefault(evaluated(f"(eval {text} :completion true)"), term)

        uses = [
            term for term in terms if term.sort.size is None and isinstance(term.op, Symbol) and not term.quantified
        ]
        keys = (arg for term in terms if isinstance(term.op, Symbol) for arg in term.args if arg.sort is INT)
        for term in [*writer.texts, *sorted(uses, key=lambda use: len(use.args)), *keys]:
            if not term.free and not term.quantified:
                note(term)
        for term in {
            (use.op, tuple((a.free and a.sort) or a for a in use.args)): use for use in uses if use.free
        }.values():
            free = m.in_order(term.free)
            options = [v.sort.literals() if v.sort.size else list(found[v.sort].values()) for v in free]
            for case in islice(product(*options), _MOST_CASES) if term.sort is not INT else ():
                note(m.substitute(term, free, case))
        return lambda sort: list(found[sort].values())
