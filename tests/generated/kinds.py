"""The types that random models use, and the definitions that they share."""

import re
from typing import NamedTuple


class Kind(NamedTuple):
    """A type. `head` is its name, or one of the keys of `_SPELLINGS`."""

    head: str
    parts: tuple["Kind", ...] = ()

    def __str__(self):
        spelling = _SPELLINGS.get(self.head, self.head + ("[{all}]" if self.parts else ""))
        return spelling.format(*self.parts, all=", ".join(map(str, self.parts)))

    @property
    def item(self):
        return self.parts[0]

    @property
    def value(self):
        return INT if self.head == "Counter" else self.parts[-1]

    @property
    def is_mutable(self):
        return self.head in ("set", "deque", "list", "Part", "Peer", *MAPS)

    @property
    def is_flat(self):
        return not any(part.is_mutable for part in self.parts)


_SPELLINGS = {
    "optional": "{} | None",
    "pair": "tuple[{all}]",
    "row": "tuple[{}, ...]",
    "total": "dict[{all}]",
    "message": "Ping | Pong",
}
SETS, SEQS, MAPS = ("set", "frozenset"), ("deque", "list", "row"), ("dict", "total", "Counter")
BOOL, INT, SMALL, STR, BYTES, A, B, HUE = map(Kind, ["bool", "int", "Small", "str", "bytes", "A", "B", "Hue"])
PING, PONG, MESSAGE, PART, RING = Kind("Ping"), Kind("Pong"), Kind("message"), Kind("Part"), Kind("Cycle", (A,))
NUMBERS, FINITE = (INT, SMALL), (A, B, HUE)
ORDERED = (*NUMBERS, A, PING)
FIELDS = {
    PING: {"who": A, "on": BOOL},
    PONG: {"what": B, "hue": Kind("optional", (HUE,))},
    PART: {"level": SMALL, "tags": Kind("set", (B,))},
}

_IMPORTS = """\
from collections import Counter, deque
from dataclasses import dataclass, replace
from enum import Enum
from itertools import combinations, pairwise
from typing import Annotated, Final

from annotated_types import Interval

from geeg import *
"""
_DEFINITIONS = {
    "A": "class A(Sort, size=2, ordered=True): ...",
    "B": "class B(Sort, size=2): ...",
    "Hue": "class Hue(Enum):\n    RED = 1\n    GREEN = 2\n    BLUE = 4",
    "Small": "Small = Annotated[int, Interval(ge=-1, le=2)]",
    "Ping": "@dataclass(frozen=True, order=True)\nclass Ping:\n    who: A\n    on: bool",
    "Pong": "@dataclass(frozen=True)\nclass Pong:\n    what: B\n    hue: Hue | None = None",
    "Part": "class Part(Machine):\n    level: Small = 0\n    tags: set[B]\n\n"
    "    def lift(self) -> int:\n        if self.level < 2:\n            self.level += 1\n        return self.level",
    "scramble": "@opaque\ndef scramble(n: int) -> int:\n    return (n * n + 1) % 3",
    "sign": "def sign(n: int) -> int:\n    if n < 0:\n        return -1\n    return 1 if n else 0",
}


def module(classes):
    """The text of a module with these classes, and the definitions that they mention."""
    for name, definition in reversed(_DEFINITIONS.items()):
        if re.search(rf"\b{name}\b", classes):
            classes = f"{definition}\n\n\n{classes}"
    return f"{_IMPORTS}\n\n{classes}"


def weighted(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def plain(rng):
    """A type whose values can be keys."""
    kind = weighted(rng, {A: 14, B: 6, BOOL: 3, HUE: 4, SMALL: 4, INT: 4, PING: 3, PONG: 1, STR: 1, BYTES: 0.3})
    shape = weighted(rng, {"": 20, "optional": 3, "pair": 1.5, "message": 1.5, "frozenset": 0.4})
    if shape == "pair":
        return Kind(shape, (kind, rng.choice([A, B, BOOL, SMALL])))
    return {"": kind, "message": MESSAGE, "optional": Kind(shape, (kind,))}.get(shape, Kind(shape, (A,)))


def field(rng, *, is_nested=False, totals=True):
    """A type for a part of the state. A "total" is a dict that starts with every key."""
    weights = {"plain": 5, "number": 3, "bool": 1.5, "set": 7, "frozenset": 1, "deque": 3, "list": 1.2, "row": 0.5}
    weights |= {"Counter": 1.5, "Part": 0.5, "dict": 1 if is_nested else 4, "total": 5 * (totals and not is_nested)}
    match head := weighted(rng, weights):
        case "plain":
            return plain(rng)
        case "number":
            return rng.choice(NUMBERS)
        case "bool" | "Part":
            return Kind(head)
        case "dict" | "total":
            key = rng.choice([A, A, A, B, HUE]) if head == "total" or rng.random() < 0.6 else plain(rng)
            return Kind(head, (key, plain(rng) if is_nested else field(rng, is_nested=True)))
        case "list" if not is_nested and rng.random() < 0.1:
            return Kind(head, (Kind("set", (A,)),))
    return Kind(head, (plain(rng),))
