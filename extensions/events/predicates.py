"""What a model asks of filters and events in their stored forms. None raises.

A text that is no filter matches nothing, and bytes that are no event match nothing.
"""

from collections.abc import Iterable
from typing import Any

from geeg.extensions.events.covering import Covered, Coverers, encloses
from geeg.extensions.events.encoding import read_event, write_event
from geeg.extensions.events.errors import EventError
from geeg.extensions.events.matcher import Matcher
from geeg.extensions.events.regions import region_of, tree_of
from geeg.extensions.events.trees import holds
from geeg.spec.language import Index, indexed, law, opaque

EXAMPLES = ("n > 0", "n > 1", write_event({"n": 1}), write_event({"n": 2}))
"""For a model's `example_values`. The first filter covers the second."""


class _Matching(Index):
    def __init__(self) -> None:
        self._matcher = Matcher()

    def add(self, key: Any, item: str) -> None:
        self._matcher.add(key, item)

    def remove(self, key: Any, item: str) -> None:
        self._matcher.remove(key)

    def find(self, event: bytes) -> Iterable[Any]:
        try:
            return self._matcher.match(read_event(event))
        except EventError:
            return ()


@indexed(_Matching)
@opaque
def matches(filter: str, event: bytes) -> bool:
    try:
        return holds(tree_of(filter), read_event(event))
    except EventError:
        return False


@indexed(Coverers)
@opaque
def covers(wide: str, narrow: str) -> bool:
    """Quick, and conservative: it may deny a covering that is true."""
    return wide == narrow or encloses(region_of(wide), region_of(narrow))


@indexed(Covered)
def is_covered_by(narrow: str, wide: str) -> bool:
    return covers(wide, narrow)


@law
def covering_is_sound(wide: str, narrow: str, event: bytes) -> bool:
    return not (covers(wide, narrow) and matches(narrow, event)) or matches(wide, event)
