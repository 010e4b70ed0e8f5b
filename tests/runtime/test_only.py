"""A `relay` that names its recipients, beside the other ways of ruling members out."""

from dataclasses import dataclass
from itertools import permutations

import pytest
from runtime.hosting import bodies, channel, everywhere, hosted, only

from geeg.extensions import Amend, Extension, Member, MemberExtension, Message, Only, query

pytestmark = everywhere


@dataclass(frozen=True)
class Some:
    members: frozenset[Member]


class Naming(Extension[Some]):
    def relay(self, message: Message) -> Only:
        return Only(self.config.members)


class NamingToo(Naming): ...


class Excluding(Extension[Some]):
    last: frozenset[Member] = frozenset()

    def relay(self, message: Message) -> Amend:
        return Amend(body=b"amended", excluded=self.config.members)

    def reached(self, message: Message, recipients: frozenset[Member]) -> None:
        self.last = recipients

    @query
    def recipients(self) -> frozenset[Member]:
        return self.last


class Shy(MemberExtension[Some]):
    def pre_deliver(self, message: Message) -> Amend:
        return Amend(excluded=self.config.members)


@pytest.mark.parametrize(
    "stack", list(permutations([(Naming, "sabcdz"), (NamingToo, "sabcez"), (Excluding, "b")]))[::2]
)
@only("memory", why="it is all at the owner")
async def test_every_narrowing_counts_and_neither_the_sender_nor_a_stranger_gets_a_copy(stack):
    async with hosted() as gateway:
        sender, *others, stranger = [await gateway.register(name) for name in "sabcdez"]
        await channel("news", sender, *others)
        await sender.enable(Shy, {"members": ["c"]})
        for cls, names in stack:
            await sender.enable(cls, {"members": list(names)}, on="news")
        await sender.send("news", b"sent")
        got = {member.name: await bodies(member) for member in (sender, *others, stranger)}
        assert {name: each for name, each in got.items() if each} == {"a": [b"amended"]}
        assert await sender.extension(Excluding, on="news").recipients() == {"a"}
