"""A StrEnum, a Literal of texts and a NamedTuple, through each engine, a trace and a gateway's file."""

import asyncio
import json
from enum import Enum, StrEnum
from typing import Literal, NamedTuple

import pytest
from native.searching import compare_searches
from native.test_compiled_search import lifted

import geeg
from geeg import Gateway, Machine, Refusal, Sort, action, invariant, require
from geeg.core.runtime.codec import Misfit, codec_of
from geeg.core.runtime.extend.plain import imported
from geeg.core.runtime.limits import Limits
from geeg.core.runtime.serve.values import as_json, with_bytes
from geeg.core.runtime.store.forms import form_of, loose, typed
from geeg.extensions import Extension, Member, command, query
from geeg.refine.engines.data import from_data, to_data
from geeg.spec.language.annotations import type_of


class Guest(Sort): ...


class Stage(StrEnum):
    """One's text is the other's name."""

    NEW = "PAID"
    PAID = "paid"


Size = Literal["small", "large"]


class Order(NamedTuple):
    guest: Guest
    size: Size
    stage: Stage = Stage.NEW


class Cafe(Machine):
    orders: set[Order]
    last: Literal["small", "large", None] = None

    @action
    def order(self, guest: Guest, size: Size) -> None:
        require(all(other != guest for other, _, _ in self.orders))
        self.orders.add(Order(guest, size))

    @action
    def pay(self, order: Order) -> None:
        require(order in self.orders and order.stage != "paid")
        self.orders.remove(order)
        self.orders.add(order._replace(stage=Stage.PAID))
        self.last = order.size

    @invariant
    def each_has_one(self, a: Order, b: Order) -> bool:
        return not (a in self.orders and b in self.orders and a.guest == b.guest) or a == b


class EqualsItsTuple(Cafe):
    @invariant
    def none_is_large_and_paid(self, guest: Guest) -> bool:
        return all(order != (guest, "large", "paid") for order in self.orders)


class LeavesItsRange(Cafe):
    @action
    def spill(self) -> None:
        require(self.last == "large")
        self.last = "huge"


class NeedsTheRange(Machine):
    size: str = "small"

    @action
    def choose(self, size: Literal["small", "large", "huge"]) -> None:
        require(size != "huge")
        self.size = size

    @invariant
    def is_listed(self) -> bool:
        return self.size in ("small", "large")


class HasOneMore(NeedsTheRange):
    @action
    def choose(self, size: Literal["small", "large", "tiny"]) -> None:
        self.size = size


def test_each_search_counts_the_same_states():
    """Each guest has none of the four orders, or one. The last size is that of any order that is paid."""
    states = 3**3 + 2 * (5**3 - 4**3)
    assert compare_searches(*lifted(Cafe)) == ("exhausted", states)
    assert geeg.explore(Cafe, symmetry=True).states == 10 + 2 * (35 - 20)
    assert not geeg.explore(Cafe).limits


@pytest.mark.parametrize("cls", [Cafe, NeedsTheRange])
def test_it_is_proved(cls):
    assert geeg.prove(cls, jobs=1).verdict == "proved"


@pytest.mark.parametrize(("cls", "steps"), [(EqualsItsTuple, 2), (LeavesItsRange, 3), (HasOneMore, 1)])
def test_each_engine_finds_the_bug(cls, steps):
    assert compare_searches(*lifted(cls))[0] == "violated"
    assert geeg.prove(cls, jobs=1).verdict in ("not-inductive", "violated")
    assert geeg.prove(cls, depth=3).steps == geeg.explore(cls).steps == steps
    assert geeg.test(cls).verdict == "violated"


def test_a_counterexample_is_python_and_data():
    found = geeg.explore(EqualsItsTuple).counterexample
    assert found.steps[1].call == "pay(Order(guest=Guest(0), size='large', stage=Stage.NEW))"
    [order] = found.run.calls[1].arguments
    assert repr(from_data(json.loads(json.dumps(to_data(order))), type_of(Order))) == repr(order)


class Note(NamedTuple):
    sender: Member
    size: Size
    stage: Stage = Stage.NEW


class Notes(Extension[None]):
    notes: dict[Stage, Note]

    @command
    def keep(self, caller: Member, note: Note) -> None:
        self.notes[note.stage] = note

    @query
    def kept(self, caller: Member, stage: Stage) -> Note:
        return self.notes[stage]


def test_an_extension_keeps_them_in_its_file(tmp_path):
    async def main():
        async with Gateway.open(tmp_path / "gateway.db") as gateway:
            tax = await gateway.register("tax")
            await tax.create("c")
            notes = await tax.enable(Notes, on="c")
            await notes.keep(Note("a", "large"))
            await notes.keep(["b", "small", "paid"])
            with pytest.raises(Refusal, match="'small' or 'large'"):
                await notes.keep(Note("a", "huge"))
        async with Gateway.open(tmp_path / "gateway.db") as gateway:
            notes = (await gateway.member("tax")).extension(Notes, on="c")
            return [await notes.kept(stage) for stage in Stage]

    assert repr(asyncio.run(main())) == repr([Note("a", "large"), Note("b", "small", Stage.PAID)])


class Tone(str, Enum):  # noqa: UP042
    """An f-string shows its name, and not its text."""

    LOUD = "loud"


class Echo(Extension[None]):
    @query
    def greet(self, tone: str) -> str:
        return f"{tone}!"

    @query
    def is_everyone(self, who: Literal["all"] | Member) -> bool:
        return who == "all"

    @query
    def same(self, size: Size | None, mark: Literal[b"x"]) -> tuple[Size | None, bytes]:
        return size, mark


async def test_a_text_enters_an_extension_as_its_proof_took_it():
    async with Gateway.open(":memory:") as gateway:
        tax = await gateway.register("tax")
        await tax.create("c")
        echo = await tax.enable(Echo, on="c")
        assert await echo.greet(Tone.LOUD) == "loud!"
        assert [await echo.is_everyone(who) for who in ("all", "tax")] == [True, False]
        assert await echo.same("small", bytearray(b"x")) == ("small", b"x")
        with pytest.raises(Refusal, match="'small' or 'large'"):
            await echo.same("huge", b"x")


@pytest.mark.parametrize(
    ("annotation", "given", "meant"),
    [
        (Literal[b"x"], "x", b"x"),
        (Literal[b"x"], {"base64": "eA=="}, b"x"),
        (Literal["none"] | bytes, "none", "none"),
        (Literal["none"] | bytes, "x", b"x"),
    ],
)
def test_json_and_toml_give_bytes_for_a_literal(annotation, given, meant):
    assert with_bytes(given, type_of(annotation), None) == meant


def test_an_application_means_a_members_text_and_gets_it_back():
    assert imported("PAID", type_of(Stage), "stage", Limits()) is Stage.NEW
    assert imported("NEW", type_of(Stage), "stage", Limits()) is Stage.NEW
    assert as_json(Note("a", "large")) == {"sender": "a", "size": "large", "stage": "PAID"}


class Bar(Machine):
    wanted: Literal["espresso", "ristretto"]
    is_served: bool = False

    def __init__(self, wanted: Literal["espresso", "ristretto"]) -> None:
        self.wanted = wanted

    @action
    def serve(self, text: str) -> None:
        self.is_served = text == self.wanted

    @invariant
    def is_never_served(self) -> bool:
        return not self.is_served


def test_random_runs_try_a_text_that_only_a_type_has():
    assert geeg.test(Bar).verdict == "violated"


def test_a_migration_reads_them_and_minds_the_range():
    kind, note = type_of(Note), Note(Member("a"), "large")
    fields = loose(codec_of(kind).pack(note), form_of(kind))
    assert repr(typed(fields, kind, "note")) == repr(note)
    assert typed({"sender": Member("a"), "size": "large"}, kind, "note").stage is Stage.NEW
    assert form_of(type_of(Size)) != form_of(type_of(Literal["small"]))
    with pytest.raises(Misfit, match="out of its range"):
        typed(fields | {"size": "huge"}, kind, "note")
