"""Chains, splits, merges and filters, which nest, and the routes that they come to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from geeg.extensions.composition.filters import Condition, filter_of
from geeg.extensions.composition.routes import Route


class _Link(NamedTuple):
    """None is an open end, which whatever comes before or after will fill."""

    source: str | None
    target: str | None
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Shape:
    """A composite channel, with its ways in and out. It can stand wherever a channel's name can."""

    links: tuple[_Link, ...]

    @property
    def routes(self) -> tuple[Route, ...]:
        """One for each two channels that it joins, with names for channels."""
        filters: dict[Any, list[tuple[Condition, ...]]] = defaultdict(list)
        for source, target, conditions in self.links:
            if source is not None and target is not None:
                filters[source, target].append(conditions)
            elif conditions:
                raise ValueError("a filter needs a channel before it and a channel after it")
        return tuple(Route(source, target, filter_of(each)) for (source, target), each in filters.items())


Part: TypeAlias = str | Shape
Wanted: TypeAlias = Mapping[str, str | Iterable[str | None] | None]


def chain(first: Part, second: Part, *more: Part) -> Shape:
    """What comes out of each part goes into the next."""
    return reduce(_joined, map(_shape, (first, second, *more)))


def split(source: Part, *branches: Part) -> Shape:
    """What comes out of the source goes into each branch."""
    return chain(source, _beside(branches, "split"))


def merge(*sources: Part, into: Part) -> Shape:
    """What comes out of each source goes into one part."""
    return chain(_beside(sources, "merge"), into)


def where(headers: Wanted) -> Shape:
    """A filter. Each of these headers must have the given value, or one of several. None is its absence."""
    return _filter(headers, truth=True)


def unless(headers: Wanted) -> Shape:
    """The filter that passes just what `where` stops."""
    return _filter(headers, truth=False)


def _filter(headers: Wanted, *, truth: bool) -> Shape:
    if not isinstance(headers, Mapping):
        raise TypeError(f"a filter takes a dict of headers and their values, not {type(headers).__name__}")
    wanted = []
    for name, given in headers.items():
        values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        if not isinstance(name, str) or not all(isinstance(value, str | None) for value in values):
            raise TypeError(f"headers and their values are texts, and the filter has {name!r:.80}: {given!r:.80}")
        wanted.append((name, tuple(values)))
    return Shape((_Link(None, None, (Condition(tuple(wanted), truth),)),))


def _shape(part: Part) -> Shape:
    if not isinstance(part, str | Shape):
        raise TypeError(f"a part is a channel's name, or a chain, split, merge or filter, not {type(part).__name__}")
    return part if isinstance(part, Shape) else Shape((_Link(None, part), _Link(part, None)))


def _beside(parts: tuple[Part, ...], what: str) -> Shape:
    if not parts:
        raise ValueError(f"a {what} needs at least one branch")
    return Shape(tuple(link for part in parts for link in _shape(part).links))


def _joined(first: Shape, second: Shape) -> Shape:
    exits = [link for link in first.links if link.target is None]
    entries = [link for link in second.links if link.source is None]
    links = [link for link in first.links if link.target is not None]
    links += [_Link(out.source, into.target, out.conditions + into.conditions) for out in exits for into in entries]
    links += [link for link in second.links if link.source is not None]
    return Shape(tuple(dict.fromkeys(links)))
