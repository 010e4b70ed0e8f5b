"""Times the event matcher beside its peers, on the same subscriptions and events, and checks that they agree.

Each subscription has an equality on one of 1,000 symbols, ranges on three floats, or both. The peers are written for
just that shape, and get their subscriptions ready parsed. Every side takes an event as a dict and gives a list of keys.
`stored` is what an extension pays: from the event's bytes, through `keys_matching`, to a set.
Times are microseconds of processor time, and the least of several passes, which take turns.
"""

import argparse
import gc
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from math import inf
from typing import Any, NamedTuple

import numpy as np

from geeg import keys_matching
from geeg.extensions.events.encoding import write_event
from geeg.extensions.events.matcher import Matcher
from geeg.extensions.events.predicates import covers, is_covered_by, matches
from geeg.spec.language.indexes import IndexingJournal

SYMBOLS = [f"S{number:03}" for number in range(1000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, 1001)))
NAMES = ("x", "y", "z")
Event = dict[str, Any]


class Subscription(NamedTuple):
    symbol: str | None
    ranges: dict[str, tuple[float, float]]

    @property
    def text(self) -> str:
        tests = [f'symbol = "{self.symbol}"'] if self.symbol else []
        for name, (low, high) in self.ranges.items():
            tests += [f"{name} >= {low!r}", *[f"{name} < {high!r}"] * (high != inf)]
        return " and ".join(tests)

    @property
    def bounds(self) -> list[float]:
        return [bound for name in NAMES for bound in self.ranges.get(name, (-inf, inf))]


class Load(NamedTuple):
    about: str
    subscription: Callable[[], Subscription]
    event: Callable[[], Event]


def wide() -> tuple[float, float]:
    low, high = sorted([random.random(), random.random()])
    return low, high


def narrow(width: float = 0.04, place: Callable[[], float] = random.random) -> tuple[float, float]:
    return (low := place() * (1 - width)), low + width


def ranges(draw: Callable[[], tuple[float, float]], least: int = 3) -> dict[str, tuple[float, float]]:
    return {name: draw() for name in random.sample(NAMES, random.randint(least, 3))}


def anywhere(symbol: Callable[[], str] = lambda: random.choice(SYMBOLS), place: Any = random.random) -> Event:
    return {"symbol": symbol(), **{name: place() for name in NAMES}}


def popular() -> str:
    return random.choices(SYMBOLS, cum_weights=ZIPF)[0]


def crowded() -> float:
    return random.random() ** 3


LOADS = {
    "symbols": Load(
        "a symbol and 1 to 3 wide ranges", lambda: Subscription(random.choice(SYMBOLS), ranges(wide, 1)), anywhere
    ),
    "symbols-0": Load(
        "a symbol and 0 to 3 wide ranges", lambda: Subscription(random.choice(SYMBOLS), ranges(wide, 0)), anywhere
    ),
    "symbols-narrow": Load(
        "a symbol and 1 to 3 narrow ranges", lambda: Subscription(random.choice(SYMBOLS), ranges(narrow, 1)), anywhere
    ),
    "ranges": Load("3 narrow ranges", lambda: Subscription(None, ranges(narrow)), anywhere),
    "zipf": Load(
        "as symbols, and popular by Zipf's law",
        lambda: Subscription(popular(), ranges(wide, 1)),
        lambda: anywhere(popular),
    ),
    "crowded": Load(
        "3 narrow ranges, crowded into a corner with the events",
        lambda: Subscription(None, ranges(lambda: narrow(0.01, crowded))),
        lambda: anywhere(place=crowded),
    ),
    "mixed": Load(
        "3 ranges, each of any width from 0.1% to 100%",
        lambda: Subscription(None, ranges(lambda: narrow(1000 ** -random.random()))),
        anywhere,
    ),
    "alerts": Load(
        "one lower bound, which few events reach",
        lambda: Subscription(None, {"x": (0.98 + random.random(), inf)}),
        anywhere,
    ),
}


class Buckets:
    """A dict by symbol, and a loop over the bucket with its comparisons written out.

    `packed` makes each bucket's floats together, so that they lie together in memory. That is several times as fast,
    and possible only if all subscriptions are known at the start.
    """

    def __init__(self, subscriptions: Sequence[Subscription], *, packed: bool) -> None:
        self.buckets: dict[Any, list[tuple[Any, ...]]] = defaultdict(list)
        arrivals = list(enumerate(subscriptions))
        for key, each in sorted(arrivals, key=lambda pair: pair[1].symbol or "") if packed else arrivals:
            self.buckets[each.symbol].append((*(bound + 0.0 for bound in each.bounds), (key,)))

    def match(self, event: Event) -> list[int]:
        """A key is wrapped so that only those that match are touched."""
        x, y, z, bucket = event["x"], event["y"], event["z"], self.buckets.get(event["symbol"], ())
        return [key[0] for a, b, c, d, e, f, key in bucket if a <= x < b and c <= y < d and e <= z < f]


class Scan:
    """Contiguous float64 columns, compared into buffers that are reused."""

    def __init__(self, subscriptions: Sequence[Subscription]) -> None:
        self.columns = list(np.array([each.bounds for each in subscriptions]).T.copy())
        self.numbers = {symbol: number for number, symbol in enumerate(SYMBOLS)}
        symbols = [self.numbers[each.symbol] for each in subscriptions if each.symbol]
        self.symbols = np.array(symbols, np.int16) if symbols else None
        self.all, self.one = np.empty(len(subscriptions), bool), np.empty(len(subscriptions), bool)

    def match(self, event: Event) -> Any:
        (a, b, c, d, e, f), x, y, z = self.columns, event["x"], event["y"], event["z"]
        mask, one = np.less_equal(a, x, out=self.all), self.one
        mask &= np.greater(b, x, out=one)
        mask &= np.less_equal(c, y, out=one)
        mask &= np.greater(d, y, out=one)
        mask &= np.less_equal(e, z, out=one)
        mask &= np.greater(f, z, out=one)
        if self.symbols is not None:
            mask &= np.equal(self.symbols, self.numbers[event["symbol"]], out=one)
        return mask.nonzero()[0].tolist()


def each(function: Callable[[Any], Any], arguments: Iterable[Any]) -> float:
    arguments, start = list(arguments), time.process_time()
    for argument in arguments:
        function(argument)
    return (time.process_time() - start) / len(arguments) * 1e6


def filled(texts: list[str]) -> tuple[Matcher, float]:
    matcher = Matcher()
    return matcher, each(lambda key: matcher.add(key, texts[key]), range(len(texts)))


def matching(name: str, size: int, passes: int, distinct: int) -> None:
    load = LOADS[name]
    subscriptions, events = [load.subscription() for _ in range(size)], [load.event() for _ in range(distinct)]
    events *= -(-5000 // distinct)
    texts = [subscription.text for subscription in subscriptions]
    matcher, table = filled(texts)[0], IndexingJournal().watched(dict(enumerate(texts)))
    sides: dict[str, tuple[Any, list[Any]]] = {
        "geeg": (matcher.match, events),
        "stored": (lambda data: keys_matching(table, matches, data), list(map(write_event, events))),
        "NumPy": (Scan(subscriptions).match, events[:300]),
    }
    if subscriptions[0].symbol:
        sides["dict"] = Buckets(subscriptions, packed=False).match, events
        sides["packed dict"] = Buckets(subscriptions, packed=True).match, events
    for number in range(300):
        answers = [sorted(function(given[number])) for function, given in sides.values()]
        assert all(answer == answers[0] for answer in answers)
    found = sum(len(matcher.match(event)) for event in events) / len(events)
    timed = [{side: each(*sides[side]) for side in sides} for _ in range(passes)]
    best = {side: min(times[side] for times in timed) for side in sides}
    ratios = {side: f" ({best[side] / best['geeg']:.1f}x)" if side not in ("geeg", "stored") else "" for side in sides}
    figures = "  ".join(f"{side} {best[side]:.2f}{ratios[side]}" for side in sides)
    print(f"{name:15}{size:>9,} {found:7.1f} matches  {figures}", flush=True)


def changing(name: str, size: int) -> None:
    """`drawing` is what the first events pay for the additions, for each subscription."""
    load, rounds = LOADS[name], 5000
    texts = [load.subscription().text for _ in range(size + rounds)]
    events = [load.event() for _ in range(2 * rounds)]
    matcher, adding = filled(texts[:size])
    first, steady = each(matcher.match, events), each(matcher.match, events)

    def turn(number: int) -> None:
        matcher.add(size + number, texts[size + number])
        matcher.match(events[number])
        matcher.remove(number)
        matcher.match(events[rounds + number])

    churn = each(turn, range(rounds))
    removing = each(matcher.remove, random.sample(range(rounds, size + rounds), size))
    print(
        f"{name:15}{size:>9,}  subscribe {adding:.1f}  drawing {(first - steady) * len(events) / size:.1f}  "
        f"match {steady:.1f}  unsubscribe {removing:.1f}  subscribe, match, unsubscribe, match {churn:.1f}",
        flush=True,
    )


def covering(name: str, size: int) -> None:
    table = IndexingJournal().watched({key: LOADS[name].subscription().text for key in range(size)})
    asked, figures = [LOADS[name].subscription().text for _ in range(1000)], []
    for title, predicate in [("coverers", covers), ("covered", is_covered_by)]:
        best = min(each(lambda text, test=predicate: keys_matching(table, test, text), asked) for _ in range(2))  # type: ignore[misc]
        figures.append(f"{title} {best:.0f}")
    print(f"{name:15}{size:>9,}  {'  '.join(figures)}", flush=True)


def main() -> None:
    loads = "loads:\n" + "\n".join(f"  {name:16}{load.about}" for name, load in LOADS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=loads, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--parts", nargs="+", choices=["match", "change", "cover"], default=["match", "change", "cover"]
    )
    parser.add_argument("--loads", nargs="+", choices=LOADS, help="default: all to match, else symbols and ranges")
    parser.add_argument("--sizes", nargs="+", type=int, help="default: 100,000, but 1,000 and 1,000,000 to change")
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--events", type=int, default=5000, help="how many differ; with 10, all stays in the cache")
    options = parser.parse_args()
    parts: dict[str, Callable[[str, int], None]] = {
        "match": lambda name, size: matching(name, size, options.passes, options.events),
        "change": changing,
        "cover": covering,
    }
    for part in options.parts:
        for name in options.loads or (LOADS if part == "match" else ["symbols", "ranges"]):
            for size in options.sizes or ([1000, 1_000_000] if part == "change" else [100_000]):
                random.seed(0)
                gc.collect()
                parts[part](name, size)


if __name__ == "__main__":
    main()
