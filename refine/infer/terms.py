"""The values that an invariant can speak of, as Python expressions over the state and a few variables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import islice, product
from operator import or_
from typing import NamedTuple

from geeg.refine.infer.names import VARIABLES, Names, snake
from geeg.refine.smt.mappings import Table
from geeg.refine.smt.states import Place
from geeg.refine.smt.terms import TRUE
from geeg.refine.smt.values import Value
from geeg.spec.language import Link, Packet
from geeg.spec.language import types as t

_DEAREST = 3.5
"""The greatest cost of a term. A lookup costs 1."""

_MOST_KEYS, _MOST_ITEMS = 30, 120
"""The most terms that are looked up in one dict, and that are looked for in one container."""

_NOWHERE: Place = (-1,)

_OPTIONS = (1, 16, 12, 7, 4, 3)
"""The most terms for each field of a record that is built, by its number of fields."""


class Condition(NamedTuple):
    yes: str
    no: str


class Term(NamedTuple):
    text: str
    type: t.Type
    word: str
    """For the name of an invariant."""
    cost: float = 0
    variables: int = 0
    """A bit for each that it mentions."""
    guards: tuple[Condition, ...] = ()
    """What must hold, in this order, for it to have a value."""
    place: Place | None = None
    is_constant: bool = False
    is_narrowed: bool = False
    """Whether it is a union's term, taken as one variant."""
    is_whole: bool = False
    """Whether it is only to be compared, and not taken apart."""
    keys: frozenset[t.Type] = frozenset()
    """The sorts by which it is looked up."""
    reads: frozenset[Place] = frozenset()
    """The parts of the state in its keys and arguments."""

    @property
    def places(self) -> frozenset[Place]:
        return self.reads if self.place is None else self.reads | {self.place}

    @property
    def is_opaque(self) -> bool:
        """Whether it has an opaque function's result in it."""
        return _NOWHERE in self.reads

    @property
    def is_cyclic(self) -> bool:
        """Whether it maps a sort into itself, which the prover can follow only so far."""
        return not self.keys.isdisjoint(t.variants(self.type))


def joined(text: str, kind: t.Type, word: str, cost: float, parts: Sequence[Term]) -> Term:
    """A term that is made of others."""
    guards = tuple(dict.fromkeys(guard for part in parts for guard in part.guards))
    variables = reduce(or_, (part.variables for part in parts), 0)
    keys = frozenset[t.Type]().union(*(part.keys for part in parts))
    cost += sum(part.cost + part.is_cyclic for part in parts)
    reads = frozenset[Place]().union(*(part.places for part in parts))
    return Term(text, kind, word, cost, variables, guards, keys=keys, reads=reads)


def _looked_up(found: Term, *keys: Term) -> Term:
    sorts = (part for key in keys if key.variables for part in t.within(key.type) if isinstance(part, t.Identifier))
    return found._replace(keys=found.keys.union(sorts))


@cache
def item_of(kind: t.Type) -> t.Type | None:
    """What a loop over a container or a link goes through."""
    if isinstance(kind, t.Set | t.Seq | t.Map):
        return kind.parts[0]
    if isinstance(kind, t.Object) and issubclass(kind.cls, Link):
        if "packets" in kind.names:
            return kind.type_of("packets").parts[0]
        if "lanes" in kind.names:
            key, lane = kind.type_of("lanes").parts
            return t.Record(Packet, ("source", "to", "message"), (*key.parts[:2], lane.parts[0]))
    return None


def is_plain(kind: t.Type) -> bool:
    """Whether a variable of this type is a parameter. Any other ranges over a container."""
    return isinstance(kind, t.Identifier) or kind in (t.INT, t.STR, t.BYTES)


def variant_test(names: Names, text: str, union: t.Type, variant: t.Type) -> Condition:
    if variant is t.NONE:
        return Condition(f"{text} is None", f"{text} is not None")
    if len(union.parts) == 2 and t.NONE in union.parts:
        return Condition(f"{text} is not None", f"{text} is None")
    test = f"isinstance({text}, {names.of(variant.cls)})"
    return Condition(test, f"not {test}")


def total_places(value: Value, place: Place = ()) -> Iterator[Place]:
    """The dicts that the prover knows to have every key."""
    if isinstance(value.type, t.Record) and value.boxes:
        for index in range(len(value.type.parts)):
            yield from total_places(value.part(index), (*place, index))
    elif isinstance(value.type, t.Map) and isinstance(table := value.box, Table):
        if table.present is TRUE:
            yield place
        yield from total_places(table.value, (*place, None))


class Call(NamedTuple):
    """A helper or a mined expression. `text` has `{0}` for its owner, and `{1}` and so on for its arguments."""

    text: str
    word: str
    parameters: tuple[t.Type, ...]
    result: t.Type
    cost: float
    is_opaque: bool = False
    """If so, much is true of it by accident at the few values that runs try. So it counts as beside the point."""


class Terms:
    """All the cheap terms over some variables."""

    def __init__(
        self,
        names: Names,
        state: t.Type,
        variables: Sequence[t.Type],
        totals: frozenset[Place],
        calls: dict[t.Type, list[Call]],
        indexes: bool,
    ) -> None:
        self._names, self._totals, self._calls, self._indexes = names, totals, calls, indexes
        self.all: list[Term] = []
        self._keys: dict[t.Type, list[Term]] = {}
        self._by_type: dict[t.Type, list[Term]] = defaultdict(list)
        self._texts: set[tuple[str, t.Type]] = set()
        for place, kind in enumerate(variables):
            self._add(Term(VARIABLES[place], kind, "", variables=1 << place))
        self._add(Term("self", state, "", place=()))
        self._simple = {kind: list(terms) for kind, terms in self._by_type.items()}
        for _ in range(2):
            self._keys, self._usable = {}, {kind: list(terms) for kind, terms in self._by_type.items()}
            for term in self.all:  # It grows, so that a dict in a dict is reached with the same keys.
                for new in self._reached(term):
                    self._add(new)

    def keys(self, kind: t.Type) -> list[Term]:
        """The terms to look for in a container of these, cheapest first."""
        if kind not in self._keys:
            self._keys[kind] = _cheapest(self._values(kind, self._usable))
        return self._keys[kind]

    def constants(self, kind: t.Type) -> list[Term]:
        if isinstance(kind, t.Enumeration):
            texts = [(f"{self._names.of(kind.cls)}.{member.name}", member.name.lower()) for member in kind.cls]
        else:
            texts = [(str(value), str(value).lower()) for value in _CONSTANTS.get(kind, ())]
        return [Term(text, kind, word, 0.1, is_constant=True) for text, word in texts]

    def _values(self, kind: t.Type, terms: dict[t.Type, list[Term]]) -> Iterator[Term]:
        for term in terms.get(kind, ()):
            if not term.is_whole:
                yield term if term.place is None else term._replace(cost=term.cost + 0.5)
        yield from self.constants(kind)
        if isinstance(kind, t.Set) and kind.cls is frozenset:
            frozen = (
                joined(f"frozenset({e.text})", kind, e.word, 0.3, (e,)) for e in terms.get(t.Set(set, kind.item), ())
            )
            yield from frozen
        if isinstance(kind, t.Union):
            for variant in kind.parts:
                yield from (term for term in self._values(variant, terms) if not term.is_narrowed)
        elif isinstance(kind, t.Record) and not isinstance(kind, t.Object):
            name = "" if kind.cls is tuple else self._names.of(kind.cls)
            fields = getattr(kind.cls, "__dataclass_fields__", {})
            labels = [f"{each}=" if each in fields and fields[each].kw_only else "" for each in kind.names]
            options = [_cheapest(self._values(part, terms))[: _OPTIONS[min(len(kind.parts), 5)]] for part in kind.parts]
            for parts in islice(product(*options), 4 * _MOST_ITEMS):
                inside = ", ".join(label + part.text for label, part in zip(labels, parts, strict=True))
                word = parts[2].word if kind.cls is Packet else snake(name)
                if not _is_a_copy(kind, parts):
                    cost = 0.3 + 0.3 * sum(part.cost > 0.1 for part in parts)
                    yield joined(f"{name}({inside}{',' * (len(parts) == 1 and not name)})", kind, word, cost, parts)

    def _add(self, term: Term) -> None:
        if term.cost > _DEAREST or (term.text, term.type) in self._texts or term.type is t.NONE:
            return
        self._texts.add((term.text, term.type))
        self.all.append(term)
        self._by_type[kind := term.type].append(term)
        if isinstance(kind, t.Object) and item_of(kind) and not term.variables:
            self._names.links.add(term.text)
        if isinstance(kind, t.Record):
            for index, (name, part) in enumerate(zip(kind.names, kind.parts, strict=True)):
                if name.startswith("_") or (item_of(kind) and part.cls is not Counter):
                    continue
                text = f"{term.text}[{index}]" if kind.cls is tuple else f"{term.text}.{name}"
                word = term.word if kind.cls is tuple or item_of(kind) else name
                place = None if term.place is None else (*term.place, index)
                cost = term.cost + (0.05 if isinstance(kind, t.Object) else 0.2)
                self._add(
                    Term(text, part, word, cost, term.variables, term.guards, place, keys=term.keys, reads=term.reads)
                )
        elif isinstance(kind, t.Union) and not term.is_whole:
            for variant in kind.parts:
                guards = (*term.guards, variant_test(self._names, term.text, kind, variant))
                self._add(term._replace(type=variant, guards=guards, cost=term.cost + 0.1, is_narrowed=True))

    def _entries(self, term: Term, kind: t.Map, key: Term) -> Iterator[Term]:
        found = _looked_up(joined(f"{term.text}[{key.text}]", kind.value, term.word, 1, (term, key)), key)
        if term.place is not None:
            found = found._replace(place=(*term.place, None), reads=term.reads | key.places)
        if kind.cls is Counter or term.place in self._totals:
            yield found
            return
        getting = f"{term.text}.get({key.text}"
        if isinstance(kind.value, t.Set):
            yield found._replace(text=f"{getting}, {kind.value.cls.__name__}())")
            return
        if kind.value is t.INT:
            yield found._replace(text=f"{getting}, 0)", cost=found.cost + 0.3)
        if not t.is_mutable(kind.value):
            yield found._replace(text=f"{getting})", type=t.union_of((kind.value, t.NONE)), is_whole=True)
        has = Condition(f"{key.text} in {term.text}", f"{key.text} not in {term.text}")
        yield found._replace(guards=(*found.guards, has), cost=found.cost + 0.1)

    def _reached(self, term: Term) -> Iterator[Term]:
        kind, word = term.type, term.word
        if isinstance(kind, t.Map):
            for key in self.keys(kind.key)[:_MOST_KEYS]:
                yield from self._entries(term, kind, key)
        elif isinstance(kind, t.Seq):
            filled = Condition(f"len({term.text}) > 0", f"not {term.text}")
            for index, end in ((0, "first"), (-1, "last")):
                found = joined(f"{term.text}[{index}]", kind.item, f"{end}_of_{word}", 2, (term,))
                yield found._replace(guards=(*found.guards, filled))
            for key in self._simple.get(t.INT, ()) if self._indexes else ():
                found = joined(f"{term.text}[{key.text}]", kind.item, word, 1, (term, key))
                inside = f"0 <= {key.text} < len({term.text})"
                yield found._replace(guards=(*found.guards, Condition(inside, f"not {inside}")))
        elif isinstance(kind, t.Ring):
            for key in self._simple.get(kind.item, ()):
                yield _looked_up(joined(f"{term.text}.after({key.text})", kind.item, "next", 1.5, (term, key)), key)
        for call in self._calls.get(kind, ()):
            for given in islice(product(*(self.keys(part)[:8] for part in call.parameters)), _MOST_KEYS):
                if "{0}" not in call.text and len({each.text for each in given if not each.is_constant}) < len(given):
                    continue  # That says more about the function than about the state.
                text = call.text.format(term.text, *(each.text for each in given))
                found = _looked_up(joined(text, call.result, call.word, call.cost, (term, *given)), *given)
                reads = found.reads if "{0}" in call.text else joined("", kind, "", 0, given).reads
                yield found._replace(reads=reads | {_NOWHERE} if call.is_opaque else reads)


_CONSTANTS: dict[t.Type, tuple[object, ...]] = {t.NONE: (None,), t.BOOL: (False, True)}


def _is_a_copy(kind: t.Record, parts: Sequence[Term]) -> bool:
    """Whether these are just the fields of one record, in order."""
    owner = parts[0].text.rpartition(".")[0] if parts else ""
    return bool(owner) and all(part.text == f"{owner}.{name}" for part, name in zip(parts, kind.names, strict=True))


def _cheapest(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: term.cost)[:_MOST_ITEMS]
