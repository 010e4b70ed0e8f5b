"""Notices an integer that grows without limit, before one multiplication takes longer than any time limit."""

from collections import deque
from typing import Any

from geeg.refine.engines.limits import WIDEST, LimitReached
from geeg.spec.language import Journal
from geeg.spec.language import types as t
from geeg.spec.language.containers import End
from geeg.spec.language.model import Model
from geeg.spec.language.state import SCALARS, State

TOO_WIDE = f"an integer grew past {WIDEST:,} bits"

_CONTAINERS = (tuple, frozenset, set, list, deque)
_DEEPEST = 8
"""Objects from outside the language can refer to each other in a circle."""


class Outgrown(LimitReached):
    """A search met a state that is too wide to go on from."""


def can_outgrow(model: Model) -> bool:
    """Whether a state has room for an integer of any size."""
    kinds = t.within(model.type)
    return any(isinstance(kind, t.Foreign) or (isinstance(kind, t.Int) and not t.is_finite(kind)) for kind in kinds)


def wrote_wide(machine: State, journal: Journal) -> bool:
    """Whether the last step stored an integer that is too wide. It looks only at what was written, if it can."""
    if not journal.complete:
        return is_wide(machine)
    for target, key, old in journal:
        if isinstance(target, dict):
            if type(key) is not str and is_wide(key):
                return True
            written = target.get(key)
        elif isinstance(target, State):
            written = vars(target).get(key)
        elif isinstance(target, set):
            written = key
        else:
            written = old if isinstance(key, End) and key is not End.REWRITTEN else target
        if written.bit_length() > WIDEST if type(written) is int else is_wide(written):
            return True
    return False


def is_wide(value: Any, depth: int = _DEEPEST) -> bool:
    """Whether any integer in a value is too wide."""
    if isinstance(value, int):
        return value.bit_length() > WIDEST
    if isinstance(value, _CONTAINERS):
        parts: Any = value
    elif isinstance(value, SCALARS):
        return False
    elif isinstance(value, dict):
        parts = (*value, *value.values())
    elif isinstance(value, State):
        parts = map(vars(value).get, value._model.fields)
    else:
        names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", None)
        parts = (getattr(value, name, None) for name in names or ("numerator", "denominator"))
    for part in parts if depth else ():  # noqa: SIM110
        if type(part) is not str and is_wide(part, depth - 1):
            return True
    return False
