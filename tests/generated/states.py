"""Small states of a model, reachable or not, and the calls that can be made in them."""

import re
from itertools import islice

from lift.agreement import on_cpython, sample
from lift.interpreter import unshared

from geeg.refine.engines.judge import Fault, Judge
from geeg.refine.engines.scope import Scope
from geeg.refine.ir.places import written_by
from geeg.refine.ir.statements import Write, walk
from geeg.spec.language import types as t
from geeg.spec.language.model import ISSUED
from geeg.spec.language.primitives import every
from geeg.spec.language.state import model_of, state_of


def is_small(state):
    """Whether it is cheap to go on from here. A step may square a number or double a queue."""
    return len(text := repr(state)) < 1500 and not re.search(r"\d{3}", text)


class World:
    """A model at some sizes. Use it within `scope.universe()`."""

    def __init__(self, program, sizes, rng, model=None):
        self.model, self.rng = model or program.model, rng
        self.sizes = {sort.__name__: sizes[sort.__name__] for sort in program.sorts}
        sorts = Scope.of(self.model).sizes if model else program.sorts
        self.scope = Scope({sort: sizes[sort.__name__] for sort in sorts}, None, program.literals)
        self.judge = Judge(self.model, self.scope)
        statements = (statement for action in program.actions for statement in walk(action.body))
        paths = [written_by(statement) for statement in statements if isinstance(statement, Write)]
        self._written = [
            tuple(step if isinstance(step, int) else None for step in path.steps)
            for path in paths
            if path.root is program.state
        ]

    def start(self):
        """A random initial state, or None if a few tries find none."""
        for _ in range(8):
            try:
                machine = self.judge.build(self.rng.choice(self.scope.arguments(self.model.parameters)))
            except Fault:
                return None
            if machine is not None:
                return machine
        return None

    def steps(self, state, tries):
        """Some random calls that are not refused: each action, its arguments, and the next state or None."""
        for action in self.rng.choices(self.model.actions, k=tries):
            if calls := list(islice(self.judge.calls(state, action), 2000)):
                outcome = on_cpython(action.function, state, arguments := self.rng.choice(calls))
                if outcome != "refused":
                    yield action, arguments, outcome[1] if isinstance(outcome, tuple) else None

    def reachable(self, count):
        found, state = [], None
        for _ in range(count):
            after = None if state is None or self.rng.random() < 0.1 else next(self.steps(state, 6), [None])[-1]
            state = after if after is not None and is_small(after) else self.start()
            found += [state] * (state is not None)
        return found

    def is_safe(self, state):
        """An invariant about every integer is also tried at those in the state, and next to them."""
        numbers = {int(n) + step for n in re.findall(r"-?\d+", repr(state)) for step in (-1, 0, 1)} - set(range(-2, 3))
        judge = Judge(self.model, Scope(self.scope.sizes, None, self.scope.values | numbers)) if numbers else self.judge
        try:
            judge.check(state)
        except Fault:
            return False
        return True

    def varied(self, state):
        """A state that differs in one place. Constants keep their values, and a total or fixed dict its keys."""
        state = self._varied(unshared(state), self.model.type, ())
        if "concrete" in self.model.fields and self.rng.random() < 0.8:
            self._retie(state)
        self._issue(state)
        return state

    def _issue(self, state):
        """A proof may rest on every stored value of a `Fresh` sort having been issued, so make that so."""
        text = repr(state)
        for part in (state, *(vars(state)[side] for side in self.model.sides)):
            if field := part._model.fields.get(ISSUED):
                vars(part)[ISSUED] |= {value for value in every(field.type.item) if repr(value) in text}

    def _retie(self, pair):
        """Few states of a refinement satisfy its ties by chance."""
        abstract = model_of(type(pair.abstract))
        for name, field in abstract.fields.items():
            value = state_of(pair.concrete)[name] if name in pair.concrete._model.fields else getattr(pair, name)()
            if not field.final and self._can_change(
                (list(self.model.fields).index("abstract"), abstract.type.names.index(name))
            ):
                vars(pair.abstract)[name] = unshared(value)

    def _can_change(self, steps):
        return any(all(a == b for a, b in zip(steps, written, strict=False)) for written in self._written)

    def _can_change_keys(self, steps):
        return any(written == (*steps, None)[: len(written)] for written in self._written)

    def _varied(self, value, kind, steps):
        rng = self.rng
        if isinstance(kind, t.Object):
            fields = enumerate(model_of(kind.cls).fields.values())
            options = [(at, field) for at, field in fields if not field.final and self._can_change((*steps, at))]
            for at, field in rng.sample(options, min(1, len(options))):
                vars(value)[field.name] = self._varied(vars(value)[field.name], field.type, (*steps, at))
            return value
        if isinstance(kind, t.Map) and not self._can_change_keys(steps):
            for key in rng.sample(sorted(value, key=repr), min(1, len(value))):
                value[key] = self._varied(value[key], kind.value, (*steps, None))
            return value
        if isinstance(kind, t.Map) and value:
            is_total = t.is_finite(kind.key) and all(key in value for key in every(kind.key))
            if is_total or rng.random() < 0.5:
                key = rng.choice(sorted(value, key=repr))
                value[key] = self._varied(value[key], kind.value, (*steps, None))
                return value
        return sample(kind, rng)
