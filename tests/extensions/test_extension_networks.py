"""A network of extensions proves a protocol on the classes that run."""

from typing import Annotated, Final

from runtime.noting import Ask, Blurter, Friend, Grant, Granter, Sentry

import geeg
from geeg import Explore, Fifo, Network, Packet, handler, invariant, reachable
from geeg.extensions import Channel, Id, Life, Member


class Granting(Network):
    clerk: Final[Member]
    sentries: dict[Channel, Sentry]
    granters: dict[Member, Granter]
    wire: Annotated[Fifo[Member | Channel, Ask | Grant], Explore(0, 1)]

    def __init__(self, clerk: Member) -> None:
        self.clerk = clerk
        self.sentries = {channel: Sentry(Friend(clerk), clerk, channel, 0) for channel in Channel}
        self.granters = {member: Granter(None, member, 0) for member in Member}

    @invariant
    def a_grant_was_given(self, channel: Channel, id: Id) -> bool:
        return id not in self.sentries[channel].granted or any((channel, id) in g.given for g in self.granters.values())

    @invariant
    def a_grant_in_flight_was_given(self, clerk: Member, channel: Channel, id: Id) -> bool:
        return Packet(clerk, channel, Grant(id)) not in self.wire or (channel, id) in self.granters[clerk].given

    @invariant
    def notes_go_the_right_way(self) -> bool:
        return all(
            isinstance(p.source, Member) == isinstance(p.to, Channel) == isinstance(p.message, Grant) for p in self.wire
        )

    @invariant
    def a_note_comes_back_only_from_one_that_is_off(self, channel: Channel) -> bool:
        return not self.sentries[channel].refused or any(g.life is Life.OFF for g in self.granters.values())

    @reachable
    def a_message_passes(self, channel: Channel, id: Id) -> bool:
        return id in self.sentries[channel].granted

    @reachable
    def a_note_comes_back(self, channel: Channel, id: Id) -> bool:
        return id in self.sentries[channel].refused


class Forgetful(Granter):
    @handler
    def on_ask(self, source: Channel, note: Ask) -> None:
        self.out.send(source, Grant(note.id))


class Forgetting(Granting):
    granters: dict[Member, Forgetful]

    def __init__(self, clerk: Member) -> None:
        self.clerk = clerk
        self.sentries = {channel: Sentry(Friend(clerk), clerk, channel, 0) for channel in Channel}
        self.granters = {member: Forgetful(None, member, 0) for member in Member}


SMALL = {"Member": 1, "Channel": 1, "Id": 1}


def test_the_protocol_is_proved_and_each_of_its_outcomes_happens():
    assert geeg.prove(Granting, timeout=120).verdict == "proved"
    result = geeg.explore(Granting, sizes=SMALL)
    assert result.verdict == "exhausted" and not result.unwitnessed


def test_a_bug_in_a_handler_is_found():
    assert geeg.prove(Forgetting, timeout=120).verdict == "not-inductive"
    assert geeg.explore(Forgetting, sizes=SMALL).verdict == "violated"


def test_an_extension_with_a_port_can_be_checked_alone():
    assert geeg.prove(Sentry, timeout=120).verdict in ("proved", "vacuous")
    assert "the hook `relay` cannot send" in geeg.prove(Blurter).message
