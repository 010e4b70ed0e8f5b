"""What an audit must answer. It has the entries, and no index."""

from collections.abc import Iterator
from dataclasses import dataclass

from geeg.extensions import Extension, Id, Member, Message, query
from geeg.extensions.audit.entries import ORIGIN, Entry, Head, PageSize, digest
from geeg.spec.language import invariant, require


@dataclass(frozen=True)
class Search:
    sender: Member | None
    since: int
    until: int | None
    start: int

    def matches(self, entry: Entry) -> bool:
        return (
            (self.sender is None or entry.sender == self.sender)
            and self.since <= entry.time
            and (self.until is None or entry.time < self.until)
            and self.start <= entry.number
        )


class History(Extension[None]):
    """Each message that is distributed or bounced adds one entry at the end, and nothing else changes the history."""

    history: dict[Id, Entry]
    """Their numbers give the order."""
    latest: Head = Head(0, ORIGIN)

    def distributed(self, message: Message) -> None:
        self.record(message, None)

    def bounced(self, message: Message, reason: str) -> None:
        self.record(message, reason)

    def record(self, m: Message, reason: str | None) -> None:
        assert m.id not in self.history, "no entry is ever replaced"
        n, previous = self.latest.count, self.latest.hash
        hash = digest(n, self.now, m, reason, previous)
        self.history[m.id] = Entry(n, self.now, m.id, m.sender, m.channel, m.body, m.headers, reason, previous, hash)
        self.latest = Head(n + 1, hash)

    @query
    def head(self) -> Head:
        return self.latest

    @query
    def find(self, id: Id) -> Entry | None:
        return self.history.get(id)

    @query
    def page(self, search: Search, limit: PageSize, answer: tuple[Entry, ...]) -> tuple[Entry, ...]:
        """Only one answer is allowed: the first `limit` entries that match, in order."""
        end = self.latest.count

        def is_match_between(low: int, high: int) -> bool:
            return any(search.matches(e) and low < e.number < high for e in self.history.values())

        if answer:
            first, last = answer[0].number, answer[len(answer) - 1].number
            require(not is_match_between(-1, first), "it starts at the first match")
            require(len(answer) == limit or not is_match_between(last, end), "it is full, or ends at the last")
            require(not any(is_match_between(a.number, b.number) for a, b in neighbours(answer)), "it skips none")
        else:
            require(not is_match_between(-1, end), "it is empty only if nothing matches")
        require(all(a.number < b.number for a, b in neighbours(answer)), "they are in order")
        require(all(search.matches(e) for e in answer), "they match")
        require(len(answer) <= limit, "a page keeps to its limit")
        require(all(self.history.get(e.id) == e for e in answer), "its entries are in the history")
        return answer

    @invariant
    def entries_are_under_their_ids_and_counted(self) -> bool:
        return all(e.id == id and 0 <= e.number < self.latest.count for id, e in self.history.items())

    @invariant
    def time_never_goes_back(self) -> bool:
        entries = self.history.values()
        return all(a.time <= b.time <= self.now for a in entries for b in entries if a.number <= b.number)


def neighbours(page: tuple[Entry, ...]) -> Iterator[tuple[Entry, Entry]]:
    return ((page[at], page[at + 1]) for at in range(len(page) - 1))
