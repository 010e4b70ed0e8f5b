"""`test` lifts nothing, but it refuses a model that it sees break the language's rules."""

import re
from functools import cached_property

import pytest
from specimens import Item

import geeg
from geeg import Machine, Refinement, action, assumption, invariant, reachable, step


class Tray(Machine):
    items: set[Item]

    @action
    def put(self, item: Item) -> None:
        self.items.add(item)

    @invariant
    def ok(self) -> bool:
        return len(self.items) <= len(Item)

    def is_empty(self):
        return not self.items


class Generator(Tray):
    @invariant
    def ok(self):
        return (item not in self.items for item in Item)


class GeneratorInAPart(Machine):
    trays: dict[Item, Generator]

    def __init__(self) -> None:
        self.trays = {item: Generator() for item in Item}


class Maps(Tray):
    @invariant
    def ok(self):
        return map(self.items.__contains__, Item)


class Uncalled(Tray):
    @reachable
    def empty(self):
        return self.is_empty


class WithAReason(Tray):
    @invariant
    def ok(self):
        return not self.items, "it stays empty"


class Clears(Tray):
    @invariant
    def ok(self):
        self.items.clear()
        return True


class PopsAndFails(Tray):
    @invariant
    def ok(self):
        return not self.items or self.items.pop() is None


class ReachesByWriting(Tray):
    @reachable
    def full(self):
        self.items.update(Item)
        return True


class AssumesByWriting(Tray):
    @assumption
    def full(self):
        self.items.update(Item)
        return True


class Misspelt(Tray):
    @action
    def clear(self) -> None:
        self.itmes = set()


class MisspeltAtFirst(Tray):
    def __init__(self) -> None:
        self.itmes = set()


class Follows(Refinement[Tray, Tray]):
    history: set[Item]

    @step(Tray.put)
    def put(self, item: Item) -> None:
        self.history.add(item)
        self.abstract.put(item)


class WritesConcrete(Follows):
    @step(Tray.put)
    def put(self, item: Item) -> None:
        items = self.concrete.items
        items.discard(item)
        self.abstract.put(item)


class WritesAbstract(Follows):
    @step(Tray.put)
    def put(self, item: Item) -> None:
        self.abstract.put(item)
        self.abstract.items = set()


@pytest.mark.parametrize(
    ("cls", "message"),
    [
        (Generator, "`ok` returns a generator, which is always true"),
        (GeneratorInAPart, "`trays.ok` returns a generator, which is always true"),
        (Maps, "`ok` returns a map, which is always true"),
        (Uncalled, "`empty` returns a method, which is always true"),
        (WithAReason, "`ok` returns a tuple, which is always true"),
        (Clears, "`ok` changes the state"),
        (PopsAndFails, "`ok` changes the state"),
        (ReachesByWriting, "`full` changes the state"),
        (AssumesByWriting, "`full` changes the state"),
        (Misspelt, "`itmes` is not a field of Misspelt"),
        (MisspeltAtFirst, "`itmes` is not a field of MisspeltAtFirst"),
        (WritesConcrete, "`put` writes to the concrete machine"),
        (WritesAbstract, "`put` writes to the abstract machine"),
    ],
)
def test_a_broken_rule_is_refused(cls, message):
    result = geeg.test(cls, runs=1)
    assert (result.verdict, result.message, result.span.file) == ("refused", message, __file__)


@pytest.mark.parametrize("engine", [geeg.explore, geeg.prove, geeg.verify])
def test_no_engine_passes_a_claim_that_is_always_true(engine):
    assert engine(WithAReason).verdict == "refused"


class Idiomatic(Tray):
    def __init__(self) -> None:
        assert self.pattern

    @cached_property
    def pattern(self):
        return re.compile(r"\d")

    @property
    def only(self):
        return min(self.items, key=repr)

    @only.setter
    def only(self, item):
        self.items = {item}

    @action
    def keep(self, item: Item) -> None:
        self.only = item

    @invariant
    def ok(self):
        return self.pattern.match(str(len(self.items))) and (self.items or True)


@pytest.mark.parametrize("cls", [Follows, Idiomatic])
def test_what_keeps_the_rules_is_run(cls):
    assert geeg.test(cls, runs=20).verdict == "tested"
