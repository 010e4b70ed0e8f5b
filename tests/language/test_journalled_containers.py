"""Every mutator of a journalled container does what the built-in's does, and the journal can take it back."""

import copy
import pickle
from collections import Counter, deque

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geeg import Journal, Machine
from geeg.spec.language.containers import WATCHED
from geeg.spec.language.journal import snapshot


class Holder(Machine):
    it: object = None


n = st.integers(-3, 4)
items = st.lists(n, max_size=4)
table = st.dictionaries(n, n, max_size=4)
slices = st.builds(slice, st.none() | n, st.none() | n, st.sampled_from([None, 1, 2, -1]))
SELF = object()
others = items | items.map(set) | items.map(frozenset) | st.just(SELF)
counters = table.map(Counter) | st.just(SELF)

SET = {
    **dict.fromkeys(["add", "discard", "remove"], st.tuples(n)),
    **dict.fromkeys(["pop", "clear"], st.just(())),
    **dict.fromkeys(["update", "difference_update", "intersection_update"], st.lists(others, max_size=2)),
    **dict.fromkeys(["symmetric_difference_update", "__ior__", "__iand__", "__isub__", "__ixor__"], st.tuples(others)),
}
DICT = {
    "__setitem__": st.tuples(n, n),
    "__delitem__": st.tuples(n),
    **dict.fromkeys(["pop", "setdefault"], st.tuples(n) | st.tuples(n, n)),
    **dict.fromkeys(["popitem", "clear"], st.just(())),
    **dict.fromkeys(["update", "__ior__"], st.tuples(table | table.map(lambda d: list(d.items())) | st.just(SELF))),
}
COUNTER = DICT | {
    "setdefault": st.tuples(n, n),
    **dict.fromkeys(["update", "subtract"], st.tuples(table | items | counters)),
    **dict.fromkeys(["__iadd__", "__isub__", "__ior__", "__iand__"], st.tuples(counters)),
}
SEQUENCE = {
    **dict.fromkeys(["append", "remove"], st.tuples(n)),
    **dict.fromkeys(["extend", "__iadd__"], st.tuples(items | st.just(SELF))),
    **dict.fromkeys(["clear", "reverse"], st.just(())),
    "pop": st.just(()) | st.tuples(n),
    "insert": st.tuples(n, n),
    "__imul__": st.tuples(st.integers(-1, 2)),
    "__setitem__": st.tuples(n, n) | st.tuples(slices, items),
    "__delitem__": st.tuples(n | slices),
}
DEQUE = SEQUENCE | {
    **dict.fromkeys(["appendleft", "rotate"], st.tuples(n)),
    "extendleft": st.tuples(items | st.just(SELF)),
    "popleft": st.just(()),
}
MUTATORS = {set: SET, dict: DICT, Counter: COUNTER, list: SEQUENCE | {"sort": st.just(())}, deque: DEQUE}
READERS = {
    "copy", "count", "index", "maxlen", "get", "keys", "values", "items", "fromkeys", "elements", "most_common",
    "total", "union", "intersection", "difference", "symmetric_difference", "issubset", "issuperset", "isdisjoint",
}  # fmt: skip


def watched(value):
    holder = Holder()
    holder.it = value
    return holder, Journal(holder)


def contents(cls):
    return (table if issubclass(cls, dict) else items).map(cls)


def exact(value):
    """A Counter's `==` ignores zeros."""
    return dict(value) if isinstance(value, dict) else copy.copy(value)


def outcome(container, name, arguments):
    arguments = [container if argument is SELF else copy.copy(argument) for argument in arguments]
    try:
        result = getattr(container, name)(*arguments)
    except Exception as error:
        return type(error)
    return SELF if result is container else result


@pytest.mark.parametrize("cls", WATCHED)
def test_every_mutator_is_listed(cls):
    in_place = {"__iadd__", "__isub__", "__imul__", "__ior__", "__iand__", "__ixor__", "__setitem__", "__delitem__"}
    names = {name for name in dir(cls) if not name.startswith("_") or name in in_place}
    assert names - READERS == set(MUTATORS[cls])


@pytest.mark.parametrize(("cls", "name"), [(cls, name) for cls in MUTATORS for name in MUTATORS[cls]])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_a_mutator_agrees_with_the_built_in_and_is_undone(cls, name, data):
    plain = data.draw(contents(cls))
    before = exact(plain)
    holder, journal = watched(copy.copy(plain))
    earlier = snapshot(holder)
    arguments = data.draw(MUTATORS[cls][name])
    got = outcome(holder.it, name, arguments)
    if (cls, name) == (set, "pop") and plain:
        plain.remove(got)
    else:
        assert got == outcome(plain, name, arguments)
    assert exact(holder.it) == exact(plain)
    assert exact(earlier().it) == before
    journal.undo()
    assert exact(holder.it) == before


@pytest.mark.parametrize("cls", MUTATORS)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_a_series_of_writes_is_undone_to_any_mark(cls, data):
    holder, journal = watched(data.draw(contents(cls)))
    marks = []
    for name in data.draw(st.lists(st.sampled_from(sorted(MUTATORS[cls])), max_size=6)):
        marks.append((len(journal), exact(holder.it)))
        outcome(holder.it, name, data.draw(MUTATORS[cls][name]))
    for mark, state in reversed(marks):
        journal.undo(mark)
        assert exact(holder.it) == state


@pytest.mark.parametrize("value", [{1}, {1: 2}, Counter({1: 2}), [1], deque([1])], ids=repr)
def test_what_is_derived_from_a_watched_container_is_plain(value):
    holder, _ = watched(copy.copy(value))
    assert type(holder.it) is WATCHED[type(value)]
    for derived in (
        holder.it.copy(),
        copy.copy(holder.it),
        copy.deepcopy(holder.it),
        pickle.loads(pickle.dumps(holder.it)),
    ):
        assert (type(derived), derived) == (type(value), value)
    assert repr(holder.it) == repr(value)


def test_a_container_stored_in_a_step_keeps_its_other_names_until_the_commit():
    holder, journal = watched({})
    inner = holder.it["key"] = set()
    inner.add(1)
    assert holder.it == {"key": {1}}
    journal.commit()
    holder.it["key"].add(2)
    journal.undo()
    assert holder.it == {"key": {1}}


def test_the_journal_says_when_it_cannot_see_every_write():
    assert watched({1: [2]})[1].complete
    assert not watched({1: bytearray()})[1].complete


def test_a_generator_sees_each_item_stored_before_it_gives_the_next():
    class Grower(Machine):
        items: list[int]
        sizes: dict[int, int]

    machine = Grower()
    Journal(machine)
    machine.items.extend(len(machine.items) for _ in range(2))
    machine.sizes.update((key, len(machine.sizes)) for key in (5, 6))
    assert (machine.items, machine.sizes) == ([0, 1], {5: 0, 6: 1})
