"""A state as a flat table from paths to values, in which two states are easy to compare."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any

from geeg.refine.engines.source import Writer, show
from geeg.spec.language import Lanes, Node, Refinement
from geeg.spec.language.model import ISSUED
from geeg.spec.language.state import ABSENT, State, is_frozen, state_of

Facts = dict[str, str]

REMOVED = "(removed)"
_EMPTY = {"set()", "frozenset()", "deque([])", "[]", "()", "{}", "Counter({})"}
_DEEPEST = 8
"""Objects from outside the language can refer to each other in a circle."""

_CONTAINERS = (set, frozenset, dict, list, deque, tuple)
_FACTS, _ENTRIES, _ITEMS, _CHARACTERS = 2000, 200, 16, 200
"""The most that a glimpse has: facts, entries of a dict, items of another container, and characters of a text."""


def facts_of(value: Any, path: str = "") -> Facts:
    """It leaves out an abstract field that a refinement ties to the concrete one, while the two agree."""
    facts = {path.removeprefix("."): text for path, text in _facts(value, path, 0)}
    abstract = value.abstract if isinstance(value, Refinement) else None
    for name in getattr(abstract, "_tied", ()):
        if getattr(abstract, name, None) == getattr(value.concrete, name, ABSENT):
            tied = f"abstract.{name}"
            facts = {path: text for path, text in facts.items() if path != tied and not nested(path, tied)}
    return facts


def glimpse(value: Any, path: str = "") -> Facts:
    """The facts of a state of any size, in little time: it writes only the start of whatever is large."""
    facts = islice(_facts(value, path, 0, _abridged, _ENTRIES), _FACTS)
    return {path.removeprefix("."): text for path, text in facts}


def changes(before: Facts, after: Facts) -> Facts:
    """What is new or different, and `(removed)` for what is gone."""
    changed = {path: text for path, text in after.items() if before.get(path) != text}
    return changed | dict.fromkeys(_apart([path for path in before if path not in after], changed), REMOVED)


def applied(before: Facts, changed: Facts) -> Facts:
    """The facts after some `changes`."""
    kept = {path: before[path] for path in _apart(before, changed.keys() - before.keys())}
    return {path: text for path, text in (kept | changed).items() if text != REMOVED}


def _apart(paths: Collection[str], others: Collection[str]) -> Collection[str]:
    """Those that neither lie within one of the others nor hold one."""
    if not (paths and others):
        return paths
    holders = {outer for other in others for outer in _around(other)}
    return [path for path in paths if path not in holders and not any(outer in others for outer in _around(path))]


def _around(path: str) -> list[str]:
    """The paths in which it is nested."""
    return [path[: found.start()] for found in re.finditer(r"[.\[]", path)]


def notable(facts: Facts) -> Facts:
    """Without empty containers."""
    return {path: text for path, text in facts.items() if text not in _EMPTY}


def nested(inner: str, outer: str) -> bool:
    return inner.startswith((f"{outer}[", f"{outer}."))


def _facts(
    value: Any, path: str, depth: int, write: Callable[[Any], str] = show, most: int | None = None
) -> Iterator[tuple[str, str]]:
    if most is not None and isinstance(value, dict) and len(value) > most:
        yield f"{path}[…]", f"{len(value):,} entries"
        full = (pair for pair in value.items() if not (isinstance(pair[1], _CONTAINERS) and not pair[1]))
        if not (value := dict(islice(full, most // 10))):
            return
    parts = _parts(value) if depth < _DEEPEST else None
    if depth and parts and isinstance(value, Node) and _is_in_its_place(value, path):
        del parts[".me"]
        if not parts:
            return
    for suffix, part in (parts or {}).items():
        yield from _facts(part, path + suffix, depth + 1, write, most)
    if not parts:
        yield path, "{}" if isinstance(value, defaultdict) else write(value)


def _is_in_its_place(node: Node[Any], path: str) -> bool:
    """Whether its path tells its address: it is a single node, or it is under that key."""
    return "me" in vars(node) and (node.me is node._address or path.endswith(f"[{show(node.me)}]"))


class _Route(tuple[Any, Any, Any]):
    """The key of a lane, as its two ends and any third part that tells it from the other lanes between them."""

    def __repr__(self) -> str:
        source, to, lane = self
        return f"{show(source)} -> {show(to)}" + ("" if lane is None else f", {show(lane)}")


class _Abridger(Writer):
    """Writes the first items of each container, and a few hundred values in all."""

    _left = 300

    def value(self, value: Any) -> str:
        self._left -= 1
        if self._left < 0:
            return "…"
        if isinstance(value, str | bytes) and len(value) > _CHARACTERS:
            return f"{value[:_CHARACTERS]!r}… of {len(value):,}"
        cls = getattr(value, "_plain", type(value))
        if cls not in (*_CONTAINERS, Counter) or len(value) <= _ITEMS:
            return super().value(value)
        first = dict(islice(value.items(), _ITEMS)) if isinstance(value, dict) else islice(value, _ITEMS)
        return f"{len(value):,} items, among them {super().value(cls(first))}"


def _abridged(value: Any) -> str:
    return _Abridger().value(value)


def _parts(value: Any) -> dict[str, Any] | None:
    if isinstance(value, State):
        parts = {f".{name}": item for name, item in state_of(value).items() if name != ISSUED}
        if isinstance(value, Lanes) and ".lanes" in parts:
            return {"": {_Route(key): lane for key, lane in parts.pop(".lanes").items()}, **parts}
        return parts
    if isinstance(value, dict):
        default = value.default_factory if isinstance(value, defaultdict) else None  # Reading one adds a key.
        keys = {key: show(key) for key, item in value.items() if default is None or item != default()}
        ordered = sorted(keys.items(), key=lambda pair: pair[1])
        return {f"[{text[1:-1] if type(key) is tuple and key else text}]": value[key] for key, text in ordered}
    if isinstance(value, list | deque) and any(isinstance(item, State) for item in value):
        return {f"[{index}]": item for index, item in enumerate(value)}
    if _has_no_repr(type(value)) and not is_frozen(value):
        return {f".{name}": item for name, item in getattr(value, "__dict__", {}).items()}
    return None


def _has_no_repr(cls: Any) -> bool:
    return cls.__repr__ is object.__repr__
