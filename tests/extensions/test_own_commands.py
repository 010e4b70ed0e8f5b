"""To an extension's own code, a command is a plain method: in a proof, in a search and in a gateway."""

from dataclasses import dataclass
from typing import Annotated

import pytest
from runtime.hosting import settle

import geeg
from geeg import Explore, Fifo, Fresh, Gateway, ManualClock, Network, Port, action, handler, invariant
from geeg.extensions import Id, Member, MemberExtension, command, query


@dataclass(frozen=True)
class Ping:
    is_last: bool


class Pinger(MemberExtension[None]):
    """A step of the gateway's would wait for the timers, need the extension to be on, and draw its own id."""

    out: Port[Member, Ping]
    timers: dict[bool, int]
    heard: set[bool]
    ids: set[Id]

    def enabled(self) -> None:
        self.arm(True)

    def timer(self, key: bool) -> None:
        self.ping(is_last=key)

    @command
    def arm(self, key: bool) -> None:
        self.timers[key] = self.now + 1

    @command
    def ping(self, is_last: bool = False) -> None:
        self.out.send(self.me, Ping(is_last))

    @command
    def note(self, id: Fresh[Id]) -> None:
        self.ids.add(id)
        self.ping()

    @command
    def twice(self, id: Fresh[Id]) -> None:
        self.note(id)
        self.out.send(self.me, Ping(True))

    @query
    def report(self) -> tuple[frozenset[bool], int]:
        return frozenset(self.heard), len(self.ids)

    @handler
    def hear(self, source: Member, note: Ping) -> None:
        self.heard.add(note.is_last)


class Pinging(Network):
    example_sizes = {Member: 1, Id: 1}

    pingers: dict[Member, Pinger]
    wire: Annotated[Fifo[Member, Ping], Explore(0, 2)]

    def __init__(self) -> None:
        self.pingers = {member: Pinger(None, member, 0) for member in Member}


class NoNoteIsLost(Pinging):
    @invariant
    def each_id_is_pinged(self, member: Member) -> bool:
        pinger, lane = self.pingers[member], self.wire.lanes[member, member, None]
        return not pinger.ids or False in pinger.heard or Ping(False) in lane


class NothingIsSent(Pinging):
    @invariant
    def an_id_sends_nothing(self) -> bool:
        return not any(pinger.ids for pinger in self.pingers.values()) or not self.wire


async def test_a_gateway_carries_the_notes_of_an_inner_command_and_all_later_ones():
    async with Gateway.open(":memory:") as gateway:
        pinger = await (await gateway.register("tax")).enable(Pinger)
        await pinger.twice()
        await settle()
        assert await pinger.report() == ({False, True}, 1)


async def test_a_hook_may_call_a_command_while_another_timer_is_due():
    async with Gateway.open(":memory:", clock=(clock := ManualClock())) as gateway:
        pinger = await (await gateway.register("tax")).enable(Pinger)
        await pinger.arm(False)
        clock.advance(1)
        await settle()
        assert await pinger.report() == ({False, True}, 0)


class Prepared(Pinger):
    def prepare_indexes(self) -> None:
        self.report()


async def test_preparing_the_indexes_may_call_a_query(tmp_path):
    async with Gateway.open(tmp_path / "gateway.db", clock=ManualClock()) as gateway:
        await (await (await gateway.register("tax")).enable(Prepared)).note()
        await settle()
    async with Gateway.open(tmp_path / "gateway.db", clock=ManualClock()) as gateway:
        assert await (await gateway.member("tax")).extension(Prepared).report() == ({False}, 1)


@pytest.mark.parametrize("engine", [geeg.verify, geeg.explore, geeg.test])
def test_a_network_sees_the_notes_of_an_inner_command(engine):
    assert engine(NothingIsSent).verdict == "violated"


def test_a_proof_follows_them():
    assert geeg.prove(NoNoteIsLost).verdict == "proved"


class Poking(NothingIsSent):
    @action
    def poke(self, member: Member) -> None:
        self.pingers[member].ping()


def test_a_network_cannot_lose_notes_by_calling_a_command_itself():
    found = geeg.prove(Poking)
    assert (found.verdict, found.message) == (
        "refused",
        "`out` is connected only during the node's own steps in a Network",
    )
