"""Claims that rest on how large a sort is, or on its being finite or not."""

import pytest
from lift.agreement import load

import geeg

MODELS = load("""
from collections import deque

from geeg import Machine, Refinement, Sort, action, assumption, invariant, require, view

class Rank(Sort, ordered=True): ...

class Ten(Machine):
    ranks: set[Rank]

    @action
    def add(self, rank: Rank) -> None:
        self.ranks.add(rank)

    @invariant
    def few(self) -> bool:
        return len(self.ranks) <= 10

class HasATop(Machine):
    @invariant
    def one_is_greatest(self) -> bool:
        return any(all(a <= b for a in Rank) for b in Rank)

class HasNoTop(HasATop):
    @assumption
    def each_is_exceeded(self, a: Rank) -> bool:
        return any(b > a for b in Rank)

class Tally(Machine):
    ranks: set[Rank]
    count: int = 0

    @action
    def add(self, more: frozenset[Rank]) -> None:
        self.count += len(more - self.ranks)
        self.ranks |= more

    @action
    def drop(self, fewer: frozenset[Rank]) -> None:
        self.count -= len(self.ranks & fewer)
        self.ranks -= fewer

    @invariant
    def is_right(self) -> bool:
        return self.count == len(self.ranks)

class CountsTwice(Tally):
    @action
    def add(self, more: frozenset[Rank]) -> None:
        self.count += len(more)
        self.ranks |= more

class Words(Machine):
    words: set[str]
    is_full: bool = False

    @action
    def check(self) -> None:
        assert not self.is_full
        self.words, self.is_full = set(), False

    @invariant
    def is_full_only_of_every_word(self, word: str) -> bool:
        return not self.is_full or word in self.words

class FewWords(Words):
    @invariant
    def is_full_only_of_every_word(self, word: str) -> bool:
        return not self.is_full or word in self.words or word != "a"

class Queue(Machine):
    ranks: deque[Rank]

    @action
    def put(self, rank: Rank) -> None:
        self.ranks.append(rank)

    @action
    def take(self) -> Rank:
        require(self.ranks)
        return self.ranks.popleft()

class Window(Machine):
    slots: dict[int, Rank]
    head: int = 0
    tail: int = 0

    @action
    def put(self, rank: Rank) -> None:
        self.slots[self.tail] = rank
        self.tail += 1

    @action
    def take(self) -> Rank:
        require(self.head < self.tail)
        self.head += 1
        return self.slots.pop(self.head - 1)

    @invariant
    def is_filled(self) -> bool:
        return self.head <= self.tail and all(at in self.slots for at in range(self.head, self.tail))

class WindowIsAQueue(Refinement[Queue, Window]):
    @view
    def ranks(self) -> deque[Rank]:
        return deque(self.concrete.slots[at] for at in range(self.concrete.head, self.concrete.tail))

class WindowIsABackwardQueue(WindowIsAQueue):
    @view
    def ranks(self) -> deque[Rank]:
        return deque(reversed(super().ranks()))
""")


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("HasATop", "proved"),
        ("HasNoTop", "vacuous"),
        ("Tally", "proved"),
        ("CountsTwice", "not-inductive"),
        ("Words", "proved"),
        ("FewWords", "not-inductive"),
        ("WindowIsAQueue", "proved"),
        ("WindowIsABackwardQueue", "not-inductive"),
    ],
)
def test_the_verdict(name, verdict):
    result = geeg.prove(getattr(MODELS, name))
    assert result.verdict == verdict, result.message


def test_a_number_in_the_code_gives_the_size_of_a_counterexample():
    result = geeg.prove(MODELS.Ten)
    assert (result.verdict, repr(result.scope)) == ("not-inductive", "Rank=11")
