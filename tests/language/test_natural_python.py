"""What a Python programmer writes by habit works, or is refused with the right way forward."""

import sys

import pytest
from lift.bench import bench, last_class

import geeg
from geeg.refine.engines.literals import constants_of
from geeg.spec.language.state import model_of

CLAIM = "@invariant\ndef fine(self):\n    return self.x >= 0"
TEXTS = """
class Spec(Machine):
    @action
    def ask(self, n: int, m: int) -> str:
        return f"{n} is over {m}"

class Own(Machine):
    @action
    def ask(self, n: int, m: int) -> str:
        return ANSWER

class Same(Refinement[Spec, Own]): ...
"""
PING = """
class Client(Node[Id]):
    out: Port[None, Note]

    @action
    def ask(self):
        self.out.send(None, Note(""))

class Server(Node[None]):
    @handler
    def hear(self, source: Id, note: Note): ...

class Ping(Network):
    clients: dict[Id, Client]
    server: Server
    wire: Fifo[ADDRESS, Note]
"""


def since(minor):
    return pytest.mark.skipif(sys.version_info < (3, minor), reason=f"needs Python 3.{minor}")


def proof(body, members="", top=""):
    return geeg.prove(bench(f"{top}\n--\n{members}\n{CLAIM}\n--self\n{body}"), jobs=1)


@pytest.mark.parametrize(
    ("top", "members", "body", "hint"),
    [
        ("import random", "", "self.x = random.choice([1, 2])", "parameter"),
        ("import random", "", "self.x = int(random.random())", "parameter"),
        ("import time", "", "self.x = time.time_ns()", "field that an action advances"),
        ("import datetime", "", "datetime.datetime.now()", "field that an action advances"),
        ("import uuid", "", "uuid.uuid4()", "Fresh"),
        ("import heapq", "", "heapq.heappush(self.xs, n)", "sorted"),
        ("import math", "", "self.x = math.isqrt(n)", "@opaque"),
        ("from collections import defaultdict", "z: defaultdict[Id, int]", "pass", "Counter"),
        ("", "z: dict[Id, int] = defaultdict(int)", "pass", "Reading a defaultdict adds a key"),
        ("", "", "self.d = defaultdict(int)", "setdefault"),
        (
            "class Ack(NamedTuple):\n    x: int\n    y: int",
            "z: set[Point | Ack]",
            "pass",
            "each NamedTuple a",
        ),
        ("import collections\nOld = collections.namedtuple('Old', 'x')", "z: set[Old]", "pass", "annotate each field"),
        ("class P(NamedTuple):\n    x: int\n    def __iter__(self): ...", "z: set[P]", "pass", "Remove P.__iter__"),
        ("", "z: set[Mode | str]", "pass", "mistake one of these variants"),
        ("class Blank(StrEnum):\n    A = ''", "z: set[Blank]", "pass", "not empty"),
        (
            "class Odd(StrEnum):\n    A = 'a'\n    def __init__(self, text): self._value_ = 'b'",
            "z: set[Odd]",
            "pass",
            "value its text",
        ),
        ("", "z: set[Literal[1, 3]]", "pass", "no gap"),
        ("", "", "self.mode = 'a'", "Mode(text)"),
        ("@dataclass\nclass Point:\n    x: int", "z: dict[Id, Point]", "pass", "dataclasses.replace"),
        ("class Level(IntEnum):\n    A = 1", "z: set[Level]", "pass", "Enum alone"),
        ("", "busy = False", "self.busy = True", "`busy: bool = False`"),
        ("", "@invariant\ndef other(self):\n    assert self.x >= 0", "pass", "return CONDITION"),
    ],
)
def test_a_refusal_says_what_to_write(top, members, body, hint):
    result = proof(body, members, top)
    assert result.verdict == "refused"
    assert hint in result.hint


def test_a_default_may_be_written_as_in_a_dataclass():
    cls = bench("z: set[int] = field(default_factory=lambda: {1})\nw: int = field(default=2)\n--self\npass")
    first, second = cls(), cls()
    first.z.add(3)
    assert (second.z, second.w) == ({1}, 2)
    assert "Remove @dataclass" in geeg.prove(last_class("@dataclass\nclass M(Part):\n    n: int = 0")).hint


def test_a_machine_whose_steps_are_not_marked_is_not_proved():
    cls = last_class(
        "class M(Machine):\n x: int = 0\n def fall(self): self.x -= 1\n @invariant\n def fine(self): return self.x >= 0"
    )
    result = geeg.prove(cls)
    assert (result.verdict, "`fall`" in result.hint) == ("vacuous", True)


@pytest.mark.parametrize("address", ["Id", "None"])
def test_a_link_must_have_the_addresses_of_both_ends(address):
    result = geeg.prove(last_class(PING.replace("ADDRESS", address)))
    assert result.verdict == "refused"
    assert "Id | None" in result.hint or "None | Id" in result.hint


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [('f"{n} is over {m}"', True), ('f"{m} is over {n}"', False), ('f"{n} is under {m}"', False), ('"over"', False)],
)
def test_formatted_strings_agree_only_if_they_are_the_same(answer, is_right):
    cls = last_class(TEXTS.replace("ANSWER", answer))
    assert (geeg.prove(cls, jobs=1).verdict == "proved") == is_right
    assert geeg.explore(cls, jobs=1).verdict == ("exhausted" if is_right else "violated")


def test_a_formatted_string_tells_true_from_one():
    assert proof('self.x = True\nassert f"{self.x}" == f"{1}"').verdict == "refused"


def test_a_models_constants_are_the_same_on_every_python():
    assert set(constants_of(model_of(bench("self.x = 7 if n == 300 else n")))) == {0, 7, 300}


@since(12)
def test_a_generic_alias_is_what_it_stands_for():
    top = "type Table[K] = dict[K, int]\ntype Both[T] = tuple[T, T]\ntype Tree[T] = tuple[Tree[tuple[T]], ...]"
    assert proof("self.z[i] = 1\nself.x += 1", "z: Table[Id]\nw: set[Both[Both[Id]]]", top).verdict == "proved"
    assert "cannot contain itself" in proof("pass", "z: set[Tree[int]]", top).hint


@since(13)
def test_copy_replace_is_that_of_dataclasses():
    assert proof("self.x = copy.replace(Vote(i, -1), weight=1).weight").verdict == "proved"
    assert proof("self.x = copy.replace(Vote(i, 1), weight=-1).weight").verdict == "not-inductive"


@since(14)
def test_a_deferred_annotation_may_name_what_is_not_defined():
    assert proof("self.x = twice(1)", top="def twice(n: Absent) -> Absent:\n    return 2 * n").verdict == "proved"
    for members in ("z: Absent | None = None", "@action\ndef other(self, z: Absent): ..."):
        result = proof("pass", members)
        assert (result.verdict, "Absent" in result.message) == ("refused", True)


class RaisesForAPrecondition(geeg.Machine):
    is_open: bool = False

    @geeg.action
    def close(self) -> None:
        if not self.is_open:
            raise ValueError("it is not open")
        self.is_open = False


def test_a_raise_that_may_be_meant_as_a_guard_gets_a_hint():
    result = geeg.explore(RaisesForAPrecondition)
    assert result.verdict == "violated" and "`require`" in result.hint
