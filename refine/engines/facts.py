"""A state as a flat table from paths to values, in which two states are easy to compare."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from geeg.refine.engines.source import show
from geeg.spec.language import Refinement
from geeg.spec.language.model import ISSUED
from geeg.spec.language.state import ABSENT, State, is_frozen, state_of

Facts = dict[str, str]

REMOVED = "(removed)"
_EMPTY = {"set()", "frozenset()", "deque([])", "[]", "()", "{}", "Counter({})"}
_DEEPEST = 8
"""Objects from outside the language can refer to each other in a circle."""


def facts_of(value: Any, path: str = "") -> Facts:
    """It leaves out an abstract field that a refinement ties to the concrete one, while the two agree."""
    facts = {path.removeprefix("."): text for path, text in _facts(value, path, 0)}
    abstract = value.abstract if isinstance(value, Refinement) else None
    for name in getattr(abstract, "_tied", ()):
        if getattr(abstract, name, None) == getattr(value.concrete, name, ABSENT):
            tied = f"abstract.{name}"
            facts = {path: text for path, text in facts.items() if path != tied and not nested(path, tied)}
    return facts


def changes(before: Facts, after: Facts) -> Facts:
    """What is new or different, and `(removed)` for what is gone."""
    changed = {path: text for path, text in after.items() if before.get(path) != text}
    gone = [path for path in before if path not in after]
    replaced = [path for path in gone if any(nested(path, new) or nested(new, path) for new in changed)]
    return changed | {path: REMOVED for path in gone if path not in replaced}


def applied(before: Facts, changed: Facts) -> Facts:
    """The facts after some `changes`."""
    new = [path for path in changed if path not in before]
    kept = {p: text for p, text in before.items() if not any(nested(p, each) or nested(each, p) for each in new)}
    return {path: text for path, text in (kept | changed).items() if text != REMOVED}


def notable(facts: Facts) -> Facts:
    """Without empty containers."""
    return {path: text for path, text in facts.items() if text not in _EMPTY}


def nested(inner: str, outer: str) -> bool:
    return inner.startswith((f"{outer}[", f"{outer}."))


def _facts(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    parts = _parts(value) if depth < _DEEPEST else None
    for suffix, part in (parts or {}).items():
        yield from _facts(part, path + suffix, depth + 1)
    if not parts:
        yield path, "{}" if isinstance(value, defaultdict) else show(value)


def _parts(value: Any) -> dict[str, Any] | None:
    if isinstance(value, State):
        return {f".{name}": item for name, item in state_of(value).items() if name != ISSUED}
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
