"""An engine checks a class as it now is, as after a test has patched a bug into it."""

import pytest
from lift.agreement import load
from users import LAMP

import geeg
from geeg.spec.language.state import model_of

MODELS = f"""{LAMP}
from geeg import Refinement, step, view

class Heir(Lamp):
    dim: bool = False

    @invariant
    def bright(self) -> bool:
        return not self.dim

class Pair(Refinement[Lamp, Heir]):
    @view
    def lit(self) -> set[Room]:
        return self.concrete.lit

    @step(Lamp.light)
    def follow(self, room: Room) -> None:
        self.abstract.light(room)

@action
def flood(self, room: Room) -> None:
    self.lit.add(room)

@invariant
def dark(self) -> bool:
    return not self.lit

@step(Lamp.light)
def follow_twice(self, room: Room) -> None:
    self.abstract.light(room)
    self.abstract.light(room)
"""

PATCHES = {
    "a replaced action": ("Lamp", "light", "flood", "Lamp"),
    "an action added to a base": ("Lamp", "flood", "flood", "Heir"),
    "an action added to a side": ("Heir", "flood", "flood", "Pair"),
    "a replaced claim": ("Lamp", "few", "dark", "Pair"),
    "a default": ("Heir", "dim", "True", "Pair"),
    "a step": ("Pair", "follow", "follow_twice", "Pair"),
}


@pytest.mark.parametrize("patch", PATCHES)
def test_a_patch_counts_and_so_does_its_undoing(patch, monkeypatch):
    names = vars(load(MODELS))
    owner, name, value, checked = PATCHES[patch]

    def passes():
        return [engine(names[checked]).verdict.exit_code for engine in (geeg.prove, geeg.explore)]

    assert passes() == [0, 0]
    with monkeypatch.context() as patching:
        patching.setattr(names[owner], name, eval(value, names), raising=False)
        assert passes() == [1, 1]
    assert passes() == [0, 0]


def test_an_unchanged_class_keeps_its_model():
    """Live instances hold it."""
    module = load(MODELS)
    models = [model_of(cls) for cls in (module.Lamp, module.Heir, module.Pair)]
    assert geeg.prove(module.Pair).verdict == "proved"
    assert [model_of(model.cls) for model in models] == models
