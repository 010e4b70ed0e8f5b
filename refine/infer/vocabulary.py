"""Which atoms there are about a machine's state."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, permutations

from geeg.refine.infer.atoms import Atom, Form, Group
from geeg.refine.infer.mining import applications, calls_of
from geeg.refine.infer.names import VARIABLES, Names, snake
from geeg.refine.infer.opaque import stand_in
from geeg.refine.infer.terms import Condition, Term, Terms, is_plain, item_of, joined, total_places, variant_test
from geeg.refine.ir.expressions import Const, Kind, Op, resolved
from geeg.refine.ir.statements import Fold, Gather
from geeg.refine.smt.obligations import Induction
from geeg.refine.smt.states import Place
from geeg.refine.smt.terms import shared
from geeg.refine.smt.values import sort_of
from geeg.spec.language import Lanes, distinct, majority
from geeg.spec.language import types as t

WIDEST = 3
"""The most variables in one atom."""

_MOST, _DEAREST = 400, 6.0
"""The most atoms over the same variables, and the greatest cost of one."""

_FEW, _FEWER = 8, 5
"""The most integers, and the most counts, that are added in pairs; and the most integers in longer sums."""

_HEAVY, _HEAVY_IF_TRUE, _HEAVY_IF_FALSE = (True, True), (True, False), (False, True)


def _form(test: str, words: str, costs: tuple[float, float], heavy: tuple[bool, bool] = (False, False)) -> Form:
    """Each text has its denial after a `|`. A test without one is denied by `not`."""
    yes, _, no = test.partition(" | ")
    return Form(Condition(yes, no or f"not {yes}"), Condition(*words.split(" | ")), costs, heavy)


_TRUE = _form("{}", "{} | not_{}", (0.1, 0.1))
_IN = _form("{} in {} | {} not in {}", "{}_in_{} | {}_not_in_{}", (0, 0))._replace(is_lookup=True)
_IS = _form("{} is {} | {} is not {}", "{}_is_{} | {}_is_not_{}", (0.05, 0))
_EQUAL = _form("{} == {} | {} != {}", "{}_is_{} | {}_is_not_{}", (0.35, 0.2))._replace(is_equation=True)
_LESS = _form("{} < {} | {} >= {}", "{}_below_{} | {}_at_least_{}", (0.3, 0.25))
_MORE = _form("{} > {} | {} <= {}", "{}_above_{} | {}_at_most_{}", (0.3, 0.25))
_SOME = _form("bool({}) | not {}", "{} | no_{}", (0.7, 0.7), _HEAVY_IF_FALSE)
_ALIKE = _form("({}) == ({}) | ({}) != ({})", "{}_is_{} | {}_is_not_{}", (1, 1), _HEAVY)
_FOLLOWS = _form("{} == {} + 1 | {} != {} + 1", "{}_follows_{} | {}_does_not_follow_{}", (1.8, 1.8))
_OUTRUNS = _form("{} > {} + 1 | {} <= {} + 1", "{}_outruns_{} | {}_keeps_near_{}", (1.2, 1.2), _HEAVY)
_WITHIN = _form("{} <= {}", "{}_within_{} | {}_exceeds_{}", (0.5, 0.5), _HEAVY)._replace(nests=True)
_BEGINS = _form("{0} == {1}[: len({0})] | {0} != {1}[: len({0})]", "{}_begins_{} | {}_leaves_{}", (0.5, 0.5), _HEAVY)
_BETWEEN = _form("{}.between({}, {}, {})", "between | not_between", (0.3, 0.3))
_ADDS_UP = _form("{} + {} == {} | {} + {} != {}", "{}_plus_{}_is_{} | {}_plus_{}_is_not_{}", (2.6, 2.4), _HEAVY)
_ADDS_OVER = _form("{} + {} > {} | {} + {} <= {}", "{}_plus_{}_above_{} | {}_plus_{}_at_most_{}", (2.5, 2.5), _HEAVY)

_ByType = dict[t.Type, list[Term]]


class Vocabulary:
    """`kinds` are the types that a variable can have, and `majorities` the sorts that the machine counts."""

    def __init__(self, induction: Induction, names: Names) -> None:
        program = induction.program
        self.names, self._state, self._indexes = names, program.state.type, induction.arrays
        self._totals, self._calls = frozenset(total_places(induction.state)), calls_of(program, names)
        named = (use for use in applications(program).values() if names.has(use.detail))
        names.stand_ins |= {names.of(use.detail): stand_in(use) for use in named}
        self._groups: dict[tuple[t.Type, ...], Group] = {}
        self.kinds = list(dict.fromkeys(self._kinds(self._state)))
        ops = [e for e in program.expressions() if isinstance(e, Op)]
        self.majorities = {op.args[0].type.parts[0] for op in ops if op.kind is Kind.MAJORITY}
        sorts = (kind for kind in self.kinds if isinstance(kind, t.Identifier))
        self.majorities |= {sort for sort in sorts if ("is measured", sort_of(sort)) in shared}
        compared = (resolved(arg) for op in ops if op.kind in (Kind.LESS, Kind.EQUAL) for arg in op.args)
        numbers = {e.value for e in compared if isinstance(e, Const) and e.type is t.INT}
        self._numbers = [_number(n, 0.3 if n == 0 else 0.7) for n in sorted({0, 1, *numbers}, key=abs)[:6]]
        self._texts = sorted(program.literals, key=repr) if len(program.literals) < 12 else []
        self._sums = any(isinstance(s, Gather) and s.fold is Fold.SUM for s in program.statements())
        acted = (e for action in program.actions for e in action.expressions())
        self._compares_sizes = not self.majorities and any(isinstance(e, Op) and e.kind is Kind.SIZE for e in acted)

    def _kinds(self, kind: t.Type) -> Iterator[t.Type]:
        if isinstance(kind, t.Identifier):
            yield kind
        if item := item_of(kind):
            is_pair = item.cls is tuple and len(item.parts) == 2 and not any(p.parts or p is t.STR for p in item.parts)
            if (item.parts or is_plain(item)) and not t.is_mutable(item) and (isinstance(kind, t.Seq) or not is_pair):
                yield item
            if is_pair or (item.cls is tuple and isinstance(kind, t.Map)):
                yield from filter(is_plain, item.parts)
            if isinstance(kind, t.Seq) and self._indexes:
                yield t.INT
        for index, part in enumerate((item,) if item and isinstance(kind, t.Object) else kind.parts):
            if not (isinstance(kind, t.Record) and kind.names[index].startswith("_")):
                yield from self._kinds(part)

    def kinds_in(self, places: Iterable[Place]) -> set[t.Type]:
        """Those of the variables that have to do with some parts of the state."""
        found: set[t.Type] = {t.INT} if self._indexes else set()
        for place in places:
            kind: t.Type = self._state
            for step in place:
                found.update(t.within(item) if (item := item_of(kind)) else ())
                kind = (
                    kind.parts[step if step is not None and isinstance(kind, t.Record) else -1] if kind.parts else kind
                )
            found.update(t.within(kind), filter(None, map(item_of, t.within(kind))))
        return found

    def group(self, kinds: tuple[t.Type, ...]) -> Group:
        if kinds not in self._groups:
            terms = Terms(self.names, self._state, kinds, self._totals, self._calls, self._indexes)
            atoms = sorted(self._atoms(terms, (1 << len(kinds)) - 1), key=lambda atom: atom.price)
            kept = [atom for atom in atoms[:_MOST] if atom.price <= _DEAREST]
            self._groups[kinds] = Group(self.names, list(map(is_plain, kinds)), kept)
        return self._groups[kinds]

    def _atoms(self, terms: Terms, every: int) -> Iterator[Atom]:
        """Those that mention every variable."""
        by_type: _ByType = defaultdict(list)
        for term in sorted(terms.all, key=lambda term: term.cost):
            by_type[t.Set(set, term.type.item) if isinstance(term.type, t.Set) else term.type].append(term)
            if term.variables == every:
                yield from self._tests(term, terms)
            if item := item_of(term.type):
                yield from self._contents(term, item, terms, every)
        for kind, alike in by_type.items():
            for a, b in _pairs(alike, every):
                yield from _comparisons(b, a) if b.places or b.cost > a.cost else _comparisons(a, b)
            for wider in (other for other in by_type if other is not kind and t.covers(other, kind)):
                for a, b in _pairs(alike, every, by_type[wider]) if not t.is_mutable(kind) else ():
                    if a.text != b.text and not a.is_narrowed:
                        yield Atom(_EQUAL, (b, a))
            if isinstance(kind, t.Ring):
                yield from _betweens(alike, [term for term in by_type.get(kind.item, ()) if term.cost < 0.5], every)
        yield from self._counts(by_type, every)

    def _tests(self, term: Term, terms: Terms) -> Iterator[Atom]:
        """The atoms about one term."""
        kind = term.type
        for variant in t.variants(kind) if not term.is_narrowed else ():
            for constant in terms.constants(variant) if isinstance(variant, t.Enumeration) else ():
                yield Atom(_IS, (term, constant))
            for text in (text for text in self._texts if type(text) is variant.cls):
                yield Atom(_EQUAL, (term, Term(_quoted(text), variant, "given", 0.5)))
        if kind is t.BOOL:
            yield Atom(_TRUE, (term,))
        elif kind is t.INT:
            yield from (Atom(form, (term, number)) for number in self._numbers for form in (_LESS, _MORE, _EQUAL))
        elif isinstance(kind, t.Union) and not term.is_whole:
            for variant in kind.parts if len(kind.parts) > 2 else sorted(kind.parts, key=lambda p: p is not t.NONE)[:1]:
                word = "none" if variant is t.NONE else snake(variant.cls.__name__)
                words = Condition(f"{{}}_is_{word}", f"{{}}_is_not_{word}")
                yield Atom(Form(variant_test(self.names, "{}", kind, variant), words, (0.1, 0.1)), (term,))
        elif item := item_of(kind):
            if term.place not in self._totals:
                yield Atom(_SOME, (term,))
            if isinstance(kind, t.Set) and item in self.majorities:
                test = f"{self.names.of(majority)}({{}})"
                yield Atom(_form(test, "majority_of_{} | no_majority_of_{}", (0.3, 0.3)), (term,))
            if isinstance(kind, t.Seq) and not t.is_mutable(item):
                test = f"{self.names.of(distinct)}({{}})"
                yield Atom(_form(test, "{}_distinct | {}_repeats", (1.2, 1.2), _HEAVY_IF_TRUE), (term,))

    def _contents(self, term: Term, item: t.Type, terms: Terms, every: int) -> Iterator[Atom]:
        """That something is in a container, or comes before something else there."""
        if term.place in self._totals and is_plain(item):
            return
        is_ordered = isinstance(term.type, t.Seq) or issubclass(term.type.cls, Lanes)
        form, keys = _IN._replace(heavy=_HEAVY_IF_FALSE) if is_ordered else _IN, terms.keys(item)
        own = [key for key in keys if key.text in VARIABLES and key.type is item and not key.variables & term.variables]
        for key in keys:
            if key.variables | term.variables == every:
                yield Atom(form, (key, term), binds=key.text if key in own else "")
        for a, b in permutations(own if is_ordered else (), 2):
            if a.variables | b.variables | term.variables == every:
                pairs = f"{self.names.of(combinations)}({{}}, 2)" if isinstance(term.type, t.Seq) else "{}.in_order()"
                test = f"({{}}, {{}}) in {pairs} | ({{}}, {{}}) not in {pairs}"
                form = _form(test, "order_in_{2} | no_order_in_{2}", (0.3, 0.3), _HEAVY_IF_FALSE)
                yield Atom(form, (a, b, term), binds=a.text + b.text)

    def _counts(self, by_type: _ByType, every: int) -> Iterator[Atom]:
        """Sizes and sums, beside each other and beside the integers."""
        numbers = [term for term in by_type.get(t.INT, ()) if term.text not in VARIABLES][:_FEW]
        counts = []
        for term in (term for alike in by_type.values() for term in alike if term.cost < 1.5):
            if item_of(term.type) and term.place not in self._totals:
                counts.append(joined(f"len({term.text})", t.INT, f"size_of_{term.word}", 0.5, (term,)))
            if isinstance(term.type, t.Map) and term.type.value is t.INT and self._sums:
                counts.append(joined(f"sum({term.text}.values())", t.INT, f"sum_of_{term.word}", 0.5, (term,)))
        counts = sorted(counts, key=lambda term: term.cost)[:_FEW]
        fixed = [number._replace(cost=0.3) for number in self._numbers if number.text != "0"]
        for a, b in [*_pairs(counts * self._compares_sizes, every), *_pairs(counts, every, numbers + fixed)]:
            for form in (_EQUAL, _LESS, _MORE):
                yield Atom(form._replace(heavy=_HEAVY), (a, b), 0 if b.text == "1" else 1.2)
        parts = (numbers + counts)[:_FEW] if numbers or self._sums else []
        for a, b in combinations(parts, 2):
            for c in parts + fixed:
                if c not in (a, b) and a.variables | b.variables | c.variables == every:
                    yield from (Atom(_ADDS_UP, (a, b, c)), Atom(_ADDS_OVER, (a, b, c)))
        fields = [] if every else numbers[:_FEWER]
        for some in chain.from_iterable(combinations(fields, size) for size in range(3, len(fields) + 1)):
            total = joined(" + ".join(term.text for term in some), t.INT, "total", 2.4, some)
            for c in (c for c in fields + fixed if c not in some):
                yield Atom(_EQUAL._replace(heavy=_HEAVY), (total, c))


def _number(value: int, cost: float) -> Term:
    return Term(str(value), t.INT, str(value).replace("-", "minus_"), cost)


def _quoted(text: str | bytes) -> str:
    """In double quotes, unless it has a quote itself."""
    written = repr(text)
    return written.replace("'", '"') if written.count("'") == 2 and '"' not in written else written


def _comparisons(a: Term, b: Term) -> Iterator[Atom]:
    """Of two terms of one type."""
    kind = a.type
    if kind is t.INT or (isinstance(kind, t.Identifier) and kind.cls.ordered):
        yield from (Atom(_LESS, (a, b)), Atom(_MORE, (a, b)))
    if a.is_narrowed or b.is_narrowed or isinstance(kind, t.Object | t.Ring):
        return
    if isinstance(kind, t.Set) and "(" in (a.text + b.text).replace(".get(", "").replace("set()", ""):
        return  # A helper's set is a comprehension, which the prover is slow to compare.
    yield Atom(_ALIKE if kind is t.BOOL else _EQUAL._replace(heavy=_HEAVY) if item_of(kind) else _EQUAL, (a, b))
    forms: Sequence[Form] = (_FOLLOWS, _OUTRUNS) if kind is t.INT else (_WITHIN,) if isinstance(kind, t.Set) else ()
    for form in (_BEGINS,) if isinstance(kind, t.Seq) and kind.cls in (list, tuple) else forms:
        yield from (Atom(form, (a, b)), Atom(form, (b, a)))


def _pairs(alike: list[Term], every: int, others: list[Term] | None = None) -> Iterator[tuple[Term, Term]]:
    """Two of these, or one and one of the others, that are cheap and mention every variable between them."""
    for place, a in enumerate(alike):
        for b in alike[place + 1 :] if others is None else others:
            if a.variables | b.variables == every and a.cost + b.cost <= _DEAREST:
                yield a, b


def _betweens(rings: list[Term], items: list[Term], every: int) -> Iterator[Atom]:
    for ring in rings:
        for first, second, third in combinations(items, 3):
            if ring.variables | first.variables | second.variables | third.variables == every:
                yield from (Atom(_BETWEEN, (ring, first, *rest)) for rest in ((second, third), (third, second)))
