"""Composition is proved, and seeded bugs in either part are caught."""

from collections import deque
from contextlib import suppress

import pytest

import geeg
from geeg import Refused, handler, universe
from geeg.extensions import Channel, Id, Member, Message, Request
from geeg.extensions.composition import Composite, Composition, Layout, Route
from geeg.extensions.composition.composite import Phase
from geeg.extensions.composition.notes import Answer
from geeg.extensions.composition.routes import copy_of
from geeg.extensions.composition.whole import Carriers
from geeg.mutation.mutants import mutants_of
from geeg.mutation.subjects import subjects_of
from geeg.proofs.composition.alone import CompositeAlone
from geeg.proofs.composition.answers import CompositionAnswers
from geeg.proofs.composition.attempts import CompositeSettles
from geeg.proofs.composition.cycles import CompositionClosesNoCycle
from geeg.proofs.composition.leftovers import CompositeLosesNothing
from geeg.proofs.composition.paths import CompositionFollowsPaths, FollowsPaths
from geeg.spec.language.state import model_of
from tests.extensions.unproved import unproved_steps


@pytest.mark.parametrize(
    "suite",
    [CompositionFollowsPaths, CompositionClosesNoCycle, CompositionAnswers, CompositeSettles, CompositeLosesNothing],
)
def test_it_is_proved(suite):
    result = geeg.prove(suite, timeout=120)
    assert (result.verdict, result.undecidable) == ("proved", 0), result.message


@pytest.mark.parametrize(
    ("suite", "bug", "action"),
    [
        (CompositionAnswers, "Composition.on_ask: drop self.answer(source, note.turn)", "ask"),
        (CompositeAlone, "Composite.outcome: drop self.wait_for(self, 'phase')", "outcome"),
        (CompositeSettles, "Composite.attempt: drop self.timers.clear()", "configure"),
        (CompositeLosesNothing, "Composite.returned: drop self.failed.append(", "bounce"),
    ],
)
def test_a_part_that_does_too_little_is_not_proved(suite, bug, action):
    model = model_of(suite)
    [mutant] = (each for each in mutants_of(model, subjects_of(model).own) if each.name.startswith(bug))
    with mutant.seeded():
        assert action in unproved_steps(suite)


class Unfiltered(Composite):
    def carry(self, message: Message) -> None:
        for route in self.in_force:
            if route.source == message.channel:
                self.outbox.append(copy_of(message, route.target))


class Doubling(Composite):
    def carry(self, message: Message) -> None:
        super().carry(message)
        super().carry(message)


class Mute(Composition):
    def distributed(self, message: Message) -> None:
        pass


@pytest.mark.parametrize(
    ("composite", "composition"),
    [(Unfiltered, Composition), (Doubling, Composition), (Composite, Mute)],
    ids=["a filter is skipped", "two copies for a path", "a chain ends in the middle"],
)
def test_a_seeded_bug_in_carrying_comes_back_as_a_run(composite, composition):
    class Faulty(Carriers):
        composites: dict[Member, composite]
        channels: dict[Channel, composition]

        def __init__(self, owner: Member) -> None:
            self.composites = {member: composite(Layout(), member, 0) for member in Member}
            self.channels = {channel: composition(None, owner, channel, 0) for channel in Channel}
            self.inboxes = {member: deque() for member in Member}

    class FaultyFollowsPaths(FollowsPaths[Faulty]): ...

    assert geeg.test(FaultyFollowsPaths, sizes={Id: 4}, seed=0).verdict == "violated"
    if composition is Mute:  # The solver gives up on each of these only at its time limit, so one will do.
        assert "send" in unproved_steps(FaultyFollowsPaths)


class Shortsighted(Composite):
    @handler
    def on_answer(self, source: Channel, note: Answer) -> None:
        super().on_answer(source, Answer(note.turn, note.is_claimed, frozenset()))


class Forgetful(Composite):
    def pre_request(self, request: Request) -> None:
        pass


A, B, ONE, TWO = Channel(0), Channel(1), Member(0), Member(1)


def composing(member, source, target):
    """A claim, a question at each channel and a release, for as long as there is something to do."""
    yield from (("join", member, source), ("configure", member, (Route(source, target),), False, b"a"))
    for channel in (source, target, source, source):
        yield from (("request", member, channel), ("answer", member, channel))


@pytest.mark.parametrize(
    ("composite", "action", "between"),
    [
        (Shortsighted, "answer", []),
        (Forgetful, "ask_to_subscribe", [("leave", ONE, A), ("ask_to_subscribe", ONE, A)]),
    ],
    ids=["others' routes are ignored", "a forgotten route comes back"],
)
def test_a_seeded_bug_in_changing_routes_lets_a_cycle_close(composite, action, between):
    class Faulty(CompositionClosesNoCycle):
        composites: dict[Member, composite]

        def built(self, member: Member) -> Composite:
            return composite(Layout(), member, 0)

    assert action in unproved_steps(Faulty)
    with universe({Member: [ONE, TWO], Channel: [A, B]}):
        for cls in (Faulty, CompositionClosesNoCycle):
            machine = cls(ONE, frozenset({A, B}), {A: B, B: A}, {A: ONE, B: TWO}, A)
            for name, *arguments in [*composing(ONE, A, B), *between, *composing(TWO, B, A)]:
                with suppress(Refused):
                    getattr(machine, name)(*arguments)
            assert machine.composites[TWO].phase is Phase.SETTLED
            assert machine.the_ring_is_never_in_force() == (cls is not Faulty)
