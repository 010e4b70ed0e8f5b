"""First-order terms, which simplify as they are built.

Formulas have only `and`, `not` and `exists`. Equal terms are usually one object, but no answer relies on that:
"the same object" proves that two terms are equal, and "different objects" proves nothing.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count, product
from math import prod
from typing import Any

serial = count().__next__

shared: dict[Any, Any] = {}
"""Every term by its parts, and whatever else is worth building only once. It can be cleared at any time.

Under "watch" it may hold a function that is called as it grows, and that can raise to end the work.
"""

_EXPANDED = 32
"""A quantifier over at most this many literals is written out."""


class Sort:
    """`size` is the number of values of an enumeration, and None for any other sort."""

    def __init__(self, name: str, size: int | None = None, *, origin: Any = None) -> None:
        self.name, self.size = name, size
        self.origin = origin
        """The language's type, or None for a union's tags and for stamps."""
        self.fields: list[Sort] = []
        """For stamps, the sorts that are functions of them."""

    @cached_property
    def default(self) -> "Term":
        return Term(Symbol(f"some {self.name}", self), (), self)

    @cached_property
    def order(self) -> "Order":
        return Order(f"{self.name} before", BOOL)

    @property
    def is_open(self) -> bool:
        """Whether the solver chooses its values."""
        return self.size is None and self is not INT

    def literals(self) -> list["Term"]:
        assert self.size is not None
        return [FALSE, TRUE] if self is BOOL else [literal(self, index) for index in range(self.size)]


Terms = tuple["Term", ...]
Pools = Callable[[Sort], Sequence["Term"]]
"""In a search of finite size, some terms among which every value of a sort is found."""


class Symbol:
    """A function or a constant. `fact` says what is known of it at any arguments."""

    is_local = True
    """Whether its facts at the arguments that occur are all that can matter."""

    def __init__(self, name: str, sort: Sort, fact: Callable[[Terms], "Term"] | None = None) -> None:
        self.name, self.sort, self.fact = name, sort, fact

    def __call__(self, *args: "Term") -> "Term":
        for place, arg in enumerate(args):
            if arg.quantified and arg.sort is BOOL:
                before, after = args[:place], args[place + 1 :]
                return ite(arg, self(*before, TRUE, *after), self(*before, FALSE, *after))
        return make(self, args, self.sort)

    def facts(self, args: Terms, pools: Pools | None) -> "Term":
        return TRUE if self.fact is None else self.fact(args)


class Order(Symbol):
    """A strict total order on its last two arguments."""

    is_local = False

    def facts(self, args: Terms, pools: Pools | None) -> "Term":
        *rest, a, b = args
        c = variable(a.sort)
        ab, ba = self(*rest, a, b), self(*rest, b, a)
        transitive = forall((c,), implies(conj(ab, self(*rest, b, c)), self(*rest, a, c)))
        return conj(neg(conj(ab, ba)), disj(ab, ba, eq(a, b)), transitive)


class Term:
    """`value` is a literal's value, a variable's name, or the variables that an `exists` binds."""

    __slots__ = ("args", "free", "negated", "op", "quantified", "serial", "sort", "value")

    def __init__(self, op: str | Symbol, args: Terms, sort: Sort, value: Any = None) -> None:
        self.op, self.args, self.sort, self.value, self.serial = op, args, sort, value, serial()
        free, quantified = _CLOSED, op == "exists" or op == "estimate"
        for arg in args:
            if arg.free and not arg.free <= free:
                free = free | arg.free if free else arg.free
            quantified = quantified or arg.quantified
        self.free: frozenset[Term] = free.difference(value) if op == "exists" else free
        self.quantified: bool = quantified
        self.negated: Term | None = None

    def __repr__(self) -> str:
        if self.op in ("literal", "variable"):
            return repr(self.value) if self.op == "literal" else f"{self.value}#{self.serial}"
        head = self.op.name if isinstance(self.op, Symbol) else f"{self.op}{self.value or ''}"
        return f"{head}({', '.join(map(repr, self.args))})" if self.args else head


_CLOSED: frozenset[Term] = frozenset()
BOOL = Sort("Bool", 2)
INT = Sort("Int")
TRUE, FALSE = Term("literal", (), BOOL, True), Term("literal", (), BOOL, False)
TRUE.negated, FALSE.negated = FALSE, TRUE


def make(op: str | Symbol, args: Terms, sort: Sort, value: Any = None) -> Term:
    key = (op, args, value)
    term: Term | None = shared.get(key)
    if term is None:
        term = shared[key] = Term(op, args, sort, value)
        if not len(shared) % 1024 and "watch" in shared:
            shared["watch"]()
    return term


def literal(sort: Sort, value: Any) -> Term:
    """An integer, a text, or a value of an enumeration by its index."""
    if sort is BOOL:
        return TRUE if value else FALSE
    return shared.get((sort, value)) or shared.setdefault((sort, value), Term("literal", (), sort, value))  # type: ignore[no-any-return]


def integer(value: int) -> Term:
    return literal(INT, value)


def default(sort: Sort) -> Term:
    return sort.default if sort.is_open else literal(sort, 0)


def variable(sort: Sort, name: str = "x") -> Term:
    term = Term("variable", (), sort, name)
    term.free = frozenset((term,))
    return term


def renewed(variables: Iterable[Term]) -> Terms:
    return tuple(variable(old.sort, old.value) for old in variables)


def in_order(variables: Iterable[Term]) -> Terms:
    return tuple(sorted(variables, key=lambda term: term.serial))


def neg(a: Term) -> Term:
    if a.negated is None:
        a.negated = Term("not", (a,), BOOL)
        a.negated.negated = a
    return a.negated


def conjuncts(a: Term) -> Terms:
    return a.args if a.op == "and" else () if a is TRUE else (a,)


def disjuncts(a: Term) -> Terms:
    return tuple(map(neg, conjuncts(neg(a))))


def conj(*args: Term) -> Term:
    kept: dict[Term, None] = {}
    for arg in args:
        if arg.op == "and":
            kept.update(dict.fromkeys(arg.args))
        elif arg is FALSE:
            return FALSE
        elif arg is not TRUE:
            kept[arg] = None
    if len(kept) < 2:
        return next(iter(kept), TRUE)
    pinned: dict[Term, Term] = {}
    for arg in kept:
        if arg.negated in kept:
            return FALSE
        if _pins(arg) and pinned.setdefault(arg.args[0], arg.args[1]).value != arg.args[1].value:
            return FALSE
    simpler = [_beside(arg, kept, pinned) if arg.op == "not" else arg for arg in kept]
    parts = tuple(kept)
    return make("and", parts, BOOL) if tuple(simpler) == parts else conj(*simpler)


def _pins(formula: Term) -> bool:
    return formula.op == "=" and formula.args[1].op == "literal"


def _beside(denial: Term, facts: Mapping[Term, None], pinned: Mapping[Term, Term]) -> Term:
    """One conjunct, given the others."""
    parts = conjuncts(denial.args[0])
    for part in parts:
        if part.negated in facts and part.negated is not denial:
            return TRUE
        if pinned and _pins(part) and pinned.get(part.args[0], part.args[1]).value != part.args[1].value:
            return TRUE
    rest = [part for part in parts if part not in facts]
    return denial if len(rest) == len(parts) else neg(conj(*rest))


def disj(*args: Term) -> Term:
    return neg(conj(*map(neg, args)))


def implies(a: Term, b: Term) -> Term:
    return neg(conj(a, neg(b)))


def ite(condition: Term, a: Term, b: Term) -> Term:
    if condition.op == "not":
        condition, a, b = condition.args[0], b, a
    a = a.args[1] if a.op == "ite" and a.args[0] is condition else a
    b = b.args[2] if b.op == "ite" and b.args[0] is condition else b
    if condition is TRUE or a is b:
        return a
    if condition is FALSE:
        return b
    assert a.sort is b.sort
    if a.sort is BOOL:
        if a is TRUE or b is FALSE:
            return disj(conj(condition, a), b)
        if a is FALSE or b is TRUE:
            return disj(conj(neg(condition), b), a)
        return conj(implies(condition, a), disj(condition, b))
    return make("ite", (condition, a, b), a.sort)


def eq(a: Term, b: Term) -> Term:
    if a is b:
        return TRUE
    assert a.sort is b.sort
    if a.op == "literal" or (b.op != "literal" and b.serial < a.serial):
        a, b = b, a
    if b.op == "literal":
        if a.op == "literal":
            return TRUE if a.value == b.value else FALSE
        if a.sort is BOOL:
            return a if b.value else neg(a)
        if a.op == "ite" and "literal" in (a.args[1].op, a.args[2].op):
            return ite(a.args[0], eq(a.args[1], b), eq(a.args[2], b))
    if a.sort is BOOL and (a.quantified or b.quantified or a.negated is b):
        return ite(a, b, neg(b))
    return make("=", (a, b), BOOL)


def all_equal(a: Iterable[Term], b: Iterable[Term]) -> Term:
    return conj(*(eq(x, y) for x, y in zip(a, b, strict=True)))


def less(a: Term, b: Term) -> Term:
    """Every sort is ordered, although a model can see only some of the orders."""
    if a is b:
        return FALSE
    if a.sort is BOOL:
        return conj(neg(a), b)
    if a.sort is INT:
        return literal(BOOL, a.value < b.value) if a.op == b.op == "literal" else make("<", (a, b), BOOL)
    if a.sort.size is None:
        return a.sort.order(a, b)
    values = a.sort.literals()
    return disj(*(conj(eq(a, x), eq(b, y)) for place, x in enumerate(values) for y in values[place + 1 :]))


def at_most(a: Term, b: Term) -> Term:
    return neg(less(b, a))


def add(*args: Term) -> Term:
    parts = [part for arg in args for part in (arg.args if arg.op == "+" and len(arg.args) < 8 else (arg,))]
    rest = [part for part in parts if part.op != "literal"]
    if (constant := sum(part.value for part in parts if part.op == "literal")) or not rest:
        rest.append(integer(constant))
    return rest[0] if len(rest) == 1 else make("+", tuple(rest), INT)


def multiply(a: Term, b: Term) -> Term:
    if b.op == "literal":
        a, b = b, a
    if b.op == "literal":
        return integer(a.value * b.value)
    return (a, b)[a.value] if a.op == "literal" and a.value in (0, 1) else make("*", (a, b), INT)


def subtract(a: Term, b: Term) -> Term:
    return integer(0) if a is b else add(a, multiply(integer(-1), b))


def euclidean(op: str, a: Term, b: Term) -> Term:
    """SMT-LIB's `div` or `mod`, which are Python's only for a positive divisor."""
    if a.op == b.op == "literal" and b.value > 0:
        return integer(divmod(a.value, b.value)[op == "mod"])
    return make(op, (a, b), INT)


def estimate(enough: Term, exactly: Term) -> Term:
    """The formula `exactly`. A proof of it may prove `enough` instead, which implies it."""
    return TRUE if TRUE in (enough, exactly) else make("estimate", (enough, exactly), BOOL)


def forall(variables: Iterable[Term], body: Term) -> Term:
    return neg(exists(variables, neg(body)))


def exists(variables: Iterable[Term], body: Term) -> Term:
    bound = tuple(v for v in variables if v in body.free)
    if not bound:
        return body
    if len(options := disjuncts(body)) > 1:
        return disj(*(exists(bound, option) for option in options))
    parts = conjuncts(body)
    if solved := solve(bound, body):
        return exists([v for v in bound if v not in solved], Substitution(solved)(body))
    if outside := [part for part in parts if part.free.isdisjoint(bound)]:
        return conj(*outside, exists(bound, conj(*(part for part in parts if part not in outside))))
    for part in parts:
        if part.op == "exists":
            inner = [variable(v.sort, v.value) if v in body.free or v in bound else v for v in part.value]
            opened = substitute(part.args[0], part.value, inner)
            return exists((*bound, *inner), conj(*(opened if other is part else other for other in parts)))
        if len(options := disjuncts(part)) > 1 and all(o.op == "exists" or solve(bound, o) for o in options):
            return exists(bound, disj(*(conj(*(o if other is part else other for other in parts)) for o in options)))
    for v in (v for v in bound if v.sort is INT):
        if found := limits(v, body):
            lows, highs, rest = found
            return exists(bound, conj(*rest, *(less(low, high) for low in lows for high in highs)))
    if (finite := [v for v in bound if v.sort.size]) and prod(v.sort.size or 1 for v in finite) <= _EXPANDED:
        cases = product(*(v.sort.literals() for v in finite))
        return disj(*(exists(bound, substitute(body, finite, case)) for case in cases))
    return make("exists", (body,), BOOL, bound)


def limits(v: Term, formula: Term) -> tuple[list[Term], list[Term], list[Term]] | None:
    """If a formula only bounds an integer: what that is at least, what it is below, and what else is said."""
    lows, highs, rest = list[Term](), list[Term](), list[Term]()
    for part in conjuncts(formula):
        atom = neg(part) if part.op == "not" else part
        if v not in part.free:
            rest.append(part)
        elif atom.op == "<" and atom.args[0] is v and v not in atom.args[1].free:
            (highs if atom is part else lows).append(atom.args[1])
        elif atom.op == "<" and atom.args[1] is v and v not in atom.args[0].free:
            (lows if atom is part else highs).append(add(atom.args[0], integer(1)))
        else:
            return None
    return lows, highs, rest


def solve(variables: Sequence[Term], formula: Term) -> dict[Term, Term]:
    """The values that a formula forces on some of these variables. None mentions a variable that is solved."""
    solved: dict[Term, Term] = {}
    mentioned: set[Term] = set()
    for part in conjuncts(formula):
        if part.op == "=":
            a, b = part.args
            options = [(b, a), (a, b)]
        else:
            options = [(neg(part), FALSE) if part.op == "not" else (part, TRUE)]
        for v, value in options:
            is_unsolved = v in variables and v not in solved and v not in mentioned
            if is_unsolved and v not in value.free and value.free.isdisjoint(solved):
                solved[v] = value
                mentioned |= value.free
                break
    return solved


_BUILDERS: dict[Any, Callable[..., Term]] = {
    "not": neg,
    "and": conj,
    "ite": ite,
    "=": eq,
    "<": less,
    "+": add,
    "*": multiply,
    "div": lambda a, b: euclidean("div", a, b),
    "mod": lambda a, b: euclidean("mod", a, b),
    "estimate": estimate,
}


def rebuilt(term: Term, args: Terms) -> Term:
    """The same operation on other arguments."""
    if args == term.args:
        return term
    if isinstance(term.op, Symbol):
        return FALSE if isinstance(term.op, Order) and args[-1] is args[-2] else term.op(*args)
    return exists(term.value, args[0]) if term.op == "exists" else _BUILDERS[term.op](*args)


class Substitution:
    """Replaces some terms by others, all at once, and never captures a variable."""

    def __init__(self, mapping: Mapping[Term, Term]) -> None:
        self._mapping, self._done = mapping, dict(mapping)
        self._mentions = free_in([*mapping, *mapping.values()])
        self._needs = free_in(mapping) if all(old.free for old in mapping) else None

    def __call__(self, term: Term) -> Term:
        if self._needs is not None and self._needs.isdisjoint(term.free):
            return term
        new = self._done.get(term)
        if new is None:
            if term.op == "exists":
                variables, inner = self.under(term.value)
                body = inner(term.args[0])
                new = term if body is term.args[0] else exists(variables, body)
            else:
                new = rebuilt(term, tuple(map(self, term.args)))
            self._done[term] = new
        return new

    def spares(self, free: frozenset[Term]) -> bool:
        """Whether it leaves alone anything with only these free variables."""
        return self._needs is not None and self._needs.isdisjoint(free)

    def under(self, variables: Terms) -> tuple[Terms, "Substitution"]:
        """The variables of a binder, renamed if need be, and the substitution for what it binds."""
        if self._mentions.isdisjoint(variables):
            return variables, self
        mapping = {old: new for old, new in self._mapping.items() if old.free.isdisjoint(variables)}
        taken = free_in(mapping.values())
        renamed = {v: variable(v.sort, v.value) for v in variables if v in taken}
        return tuple(renamed.get(v, v) for v in variables), Substitution(mapping | renamed)


def replacing(old: Iterable[Term], new: Iterable[Term]) -> Substitution:
    return Substitution({a: b for a, b in zip(old, new, strict=True) if a is not b})


def substitute(term: Term, old: Iterable[Term], new: Iterable[Term]) -> Term:
    return replacing(old, new)(term)


def assuming(term: Term, fact: Term) -> Term:
    """A term that has the same value wherever the fact holds."""
    known = {neg(part) if part.op == "not" else part: literal(BOOL, part.op != "not") for part in conjuncts(fact)}
    return Substitution(known)(term)


def free_in(terms: Iterable[Term]) -> frozenset[Term]:
    return _CLOSED.union(*[term.free for term in terms])


def subterms(term: Term, seen: dict[Term, None] | None = None, *, only_open: bool = False) -> list[Term]:
    """The terms inside this one, inner ones first, apart from those `seen` and, if `only_open`, ground ones."""
    found: list[Term] = []
    known = {} if seen is None else seen

    def visit(term: Term) -> None:
        known[term] = None
        for arg in term.args:
            if arg not in known and (not only_open or arg.free or arg.quantified):
                visit(arg)
        found.append(term)

    if term not in known:
        visit(term)
    return found
