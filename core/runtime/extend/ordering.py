"""Refuses an order of extensions in which one of them would lose its guarantee. `pairs.py` has the verdicts."""

from functools import cache

from geeg.core.runtime.extend.catalogue import Kind
from geeg.core.runtime.extend.pairs import CONFLICTS
from geeg.spec.language import refuse

_ON_CONTENT = {"edge", "screen", "relay", "seal"}


def check_order(stack: list[Kind], new: Kind, position: int) -> None:
    """Only the new one's pairs count, so a stored stack never stands in the way of another extension."""
    if (conflict := _conflict(stack, new, position)) is None:
        return
    first, second, reason = conflict
    safe = [at for at in range(len(stack) + 1) if _conflict(stack, new, at) is None]
    if not safe:
        advice = f"No place in this stack works for {new.__name__}."
    elif safe[-1] == len(stack):
        advice = f"{second} before {first} works: enable {new.__name__} without `before`."
    else:
        advice = f"{second} before {first} works: enable {new.__name__} with before={stack[safe[-1]].__name__}."
    refuse(f"{first} cannot come before {second}, which would break {reason} {advice}")


def _conflict(stack: list[Kind], new: Kind, position: int) -> tuple[str, str, str] | None:
    for first, second in (*((each, new) for each in stack[:position]), *((new, each) for each in stack[position:])):
        if reason := CONFLICTS.get((_verified_as(first), _verified_as(second))):
            return first.__name__, second.__name__, reason
    return None


@cache
def _verified_as(cls: Kind) -> str:
    """The name of the bundled class whose verdicts hold for this one, if any.

    They hold for a subclass that replaces none of that class's own code or guarantees, and adds no hook on content.
    """
    for base in cls.__mro__:
        if base.__module__.startswith("geeg.extensions."):
            bundled = [each for each in base.__mro__ if each.__module__.startswith("geeg.extensions.")]
            own = {name for each in bundled for name in vars(each) if not name.startswith("_")}
            added = {name for each in cls.__mro__ if each not in base.__mro__ for name in vars(each)}
            return "" if added & (own | _ON_CONTENT) else base.__name__
    return ""
