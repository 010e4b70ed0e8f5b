"""A small part of `geeg mutate geeg.proofs`."""

import pytest

import geeg
from geeg.mutation.allies import traces_of
from geeg.mutation.mutants import mutants_of
from geeg.mutation.results import names_match
from geeg.mutation.subjects import subjects_of
from geeg.proofs.link import LinkRefinesFifo
from geeg.proofs.protocol import CoreRefinesChannels
from geeg.spec.language.state import model_of
from geeg.targets import find


def test_every_mutant_of_the_links_handlers_is_noticed():
    result = geeg.mutate(LinkRefinesFifo, only=["Sender.on_", "Receiver."], patience=60, jobs=1)
    assert result.verdict == "tested", geeg.as_text(result)
    assert len(result.mutants) > 15 and all(each.fate.is_noticed for each in result.mutants)


@pytest.mark.parametrize("suite", [each.cls for each in find(["geeg.proofs"]) if hasattr(each.cls, "survivors")])
def test_every_explanation_names_a_mutant(suite):
    model = model_of(suite)
    names = [each.name for each in mutants_of(model, subjects_of(model).own)]
    assert [key for key in suite.survivors if not any(names_match(key, name) for name in names)] == []


@pytest.mark.parametrize("edit", ["self.inbox[0] -> self.inbox[-1]", "self.inbox.popleft() -> self.inbox.pop()"])
def test_the_cores_trace_catches_a_transfer_from_the_wrong_end_of_the_inbox(edit):
    model = model_of(CoreRefinesChannels)
    [trace] = traces_of(model)
    [mutant] = [m for m in mutants_of(model, subjects_of(model).own) if m.name == f"MemberNode.transfer: {edit}"]
    assert trace.replayed().message.endswith("all 24 steps pass")
    with mutant.seeded():
        assert (trace.replayed().verdict, trace.replayed().steps) == ("violated", 24)
