"""Parts of Python's library, written in the language itself. They are lifted like any helper, and never run."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Function = Callable[..., Any]


def combined_counts(combine: Function, left: Counter[Any], right: Counter[Any]) -> Counter[Any]:
    return Counter({key: count for key in left.keys() | right.keys() if (count := combine(left[key], right[key])) > 0})


def counts_are_within(small: Counter[Any], large: Counter[Any]) -> bool:
    return all(small[key] <= large[key] for counter in (small, large) for key in counter)


def elements(counter: Counter[Any]) -> Iterator[Any]:
    return (key for key, count in counter.items() for _ in range(count))


def rotate(queue: deque[Any], steps: int) -> None:
    if queue and steps == 1:
        queue.appendleft(queue.pop())
    elif queue and steps == -1:
        queue.append(queue.popleft())
    elif queue:
        items = tuple(queue)
        cut = -steps % len(items)
        queue.clear()
        queue.extend(items[cut:] + items[:cut])


def repeated(cls: Function, items: Sequence[Any], times: int) -> Any:
    return cls(item for _ in range(times) for item in items)


def spliced(items: list[Any], start: int | None, stop: int | None, source: Iterable[Any]) -> list[Any]:
    front = [] if start is None else items[:start]
    back = [] if stop is None else items[stop:] if start is None else items[max(len(front), len(items[:stop])) :]
    return front + list(source) + back


def filtered(test: Function | None, items: Iterable[Any]) -> Iterator[Any]:
    return (item for item in items if (item if test is None else test(item)))


def flattened(groups: Iterable[Iterable[Any]]) -> Iterator[Any]:
    return (item for group in groups for item in group)


def member_with_value(members: Iterable[Any], value: Any) -> Any:
    for member in members:
        if value in (member.value, member):
            return member
    raise ValueError


def first_extreme(pick: Function, sign: int, items: Sequence[Any], key: Function) -> Any:
    return items[sign * pick((key(item), sign * at) for at, item in enumerate(items))[1]]


def only_extreme(pick: Function, items: Iterable[Any], key: Function) -> Any:
    return pick((key(item), item) for item in items)[1]


def sorted_stably(items: Sequence[Any], key: Function, reverse: bool) -> list[Any]:
    ranks = ((key(item), -at if reverse else at) for at, item in enumerate(items))
    return [items[abs(at)] for _, at in sorted(ranks, reverse=reverse)]


def sorted_without_ties(items: Iterable[Any], key: Function, reverse: bool) -> list[Any]:
    return [item for _, item in sorted(((key(item), item) for item in items), reverse=reverse)]
