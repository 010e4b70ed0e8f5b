"""Discovery is proved, and seeded bugs are caught."""

import pytest

import geeg
from geeg.extensions import Channel, Member, query
from geeg.extensions.discovery import Discovery
from geeg.extensions.discovery.listings import Wanted
from geeg.proofs.discovery import DiscoveryIsTheDirectory


class Leaky(Discovery):
    @query
    def find_channels(self, caller: Member, having: Wanted = (), prefix: str = "") -> frozenset[Channel]:
        return self.of_channels.find(self.owners, having, prefix)


class Sticky(Discovery):
    def released(self, channel: Channel) -> None:
        self.public.discard(channel)


class Lax(Discovery):
    def require_owner(self, caller: Member, channel: Channel) -> None:
        geeg.require(channel in self.owners)


class SearchShowsPrivateChannels(DiscoveryIsTheDirectory):
    concrete: Leaky


class AttributesOutliveTheChannel(DiscoveryIsTheDirectory):
    concrete: Sticky


class AnyonePublishes(DiscoveryIsTheDirectory):
    concrete: Lax


def test_discovery_is_proved():
    result = geeg.verify(DiscoveryIsTheDirectory, timeout=120)
    assert (result.verdict, result.undecidable, result.unwitnessed, result.laws) == ("proved", 0, [], [])


@pytest.mark.parametrize(
    ("bug", "actions"),
    [
        (SearchShowsPrivateChannels, {"find_channels"}),
        (AttributesOutliveTheChannel, {"released"}),
        (AnyonePublishes, {"describe_channel", "publish", "hide"}),
    ],
)
def test_a_seeded_bug_is_caught(bug, actions):
    result = geeg.prove(bug, timeout=120)
    assert result.verdict in ("violated", "not-inductive"), result.message
    assert result.counterexample.steps[-1].call.partition("(")[0] in actions
