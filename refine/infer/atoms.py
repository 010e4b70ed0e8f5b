"""The plain statements that invariants are made of, and code that says which of them a state makes true."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from geeg.refine.infer.names import VARIABLES, Names
from geeg.refine.infer.terms import Condition, Term, joined
from geeg.refine.smt.states import Place, overlap
from geeg.spec.language import types as t

_REPEATING = 1.2
"""The cost of mentioning a plain variable twice, since that is likely a special case of a better atom."""

_COINCIDING = 4.0
"""The cost of an opaque function's result being some other value. Runs seldom see that, but a proof allows it."""


class Literal(NamedTuple):
    """It is true if its guards are, and then `test.yes`."""

    test: Condition
    guards: tuple[Condition, ...]
    cost: float
    words: Condition
    is_heavy: bool = False
    """Whether it is hard on the prover, as a count is, or whatever puts an `any` in an invariant."""
    is_denial: bool = False
    binds: str = ""
    """The variables for which it could be the `for` of a comprehension."""
    inner: t.Type | None = None
    """The type of a variable that it binds itself, which is the last of all."""

    def renamed(self, table: dict[int, str]) -> "Literal":
        test, *guards = (Condition(yes.translate(table), no.translate(table)) for yes, no in (self.test, *self.guards))
        return self._replace(test=test, guards=tuple(guards), binds=self.binds.translate(table))


class Form(NamedTuple):
    """A kind of atom. `test` and `words` have a `{}` for each term."""

    test: Condition
    words: Condition
    costs: tuple[float, float] = (0, 0)
    """Its own, and its denial's. The weaker of two near literals costs less, since it makes the stronger invariant."""
    heavy: tuple[bool, bool] = (False, False)
    nests: bool = False
    """Whether it may stand inside an `any` although it is heavy."""
    is_equation: bool = False
    is_lookup: bool = False


class Atom(NamedTuple):
    form: Form
    terms: tuple[Term, ...]
    extra: float = 0
    binds: str = ""

    @property
    def price(self) -> float:
        return self.extra + self.form.costs[0] + sum(term.cost + term.is_cyclic for term in self.terms)

    @property
    def is_a_coincidence(self) -> bool:
        form, terms = self.form, self.terms
        return (form.is_equation and any(term.is_opaque for term in terms)) or (form.is_lookup and terms[0].is_opaque)

    def is_heavy(self, side: int) -> bool:
        return self.form.heavy[side] or (not self.form.is_equation and any(term.is_cyclic for term in self.terms))


class Group:
    """The atoms that mention each of some variables. Bit `2 * i` is for atom `i`, and the next for its denial."""

    def __init__(self, names: Names, plain: Sequence[bool], atoms: Sequence[Atom]) -> None:
        self._names, self._count, self._atoms = names, len(plain), atoms
        self.width = 2 * len(atoms)
        self.heavy = sum(atoms[bit >> 1].is_heavy(bit & 1) << bit for bit in range(self.width))
        self.nesting = sum(atom.form.nests << 2 * i for i, atom in enumerate(atoms))
        self.binders = [2 * i for i, atom in enumerate(atoms) if atom.binds]
        self._reads = [set[Place]().union(*(term.places for term in atom.terms)) for atom in atoms]
        self._about: dict[frozenset[Place], int] = {}
        self.costs: list[float] = []
        letters = [letter for letter, is_plain in zip(VARIABLES, plain, strict=False) if is_plain]
        for atom in atoms:
            text = "".join(term.text for term in atom.terms)
            price = atom.price + _REPEATING * any(text.count(v) > 1 for v in letters if _is_diagonal(atom, v))
            self.costs += price + _COINCIDING * atom.is_a_coincidence, price - atom.form.costs[0] + atom.form.costs[1]

    def literal(self, bit: int) -> Literal:
        atom, side = self._atoms[bit >> 1], bit & 1
        texts, words = [term.text for term in atom.terms], [term.word for term in atom.terms]
        turn = -1 if side else 1
        test = Condition(*(form.format(*texts) for form in atom.form.test[::turn]))
        said = Condition(*(form.format(*words) for form in atom.form.words[::turn]))
        guards = joined("", t.BOOL, "", 0, atom.terms).guards
        return Literal(test, guards, self.costs[bit], said, atom.is_heavy(side), bool(side), atom.binds * turn)

    def about(self, places: frozenset[Place]) -> int:
        """A mask of the literals that read only these parts of the state."""
        if places not in self._about:
            fits = {place: any(overlap(place, other) for other in places) for place in set().union(*self._reads)}
            self._about[places] = sum(3 << 2 * i for i, read in enumerate(self._reads) if all(map(fits.get, read)))
        return self._about[places]

    @cached_property
    def truths(self) -> Callable[..., int]:
        """Takes a machine and the variables. Neither bit of an atom is set if one of its terms has no value."""
        lines = [f"def truths({', '.join(['self', *VARIABLES[: self._count]])}):", " m = 0"]
        local: dict[Term, str] = {}
        doubtful = set()
        for term in dict.fromkeys(term for atom in self._atoms for term in atom.terms):
            local[term] = name = f"_{len(local)}"
            if term.guards or "(" in term.text or ("[" in term.text and term.places):
                tests = " and ".join(guard.yes for guard in term.guards) or "True"
                lines += f" try: {name} = {term.text} if {tests} else ...", f" except Exception: {name} = ..."
                doubtful.add(term)
            else:
                lines.append(f" {name} = {term.text}")
        for i, atom in enumerate(self._atoms):
            test = atom.form.test.yes.format(*(local[term] for term in atom.terms))
            doubts = " and ".join(f"{local[term]} is not ..." for term in atom.terms if term in doubtful) or "True"
            lines.append(f" if {doubts}: m |= {1 << 2 * i:#x} if {test} else {2 << 2 * i:#x}")
        return self._names.run("\n".join([*lines, " return m"]), "truths")  # type: ignore[no-any-return]


def _is_diagonal(atom: Atom, variable: str) -> bool:
    """Whether a variable is itself a side of an atom, or twice a part of one. Two of its entries are no such case."""
    bare = (f"({variable},", f" {variable})", f" {variable},")
    return any(term.text == variable or sum(map(term.text.count, bare)) > 1 for term in atom.terms)
