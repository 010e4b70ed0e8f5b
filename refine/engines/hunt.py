"""The finite half of `verify`: searches and random runs, over several scopes, within one budget."""

from collections.abc import Collection, Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from math import prod
from time import process_time
from typing import Any

from geeg.refine.engines.explorer import compile_time
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.ground import MANY, SHORTENING, Ground
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.literals import Literal, constants_of, literals_of, texts_of
from geeg.refine.engines.sampling import LISTED
from geeg.refine.engines.scope import Scope, parameters_in
from geeg.refine.engines.walk import RUNS
from geeg.refine.ir.program import Program
from geeg.refine.results import Result, Verdict
from geeg.spec.language import Cycle, Sort
from geeg.spec.language import types as t
from geeg.spec.language.model import Model

_TURN = 0.25
"""The unit of time in which engines and scopes take turns at first. Later turns are longer."""

_CROSS_CHECK, _WITNESSING = 1.5, 10.0
"""Seconds spent on a machine that is proved, and the most if some action has not been seen by then."""

_PATIENCE = 2.5
"""Seconds of processor time with no new witness, after which a search that cannot show an action dead gives up."""

_HEAVY = 0.5
"""Seconds of compiling past which a machine's random runs come first. A search of it stays shallow."""

_AT_HOME = 3.0
"""The most seconds of a plain search at the user's sizes, before the others take turns."""

_WEIGHING = 2.0
"""The most seconds spent on adding up the sizes of the classes that a search found."""

_OVERTIME = 20.0
"""The most seconds on a shorter run, with what cannot be done in parts: compiling, and finding its calls on CPython."""

_LARGEST = 32
"""The greatest integer in the code that is tried as a size."""


class Hunt:
    """`scope` is the one that the user asked for. `proved` is the prover's word.

    Searches use symmetry unless that is False. If it is None, a result's `states` still counts every renaming.
    """

    def __init__(
        self,
        program: Program,
        scope: Scope,
        *,
        deadlock: bool,
        seed: int,
        jobs: int | None,
        symmetry: bool | None = False,
        proved: bool = False,
    ) -> None:
        self.scope, self.symmetry, self.proved = scope, symmetry, proved
        self.program, self.model, self.deadlock, self.seed = program, program.model, deadlock, seed
        self.jobs, self.sightings = jobs, Sightings(self.model)
        self._home = Ground(self, scope, bounded=True)
        self._grounds = [self._home]
        self._unbounded: dict[object, Ground] = {}
        self._checks: list[Result | None] = []

    @cached_property
    def _is_heavy(self) -> bool:
        return compile_time(self.program) > _HEAVY

    @cached_property
    def numbers(self) -> set[Literal]:
        """The integers in the code, if a parameter could take them."""
        wanted = any(isinstance(kind, t.Int) and not t.is_finite(kind) for kind in _chosen_types(self.model))
        return {n for n in literals_of(self.model) if isinstance(n, int)} if wanted else set()

    @cached_property
    def texts(self) -> set[Literal]:
        """The texts in the code and in its opaque bodies that a parameter could take."""
        wanted = tuple(kind.cls for kind in _chosen_types(self.model) & {t.STR, t.BYTES})
        return {text for text in texts_of(self.program) if isinstance(text, wanted)} if wanted else set()

    @property
    def looked(self) -> bool:
        """Whether the user's scope has an initial state, and it was checked."""
        return self._home.search.cleared >= 0

    @property
    def exhausted(self) -> bool:
        return self.looked and self._home.search.exhausted

    @property
    def complete(self) -> bool:
        """Whether a search saw every state that the machine can have."""
        searches = (ground.search for ground in self._grounds if ground.search.tries_every_order)
        return not self._home.scope.sizes and any(search.uncut and search.cleared >= 0 for search in searches)

    @property
    def dead(self) -> list[str]:
        """The actions and `@reachable`s that an exhausted search shows to be unreachable."""
        return self.sightings.unwitnessed if self.complete or (self.looked and self._home.search.uncut) else []

    def cross_check(self, limits: Limits) -> Result | None:
        """Search a machine that is proved, unless that has been done. Gives any violation."""
        if not self._checks:
            self._checks.append(self._cross_checked(limits if self.deadlock else limits.within(_CROSS_CHECK)))
        return self._checks[0]

    def _cross_checked(self, first: Limits) -> Result | None:
        home, search = self._home, self._home.search
        found = home.explore(first.within(first.remaining * 0.6))
        if not found and not search.exhausted:
            found = home.walk(
                first.within(first.remaining / 2) if self.deadlock else first, MANY if self.deadlock else RUNS
            )
        while not found and self.deadlock and not search.exhausted and not first.reached:
            found = home.dash(first.within(1)) or home.walk(first.within(_TURN))
        return found

    def survey(self, limits: Limits, dead: Collection[str]) -> Result | None:
        """Cross-check a proof, and look for witnesses unless some are known to be `dead`. Gives any violation."""
        home, search = self._home, self._home.search
        rest = limits.within(0 if dead else _WITNESSING)
        found = self.cross_check(limits)
        seen_at: dict[int, float] = {}
        while not found and (missing := self.sightings.unwitnessed) and not search.uncut and not rest.reached:
            if search.is_cut and process_time() - seen_at.setdefault(len(missing), process_time()) > _PATIENCE:
                break
            if self._is_heavy:
                found = home.walk(rest.within(4 * _TURN), RUNS // 3)
            if not found and not search.exhausted and self.sightings.unwitnessed:
                found = home.explore(rest.within(4 * _TURN))
            if not found and not search.exhausted and self.sightings.unwitnessed:
                found = home.dash(rest.within(_TURN))
            if not found and self.sightings.unwitnessed:
                found = home.walk(rest.within(4 * _TURN), 20)
            runs = home.runs
            if search.exhausted and not 0 < runs < RUNS:
                break
        if not found and self.sightings.unwitnessed and search.exhausted and home.scope.sizes:
            found = self._at_other_sizes(rest)
        return found and self._shortened(found, limits)

    def _at_other_sizes(self, limits: Limits) -> Result | None:
        """Look for the missing witnesses at nearby sizes, and then at those that the code's integers suggest."""
        nearby = [_resized(self._home.scope, change) for change in (1, -1, -2, 2, 3)]
        tried = {_name(scope) for scope in [self._home.scope, *nearby]}
        further = {_name(scope): scope for scope in self.suggested() if _name(scope) not in tried} if self.dead else {}
        first = limits.within(limits.remaining * (0.5 if further else 1))
        for scope in nearby:
            found = Ground(self, scope, bounded=True).explore(first.within(_CROSS_CHECK))
            if found or not self.sightings.unwitnessed:
                return found
        grounds, turn = [Ground(self, scope, bounded=True) for scope in further.values()], _TURN
        while grounds and not limits.reached:
            for ground in grounds:
                found = ground.explore(limits.within(turn / 2)) if _is_listed(self.model, ground.scope) else None
                if not found and not ground.search.exhausted and self.sightings.unwitnessed:
                    found = ground.walk(limits.within(2 * turn), RUNS // 10)
                if found or not self.sightings.unwitnessed:
                    return found
            grounds, turn = [ground for ground in grounds if not ground.search.exhausted], turn * 1.5
        return None

    def suggested(self) -> Iterator[Scope]:
        """Sizes that a guard may wait for: one sort, or all, at each integer in the code and at one more."""
        home = self._home.scope
        numbers = [n for n in constants_of(self.model, self.program) if isinstance(n, int) and 2 <= n <= _LARGEST]
        for size in sorted({n + more for n in numbers for more in (0, 1)}):
            for sorts in [*([sort] for sort in home.sizes), list(home.sizes)]:
                yield Scope(home.sizes | dict.fromkeys(sorts, size), home.bound, home.values)

    def pursue(self, proof: Result, limits: Limits) -> Result | None:
        """Look for a run that fails, at the sizes and values at which the proof did, at the user's, and at others.

        A later call goes on from where this one stops.
        """
        scopes = {_name(scope): scope for scope in self._ladder(proof.scope)}
        self._unbounded |= {name: Ground(self, scope) for name, scope in scopes.items() if name not in self._unbounded}
        self._grounds = [self._unbounded[name] for name in scopes]
        if self._home.scope.limits(self.model):
            self._grounds.insert(1, self._home)
        else:
            self._home = next(ground for ground in self._grounds if ground.scope.sizes == self._home.scope.sizes)
        found, turn = proof if proof.verdict is Verdict.VIOLATED else None, _TURN
        if not found and self._is_heavy:
            found = self._home.walk(limits.within(limits.remaining * 0.6), RUNS // 2)
        found = found or self._grounds[0].explore(limits.within(2 * turn))
        found = found or self._home.explore(limits.within(min(limits.remaining / 3, _AT_HOME)))
        if not found and hasattr(self.model.cls, "example_sizes") and not self._home.search.exhausted:
            found = self._home.walk(limits.within(limits.remaining * 0.75))  # Its author has said where to look.
        while not found and not limits.reached and not self.complete:
            if not (open_grounds := [ground for ground in self._grounds if not ground.search.exhausted]):
                break
            if self._is_heavy and not self._home.search.exhausted:
                found = self._home.walk(limits.within(8 * turn))
            for rank, ground in enumerate(open_grounds, 1):  # The smaller a scope, the more a second there covers.
                found = found or ground.explore(limits.within(2 * turn / rank))
            for ground in dict.fromkeys([open_grounds[0], *open_grounds[-2:]]):  # Size matters less to a random run.
                if not found and not ground.search.exhausted:
                    found = ground.walk(limits.within(turn)) or ground.dash(limits.within(2 * turn))
            turn *= 1.5
        return found and self._shortened(found, limits)

    def enter(self, result: Result) -> Result:
        """Add to a result what was searched and seen."""
        if self.looked and result.counterexample is None:
            self._home.search.enter(result)
            if self.symmetry is None and result.classes is not None:
                result.states = self._home.search.unreduced(Limits(_WEIGHING))
            result.scope, result.limits = self._home.scope, self._home.scope.limits(self.model)
        if runs := sum(ground.runs for ground in self._grounds):
            result.runs, result.seed = runs, self.seed
        clear = dict.fromkeys(repr(g.scope) for g in self._grounds if g.search.exhausted and g.search.cleared >= 0)
        result.exhausted_at = list(clear)
        if clear:
            result.notes.append("a search was exhausted" + " and".join(f" at {sizes}" for sizes in clear if sizes))
        return self.sightings.enter(result)

    def _ladder(self, failed: Scope | None) -> Iterator[Scope]:
        """The counterexample's scope, then others, smallest first: a run can need more values than its end."""
        home = self._home.scope
        values = home.values | (failed.values if failed else frozenset())
        small = home.sizes | (failed.sizes if failed else {})
        both = {sort: max(size, home.sizes.get(sort, 1)) for sort, size in small.items()}
        ones = dict.fromkeys(small, 1)
        near = [base | {sort: base[sort] + 1} for base in (small, ones) for sort in small]
        yield Scope(small, home.bound, values)
        yield Scope(small, home.bound, values | self.texts)
        for sizes in sorted([ones, *near, home.sizes, both], key=lambda sizes: prod(sizes.values())):
            yield Scope(sizes, home.bound, values)
        yield _resized(Scope(both, home.bound, values | self.numbers | self.texts), 1)

    def _shortened(self, found: Result, limits: Limits) -> Result:
        """Search for a shorter run: first with no more values than this one uses, and then in the other scopes."""
        if found.scope is None or found.counterexample is None or found.counterexample.run is None:
            return found
        used = set(_identifiers(found.counterexample.run))
        needed = {sort: max(1, sum(type(value) is sort for value in used)) for sort in found.scope.sizes}
        own = [Scope(sizes, found.scope.bound, found.scope.values) for sizes in (needed, found.scope.sizes)]
        grounds = {_name(scope): Ground(self, scope) for scope in own}
        grounds |= {_name(ground.scope): ground for ground in self._grounds}
        thorough, brief = limits.within(_OVERTIME).within(SHORTENING), limits.within(SHORTENING + 1)
        for place, ground in enumerate(grounds.values()):
            steps = found.steps or 0
            budget = brief.within(_TURN) if found.shortest else thorough
            other = ground.explore(budget, steps if place == 0 and not found.shortest else steps - 1)
            if other and other.steps is not None and other.steps < steps + (not found.shortest):
                found = other
            elif found.scope and _name(ground.scope) == _name(found.scope) and not found.shortest:
                found.shortest = ground.search.exhausted or ground.search.cleared >= steps - 1
        return found


def _chosen_types(model: Model) -> set[t.Type]:
    return {kind for parameter in parameters_in(model) for kind in t.within(parameter.type)}


def _is_listed(model: Model, scope: Scope) -> bool:
    """Whether each call and claim has so few arguments to try that a search keeps to a short time limit."""
    claims = [*model.assumptions, *model.invariants, *model.reachables]
    lists = [model.parameters, *(a.parameters[a.drawn :] for a in model.actions), *(c.parameters for c in claims)]
    return all(scope.count(t.tuple_of(p.type for p in parameters)) <= LISTED for parameters in lists)


def _identifiers(value: Any) -> Iterator[Sort]:
    """The values of sorts that occur in a value."""
    if isinstance(value, Sort):
        yield value
    elif is_dataclass(value):
        yield from _identifiers([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Cycle):
        yield from value.order
    elif isinstance(value, Collection) and not isinstance(value, str | bytes):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _identifiers(item)


def _name(scope: Scope) -> object:
    return tuple(scope.sizes.items()), scope.values


def _resized(scope: Scope, change: int) -> Scope:
    return Scope({sort: max(1, size + change) for sort, size in scope.sizes.items()}, scope.bound, scope.values)
