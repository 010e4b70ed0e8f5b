"""Finding a cycle among channels."""

from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

from geeg.extensions import Channel, name_of
from geeg.spec.language import opaque

Lead: TypeAlias = tuple[Channel, Channel]
"""Some composite carries messages from the first to the second."""

_SHOWN = 12


def cycle_in(leads: frozenset[Lead]) -> str | None:
    """As the reason for a refusal. The ranks are checked, so a proof need not trust the search for them."""
    return None if all(rank(leads, source) < rank(leads, target) for source, target in leads) else _described(leads)


@opaque
def rank(leads: frozenset[Lead], channel: Channel) -> int:
    return _sorted(leads)[0].get(name_of(channel), 0)


@opaque
def _described(leads: frozenset[Lead]) -> str:
    names = _sorted(leads)[1]
    first = names.index(min(names)) if names else 0
    shown = [repr(name) for name in names[first:] + names[: first + 1]]
    return f"it would close the cycle {' -> '.join(shown[:_SHOWN])}{' -> ...' * (len(shown) > _SHOWN)}"


@lru_cache(1)
def _sorted(leads: frozenset[Lead]) -> tuple[dict[str, int], list[str]]:
    """Each channel's rank, or else a cycle."""
    sorter = TopologicalSorter[str]()
    for source, target in sorted((name_of(source), name_of(target)) for source, target in leads):
        sorter.add(target, source)
    try:
        return {name: place for place, name in enumerate(sorter.static_order())}, []
    except CycleError as error:
        return {}, error.args[1][1:]
