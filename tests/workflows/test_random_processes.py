"""Random processes do what the interpreter says, in any order of firing and at any members, and leave nothing."""

import asyncio
import os
import random

import pytest
from workflows.interpreter import Interpreter
from workflows.random_processes import Partner, random_process
from workflows.token_game import Game

from geeg import Gateway, ManualClock
from geeg.extensions.workflows import CALL, END, Fault, deploy
from geeg.extensions.workflows.compiler import patterns, races
from geeg.extensions.workflows.computations import scopes
from geeg.nets import check_net

SEEDS = int(os.environ.get("GEEG_TEST_PROCESSES", 60))


def is_possible(process, value, calls, answer):
    """The interpreter breaks ties at random, so it may take several tries to break them in the same way."""
    for seed in range(200):
        run = Interpreter(process, partner := Partner(), value, seed)
        if (partner.calls, run.fault or run.reply) == (calls, answer.name if isinstance(answer, Fault) else answer):
            return True
    return False


def agrees(seed):
    game = Game(process := random_process(seed), partner := Partner(), seed)
    request = game.put(seed)
    game.play()
    game.answer(request, END)
    return not game.left() and is_possible(process, seed, partner.calls, game.answer(request))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_in_any_order(seed):
    assert agrees(seed)


@pytest.mark.parametrize("seed", range(SEEDS, SEEDS + SEEDS // 4))
def test_across_members(seed):
    async def enacted():
        async with Gateway.open(":memory:", clock=(clock := ManualClock())) as gateway:
            members, chance = [await gateway.register(name) for name in "abcd"], random.Random(seed)
            placement = {each.name: chance.choice(members) for each in process.plan.components}
            partners = {
                each.role: lambda *call: partner("", *call)
                for each in process.plan.components
                if each.computation == CALL
            }
            deployed = await deploy(members[0], process, placement, partners=partners)
            instance, before = await deployed.start(seed), None
            while (tokens := await deployed.tokens()) or before:
                if tokens == before:
                    clock.advance(min(token.due for _, token in tokens if token.due > clock.now()) - clock.now())
                before = tokens
            return (await asyncio.gather(instance.reply(), instance.outcome(), return_exceptions=True))[0]

    process, partner = random_process(seed), Partner()
    answer = asyncio.run(enacted())
    assert is_possible(process, seed, partner.calls, answer)


def test_the_whole_net_is_sound_too():
    small = [each for each in map(random_process, range(40)) if len(each.net.transitions) < 100]
    assert len(small) > 5
    assert {check_net(each.net, effort=0, jobs=1).message for each in small} == {"it is sound"}


@pytest.mark.parametrize(
    "owner, name, bug",
    [
        (races, "_members", lambda mask: ()),
        (patterns.Patterns, "_interruptible", lambda *given: None),
        (scopes, "max", min),
    ],
    ids=["no variable is shared", "a fault stops no branch", "compensation in the wrong order"],
)
def test_a_seeded_bug_is_found(owner, name, bug, monkeypatch):
    monkeypatch.setattr(owner, name, bug, raising=False)
    assert not all(map(agrees, range(100)))
