"""The audit gives the answers of a plain history, in two steps: its search finds the right place, and from that place
its indexes give the right page. A third proof shows that a history is a hash chain."""

from typing import TypeVar

from geeg.extensions import Headers, Id, Member, Message, query
from geeg.extensions.audit.entries import ORIGIN, Entry, Head, PageSize, digest
from geeg.extensions.audit.log import Audit, Lane
from geeg.extensions.audit.spec import History, Search
from geeg.spec.language import Refinement, invariant, require, step, view


class Indexed(Audit):
    """The audit without its search: `page` is told where to begin."""

    @query
    def page(self, search: Search, limit: PageSize, low: int) -> tuple[Entry, ...]:  # type: ignore[override]
        lane, length = search.sender, self.length(search.sender)
        require(0 <= low <= length)
        require(low == 0 or self.is_early(lane, low - 1, search.since, search.start))
        require(low == length or not self.is_early(lane, low, search.since, search.start))
        return self.take(lane, low, search.until, limit)[:limit]  # The slice has the prover compare pages by index.

    @invariant
    def each_place_is_filled(self, lane: Lane, place: int) -> bool:
        return self.length(lane) >= 0 and ((lane, place) in self.lanes) == (0 <= place < self.length(lane))

    @invariant
    def each_place_has_an_entry(self) -> bool:
        return all(id in self.entries for id in self.lanes.values())


AnyAudit = TypeVar("AnyAudit", bound=Audit)


class FindsItsPlace(Refinement[Indexed, AnyAudit]):
    survivors = dict.fromkeys(
        (
            "Audit.seek: fan ** * -> fan",
            "Audit.seek: 4 -> 5",
            "Audit.seek: 3 -> 4",
            "Audit.seek: 2 -> 3",
            "Audit.seek: 1 -> 2",
            "Audit.seek: * // stride + 1 -> * // stride",
            "Audit.seek: drop low += *",
            "Audit.seek: max(*) -> min(*)",
            "Audit.seek: if self.is_early(lane, low + k * stride - 1, since, start) -> False",
        ),
        "It finds the same place. Only the number of entries that it reads can differ, and no claim is about cost.",
    )

    @step(Audit.page)
    def page(self, sender: Lane, since: int, until: int | None, start: int, limit: PageSize) -> None:
        self.abstract.page(Search(sender, since, until, start), limit, self.concrete.seek(sender, since, start))

    @view
    def entries(self) -> dict[Id, Entry]:
        return self.concrete.entries

    @view
    def last_hash(self) -> str:
        return self.concrete.last_hash

    @view
    def lanes(self) -> dict[tuple[Lane, int], Id]:
        return self.concrete.lanes

    @view
    def lengths(self) -> dict[Lane, int]:
        return self.concrete.lengths

    @view
    def places(self) -> dict[Id, int]:
        return self.concrete.places


class AuditFindsItsPlace(FindsItsPlace[Audit]): ...


class Narrow(Audit):
    fan = 2


class AuditStridesToItsPlace(FindsItsPlace[Narrow]):
    """The same with strides so short that a run of a few messages takes one."""

    example_sizes = {Id: 5, Member: 1, Headers: 1}


class AuditIsTheHistory(Refinement[History, Indexed]):
    survivors = {
        "Indexed.page: *": "It never runs. As the spec of AuditFindsItsPlace, it can refuse no more than it does."
    }

    @view
    def history(self) -> dict[Id, Entry]:
        return self.concrete.entries

    @view
    def latest(self) -> Head:
        return Head(self.concrete.length(None), self.concrete.last_hash)

    @step(Indexed.page)
    def page(self, search: Search, limit: PageSize, *, result: tuple[Entry, ...]) -> None:
        self.abstract.page(search, limit, result)

    @invariant
    def each_entry_has_a_place(self) -> bool:
        audit = self.concrete
        return all(
            id in audit.places and 0 <= audit.places[id] < audit.length(entry.sender)
            for id, entry in audit.entries.items()
        )

    @invariant
    def places_follow_the_history(self, a: Id, b: Id) -> bool:
        entries, places = self.concrete.entries, self.concrete.places
        if a not in entries or b not in entries or entries[a].sender != entries[b].sender:
            return True
        return (places.get(a, 0) < places.get(b, 0)) == (entries[a].number < entries[b].number)

    @invariant
    def each_place_has_the_right_entry(self, lane: Lane, place: int) -> bool:
        audit = self.concrete
        if (lane, place) not in audit.lanes:
            return True
        id = audit.lanes[lane, place]
        if (entry := audit.entries.get(id)) is None:
            return False
        return entry.number == place if lane is None else entry.sender == lane and audit.places.get(id) == place


class AuditIsChained(History):
    survivors = dict.fromkeys(
        ("Search.matches: *", "neighbours: *", "History.page*", "History.find: *"),
        "It is the spec of a query, which writes nothing. AuditIsTheHistory holds the audit to it.",
    ) | dict.fromkeys(
        ("History.*: drop self.record(*", "History.record: drop self.history*", "History.record: 1 -> 2"),
        "It is the spec. AuditIsTheHistory's views tie these writes to the audit's own.",
    )

    @invariant
    def each_hash_covers_its_whole_entry(self) -> bool:
        return all(
            e.hash
            == digest(e.number, e.time, Message(e.id, e.sender, e.channel, e.body, e.headers), e.reason, e.previous)
            for e in self.history.values()
        )

    @invariant
    def the_first_entry_names_the_origin(self) -> bool:
        if self.latest.count <= 0:
            return self.latest == Head(0, ORIGIN)
        return all(entry.previous == ORIGIN for entry in self.history.values() if entry.number == 0)

    @invariant
    def each_later_entry_names_the_one_before(self) -> bool:
        entries = self.history.values()
        return all(b.previous == a.hash for a in entries for b in entries if b.number == a.number + 1)

    @invariant
    def the_head_names_the_last(self) -> bool:
        return all(e.hash == self.latest.hash for e in self.history.values() if e.number == self.latest.count - 1)
