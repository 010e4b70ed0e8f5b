"""Tests an index against its predicate. Proofs see only the predicate, so an index that differs must be caught."""

from collections.abc import Sequence
from typing import Any

import hypothesis
from hypothesis import strategies as st

from geeg.refine.engines.strategies import settings
from geeg.spec.language.indexes import IndexingJournal, Predicate, index_of, keys_matching, scan_values

Values = Sequence[Any] | st.SearchStrategy[Any]

_KEYS = 12


def check_index(predicate: Predicate, items: Values, *arguments: Values, examples: int = 100, seed: int = 0) -> None:
    """Raise `AssertionError` if some writes, undos and questions make a predicate's index give a wrong answer.

    `items` are the values of its first parameter, and `arguments` those of each of the others.
    """
    name = getattr(predicate, "__name__", "the predicate")
    if index_of(predicate) is None:
        raise TypeError(f"{name} has no index: mark it with @indexed(...)")
    outcomes: set[bool] = set()
    key, item = st.integers(0, _KEYS - 1), _strategy(items)
    changes = st.tuples(key, item) | st.tuples(key) | st.sampled_from(["commit", "undo"])
    questions = st.lists(st.tuples(*map(_strategy, arguments)), min_size=1, max_size=3)
    rounds = st.lists(st.tuples(st.lists(changes, max_size=6), questions), min_size=1, max_size=6)

    @hypothesis.seed(seed)
    @settings(examples, hypothesis.Phase.shrink)
    @hypothesis.given(st.lists(item, max_size=_KEYS), rounds)
    def agrees(start: list[Any], rounds: list[Any]) -> None:
        journal = IndexingJournal()
        entries, history = journal.watched(dict(enumerate(start))), [f"entries = {dict(enumerate(start))!r}"]
        for changes, questions in rounds:
            history += [_changed(journal, entries, change) for change in changes]
            for question in questions:
                history.append(f"find({', '.join(map(repr, question))})")
                found = keys_matching(entries, predicate, *question)
                right = scan_values(entries, predicate, *question)
                outcomes.update(key in right for key in entries)
                if found != right:
                    verdict = f"the index of {name} gives the keys {found or '{}'}, and not {right or '{}'}, after:"
                    raise AssertionError("\n    ".join([verdict, *history]))

    agrees()
    if len(outcomes) < 2:
        raise AssertionError(f"{name} {'always' if True in outcomes else 'never'} held: give it other examples")


def _strategy(values: Values) -> st.SearchStrategy[Any]:
    return values if isinstance(values, st.SearchStrategy) else st.sampled_from(values)


def _changed(journal: IndexingJournal, entries: dict[int, Any], change: Any) -> str:
    """Make a change, and say what it was."""
    match change:
        case key, item:
            entries[key] = item
            return f"entries[{key}] = {item!r}"
        case (key,):
            entries.pop(key, None)
            return f"entries.pop({key}, None)"
    getattr(journal, change)()
    return f"{change}()"
