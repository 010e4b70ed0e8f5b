"""Looks for a small finite model of a step, in which every symbol has its exact meaning."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import pooled
from geeg.refine.smt.claims import Fact
from geeg.refine.smt.containers import contents
from geeg.refine.smt.decoding import Decoder, Lost
from geeg.refine.smt.obligations import Induction, Step
from geeg.refine.smt.query import Effort, Query
from geeg.refine.smt.sequences import Ring
from geeg.refine.smt.solvers import Solvers
from geeg.refine.smt.terms import BOOL, INT, Sort, Symbol, Term, conj, forall, neg
from geeg.refine.smt.values import Piece, Value, sort_of
from geeg.spec.language import types as t

_SEARCH, _SHRINK = 8.0, 1.0
"""Seconds for finding a model, and for each try at making it smaller."""

_SHRINKS, _TIME_OUTS = 120, 3
"""The most tries at making it smaller, and the most of them that may get no answer."""


class Size(NamedTuple):
    """The most values in a sort, and the most items in all the queues of one field."""

    values: int
    items: int


class Example(NamedTuple):
    """`state` is None for the start of a run. `values` are the integers and texts in the model."""

    state: Any
    arguments: tuple[Any, ...]
    sizes: dict[Any, int]
    values: set[int | str | bytes]


def find(
    induction: Induction, step: Step, facts: Sequence[Fact], others: Sequence[Value], size: Size, solvers: Solvers
) -> Example | None:
    """A smallest model of the facts within a size. It includes the `others`."""

    @cache
    def pools(sort: Sort) -> list[Term]:
        texts = len(induction.program.literals) + 1 if sort.origin in (t.STR, t.BYTES) else 0
        most = 2 * size.items if sort is INT else size.items if sort.origin is None else size.values + texts
        return [Symbol(sort.name, sort)() for _ in range(most)]

    def allows(formula: Term) -> bool:
        """Keeps the formula if it can."""
        if answers.count("unknown") >= _TIME_OUTS:
            return False
        with query.scope():
            answer = solvers.ask(f"(push){query.add([Fact(formula, 'small')])}(check-sat)(pop)", _SHRINK)
        if answer not in ("sat", "unsat", "unknown"):
            raise Lost
        answers.append(answer)
        return answer == "sat" and not solvers.ask(query.add([Fact(formula, "small")]), _SHRINK)

    query, answers = Query(induction.laws, Effort.WHOLE, pools), list[str]()
    values = [*step.arguments, *others, *([step.state] if step.state else [])]
    containers = [piece for value in values for piece in contents(value)]
    solvers.reset()
    text = query.add([*facts, Fact(confined(values, pools), "finite")])
    sorts = dict.fromkeys(term.sort for term in query.seen if term.sort.is_open)
    stamps = [sort for sort in sorts if sort.origin is None]  # One can go unused, so they may as well be in order.
    in_order = conj(*(m.less(a, b) for sort in stamps for a, b in pairwise(pools(sort))))
    if solvers.ask(f"{text}{query.add([Fact(in_order, 'finite')])}(check-sat)", _SEARCH) != "sat":
        return None
    try:
        for sort in (sort for sort in sorts if sort not in stamps):
            any(allows(query.within(sort, fewer)) for fewer in range(1, len(pools(sort))))
        numbers = [term for term in query.seen if term.sort is INT and isinstance(term.op, Symbol) and not term.args]
        wishes = [neg(piece.occurs) for piece in containers]
        stamped = [(piece, v) for piece in containers for v in piece.variables[-1:] if v.sort in stamps]
        wishes += [neg(piece.where(m.eq(v, x)).occurs) for piece, v in stamped for x in pools(v.sort)]
        wishes += [
            conj(m.less(m.integer(-limit), n), m.less(n, m.integer(limit))) for limit in (10, 3) for n in numbers
        ]
        for wish in [wish for wish in wishes if wish.op != "literal"][:_SHRINKS]:
            allows(wish)
        if solvers.ask("(check-sat)", _SEARCH) != "sat":
            return None
        return _example(Decoder(query, lambda command: solvers.ask(command, _SEARCH)), induction, step, others)
    except Lost:
        return None


def _example(decoder: Decoder, induction: Induction, step: Step, others: Sequence[Value]) -> Example:
    state, arguments = step.state and decoder.value(step.state), tuple(map(decoder.value, step.arguments))
    for other in others:  # An invariant has to be tried at the integers and texts that break it.
        decoder.value(other)
    sizes = {sort: len(decoder.universe(sort_of(t.Identifier(sort)))) for sort in induction.program.sorts}
    return Example(state, arguments, sizes, decoder.extra)


def confined(values: Sequence[Value], pools: m.Pools) -> Term:
    """What a query needs to say for these values to be read out of its model."""
    containers = [piece for value in values for piece in contents(value)]
    bounded = (pooled(piece.variables, piece.guard, pools) for piece in containers)
    return conj(*bounded, *mentions_of([*values, *(piece.value for piece in containers)], containers))


def mentions_of(values: Sequence[Value], pieces: Sequence[Piece]) -> Iterator[Term]:
    """Formulas that say nothing, but bring in every symbol that these values are made of, with its facts."""
    terms = [*(leaf for value in values for leaf in value.leaves), *(piece.guard for piece in pieces)]
    terms += [
        m.less(part[0], m.variable(part[0].sort)) for p in pieces for part in p.rank[:2] if isinstance(part, tuple)
    ]
    terms += [box.after(m.variable(box.variables[0].sort)) for v in values for box in v.boxes if isinstance(box, Ring)]
    seen: dict[Term, None] = {}
    uses = {use.op: use for term in terms for use in m.subterms(term, seen) if isinstance(use.op, Symbol)}
    for symbol, use in uses.items():
        assert isinstance(symbol, Symbol)
        args = tuple(m.variable(arg.sort) for arg in use.args)
        yield forall(args, Symbol("mention", BOOL)(symbol(*args)))
    for text in (term for term in seen if term.op == "literal" and term.sort.is_open):
        yield Symbol("mention", BOOL)(text)
