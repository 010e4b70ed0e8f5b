"""A running extension answers from its index, which follows a failed command and a restart."""

import pytest

from geeg import Gateway, Refusal, indexed, keys_matching
from geeg.extensions import MemberExtension, command, query
from geeg.extensions.events.predicates import matches
from geeg.extensions.events.spaces import EventSpace
from geeg.spec.language.indexes import index_of


@indexed(index_of(matches))
def never_scanned(filter, event):
    raise AssertionError


class Table(MemberExtension):
    filters: dict[int, str]

    @command
    def put(self, key: int, filter: str, event: bytes) -> None:
        """Fails, after asking, unless the event matches."""
        self.filters[key] = filter
        assert key in keys_matching(self.filters, never_scanned, event)

    @query
    def find(self, event: bytes) -> frozenset[int]:
        return frozenset(keys_matching(self.filters, never_scanned, event))


async def test_an_index_follows_a_failure_and_a_restart(tmp_path):
    low, high = (EventSpace(n=int).event({"n": n}) for n in (0, 9))
    async with Gateway.open(tmp_path / "gateway.db") as gateway:
        table = await (await gateway.register("firm")).enable(Table)
        await table.put(1, "n < 5", low)
        await table.put(2, "has n", low)
        for key in (1, 3):
            with pytest.raises(Refusal):
                await table.put(key, "n > 5", low)
        assert [await table.find(low), await table.find(high)] == [{1, 2}, {2}]
    async with Gateway.open(tmp_path / "gateway.db") as gateway:
        table = (await gateway.member("firm")).extension(Table)
        assert [await table.find(low), await table.find(high)] == [{1, 2}, {2}]
