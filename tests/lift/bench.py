"""A machine with a field of every kind, on which a snippet of code runs as an action."""

import re
from pathlib import Path
from textwrap import indent

from lift.agreement import load

HEADER = """
import copy
import dataclasses
import functools
import itertools
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, StrEnum, auto
from itertools import chain, combinations, pairwise, permutations, product
from typing import Annotated, ClassVar, Final, Generic, Literal, NamedTuple, TypeVar, assert_never, cast

from annotated_types import Interval

from geeg import *

class Id(Sort, ordered=True): ...
class Key(Sort, size=2): ...

class Phase(Enum):
    A = 1
    B = 2
    C = 3

    @property
    def is_last(self):
        return self is Phase.C

@dataclass(frozen=True, order=True)
class Vote:
    who: Id
    weight: int = 1

    def doubled(self):
        return replace(self, weight=2 * self.weight)

@dataclass(frozen=True)
class Note:
    text: str
    about: Id | None = None
    seen: frozenset[Id] = field(default_factory=frozenset)

class Mode(StrEnum):
    A = auto()
    B = "c"
    C = "b"

class Point(NamedTuple):
    who: Id | None
    at: int = 0

    def moved(self, by):
        return self._replace(at=self.at + by)

Word = Literal["a", "b", "z"]
Small = Annotated[int, Interval(ge=-2, le=3)]
LIMIT = 2
TABLE = {Phase.A: 1, Phase.B: 5}
PRIMES = [2, 3]

class Part(Machine):
    level: Small = 0
    tags: set[Key]

    def grow(self):
        self.level += 1
        return self.level

    @action
    def poke(self):
        self.tags.clear()

@opaque
def scramble(n: int) -> int:
    return hash((n, 7)) % 5
"""
FIELDS = """
x: int = 0
y: int = 0
small: Small = 0
flag: bool = False
name: str = ""
phase: Phase = Phase.A
owner: Id | None = None
maybe: int | None = None
last: Vote | Note | None = None
pair: tuple[int, bool] = (0, False)
s: set[Id]
t: set[Id]
ns: set[int]
fs: frozenset[Id] = frozenset()
opts: set[Id | None]
votes: set[Vote]
d: dict[Id, int]
e: dict[Id, int]
groups: dict[Id, set[Key]]
queues: dict[Id, deque[int]]
c: Counter[Id]
c2: Counter[Id]
q: deque[int]
xs: list[int]
ids: list[Id]
row: tuple[int, ...] = ()
mail: deque[Vote | Note]
rows: list[set[Id]]
part: Part
parts: dict[Id, Part]
mode: Mode = Mode.A
later: Mode | None = None
modes: dict[Mode, int]
point: Point = Point(None)
spot: Point | Vote | None = None
points: set[Point]
word: Word = "a"
words: set[Word]
spare: set[Id] | None = None
"""
PARAMETERS = {"i": "Id", "j": "Id", "k": "Key", "n": "int", "m": "int", "b": "bool", "p": "Phase", "ring": "Cycle[Id]"}
PARAMETERS |= {"md": "Mode", "pt": "Point", "wd": "Word"}


def snippets(name):
    """The cases in a file, by title. Each begins with a line `## title`."""
    cases = (Path(__file__).parent / "snippets" / f"{name}.txt").read_text().split("\n## ")[1:]
    for title, _, code in (case.partition("\n") for case in cases):
        if title.endswith(":"):  # Each line is a case of its own.
            yield from ((line, line.replace(" ;; ", "\n")) for line in code.strip().splitlines())
        else:
            yield title, code


def bench(code):
    """The machine for a snippet. What precedes a line `--` goes into the module, and `--self` into the class."""
    top, _, code = code.rpartition("\n--\n")
    members, _, body = code.rpartition("\n--self\n")
    used = set(re.findall(r"\w+", f"{members} {body}"))
    fields = "\n".join(line for line in FIELDS.splitlines() if line.partition(":")[0] in used)
    formals = "".join(f", {name}: {kind}" for name, kind in PARAMETERS.items() if name in used)
    action = f"@action\ndef act(self{formals}):\n{indent(body, '    ')}"
    return last_class(f"{top}\n\nclass Bench(Machine):\n" + indent(f"{fields}\n{members}\n{action}\n", "    "))


def last_class(code):
    return getattr(load(f"{HEADER}\n{code}\n"), re.findall(r"^class (\w+)", code, re.MULTILINE)[-1])
