"""Where a parameter has too many values to list, the sample still has those that code treats apart."""

from geeg import Machine, action
from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.scope import Scope
from geeg.spec.language.state import model_of


class Finder(Machine):
    @action
    def find(self, having: tuple[tuple[str, str], ...], tags: frozenset[tuple[str, str]], prefix: str) -> None: ...


def test_a_sample_of_calls_has_empty_containers_together():
    model = model_of(Finder)
    scope = Sampled(Scope.of(model, None, None), "abcdefghijkl")
    calls = scope.arguments(model.actions[0].parameters)
    assert sum(not having and not tags for having, tags, _ in calls) >= 5
    assert sum(bool(having and tags) for having, tags, _ in calls) > len(calls) / 3
