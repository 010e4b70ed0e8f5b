"""Every value of every type comes back from JSON as it went in."""

import json
from collections import Counter, deque
from dataclasses import dataclass
from datetime import date
from enum import Enum, IntEnum
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geeg import Cycle, Oracle, Sort
from geeg.refine.engines.data import Misfit, from_data, to_data
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.source import show
from geeg.refine.engines.strategies import strategy
from geeg.spec.language import types as t
from geeg.spec.language.annotations import type_of


class Room(Sort): ...


class Hall(Sort): ...


class Colour(Enum):
    RED = 1
    GREEN = "g"


@dataclass(frozen=True)
class Note:
    value: bytes
    room: Room | None


@dataclass(frozen=True)
class Nothing: ...


class Level(IntEnum):
    LOW = 1


@dataclass
class Loose:
    levels: list[Level]
    weight: float


ATOMS = [bool, int, str, bytes, None, Room, Hall, Colour, Note, Nothing, Cycle[Room], Oracle[bool], Literal[0, 1, 2]]
FROZEN = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda parts: tuple[*parts] if parts else tuple[()])
        | inner.map(lambda item: frozenset[item])
        | inner.map(lambda item: tuple[item, ...])
        | st.tuples(inner, inner).map(lambda pair: (pair[0] or Nothing) | pair[1])
    ),
    max_leaves=4,
)
ANNOTATIONS = st.recursive(
    FROZEN | FROZEN.map(lambda item: set[item]) | FROZEN.map(lambda item: Counter[item]),
    lambda inner: (
        inner.map(lambda item: list[item])
        | inner.map(lambda item: deque[item])
        | st.tuples(FROZEN, inner).map(lambda pair: dict[*pair])
    ),
    max_leaves=2,
)
KINDS = ANNOTATIONS.map(type_of).filter(lambda kind: not any(isinstance(part, t.Foreign) for part in t.within(kind)))


def stored(value, kind):
    return from_data(json.loads(json.dumps(to_data(value), allow_nan=False)), kind)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(KINDS.flatmap(lambda kind: st.tuples(st.just(kind), strategy(kind, Scope()))))
def test_a_value_of_any_type_comes_back(pair):
    kind, value = pair
    back = stored(value, kind)
    assert (back, show(back)) == (value, show(value))


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (int, -(10**5000)),
        (int, 2**53),
        (int, True),
        (str, "\udcff\x00"),
        (set[Room], frozenset({Room(1)})),
        (Counter[Room], Counter({Room(0): 0, Room(1): -1})),
        (float, float("inf")),
        (Literal["a", "b"], "b"),
        (dict[str, Loose], {"a": Loose([Level.LOW], 0.1)}),
    ],
    ids=lambda _: "",
)
def test_a_rare_value_comes_back(annotation, value):
    back = stored(value, type_of(annotation))
    assert back == value and type(back) is type(value)


def test_an_object_with_no_form_as_data_is_refused():
    with pytest.raises(Misfit, match="a date cannot be stored"):
        to_data([date.min])


@pytest.mark.parametrize(
    ("value", "annotation", "words"),
    [
        ({Room(0)}, set[Hall], "the sort Room is not of the type Hall"),
        (Colour.RED, Room | None, "the enum Colour.RED is not"),
        ((1, 2), tuple[int, int, int], "is not of the type tuple"),
        (1, bool, "1 is not of the type bool"),
        ("a", bytes, "is not of the type bytes"),
    ],
)
def test_data_of_another_type_is_refused(value, annotation, words):
    with pytest.raises(Misfit, match=words):
        stored(value, type_of(annotation))


TAGS = st.sampled_from("int bytes float sort enum record machine value set tuple dict counter cycle room".split())  # noqa: SIM905
JUNK = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "", "Room", "Note", "Colour", "Loose", "RED", "0x1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TAGS, inner, max_size=2),
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(JUNK, KINDS | st.just(type_of(Loose)))
def test_damaged_data_is_a_value_or_a_misfit(data, kind):
    try:
        value = from_data(data, kind)
    except Misfit:
        return
    assert stored(value, kind) == value
