"""The contract is checked when an extension is proved, and a proof may rely on the gateway's promises."""

from textwrap import dedent, indent

import pytest
from lift.agreement import load

import geeg

HEADER = "from geeg import *\nfrom geeg.extensions import *\n"


def extension(body, kind="Extension"):
    return load(f"{HEADER}class It({kind}):\n    count: int = 0\n{indent(dedent(body), '    ')}").It


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("def relay(self, message):\n    self.count += 1", "the hook `relay` cannot write"),
        ("@query\ndef peek(self) -> None:\n    self.count = 1", "the query `peek` cannot write"),
        ("def left(self, member):\n    self.members.clear()", "the hook `left` cannot write `members`"),
        ("@command\ndef rewind(self) -> None:\n    self.now = 0", "the command `rewind` cannot write `now`"),
        ("def distributed(self, message):\n    require(self.count)", "the hook `distributed` cannot have a guard"),
        ("def relay(self, message):\n    hold()", "cannot call hold()"),
        ("def relay(self, message):\n    self.is_settled(message.id)", "cannot ask which ids are used up"),
        (
            "@query\ndef peek(self) -> None:\n    require(self.count)\ndef relay(self, message):\n    self.peek()",
            "the hook `relay` cannot have a guard",
        ),
        ("def relay(self):\n    pass", "`relay` is a hook"),
        ("async def relay(self, message):\n    pass", "`relay` is a hook"),
        ("def pre_deliver(self, message):\n    pass", "would never call `pre_deliver`"),
        ("@action\ndef go(self) -> None:\n    pass", "would never take the action `go`"),
        ("@command\ndef disable(self) -> None:\n    pass", "the name `disable` is taken"),
        ("def __init__(self) -> None:\n    pass", "has no __init__"),
        ("out: Port[Member, Hold]\ndef configured(self):\n    self.out.send(self.owner, Hold(0))", "cannot send"),
        ("out: Port[Member, int]", "cannot be a note"),
        ("wire: Port[Member, Hold]", "one port, `out`"),
        ("@handler\ndef on(self, source: Id, note: Hold) -> None:\n    pass", "cannot call the handler `on`"),
        ("@handler\ndef on(self, source: Member, note: Hold) -> None:\n    require(self.count)", "cannot have a guard"),
        ("def disabled(self):\n    self.count = int(self.life is Life.ON)", "cannot read `life`"),
        ("outbox: list[Send]", "cannot send from the `outbox`"),
        ("enabled: set[Id]", "the name `enabled` is taken"),
        ("timers: dict[Id, int]", "half of what timers need"),
    ],
)
def test_a_breach_is_refused_with_its_place(body, words):
    result = geeg.prove(extension(body))
    assert result.verdict == "refused" and words in result.message
    assert result.span is None or result.span.file.startswith("<model")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("def relay(self, message):\n    return Flag('no')", "must give"),
        ("def screen(self, message):\n    return Amend()", "must give"),
        ("def left(self, member):\n    self.count = 1 // self.count", "ZeroDivisionError"),
        (
            "timers: dict[bool, int]\ndef configured(self):\n    self.timers[True] = self.now\n"
            "def timer(self, key):\n    self.timers[key] = self.now",
            "only for later than now",
        ),
    ],
)
def test_a_wrong_answer_or_an_exception_is_a_violation(body, words):
    result = geeg.verify(extension(body), timeout=60)
    assert result.verdict == "violated" and words in geeg.as_text(result)


def test_random_runs_see_a_breach_too():
    assert geeg.test(extension("def relay(self, message):\n    self.count += 1")).verdict == "violated"


PROMISES = """
seen: set[Id]
timers: dict[Id, int]

def relay(self, message):
    assert message.sender in self.members and all(due > self.now for due in self.timers.values())
    return Reject("full") if self.count >= 2 else None

def distributed(self, message):
    assert message.id not in self.seen
    self.seen.add(message.id)
    self.count += 1
    self.timers[message.id] = self.now + 1

def held(self, message):
    assert message.id not in self.seen and self.on_hold[message.id] == message.sender

def timer(self, key):
    assert key not in self.timers

@invariant
def seen_for_good(self, id: Id) -> bool:
    return id not in self.seen or self.is_settled(id)

@invariant
def few(self) -> bool:
    return self.count <= 2
"""


def test_the_promises_carry_a_proof():
    assert geeg.prove(extension(PROMISES)).verdict == "proved"
    assert geeg.verify(extension(PROMISES.replace(">= 2", "> 2")), timeout=60).verdict == "violated"


@pytest.mark.parametrize("kind", ["Extension", "GatewayExtension", "MemberExtension", "Agent", "Edge[None, bool]"])
def test_each_kind_that_does_nothing_keeps_the_contract(kind):
    result = geeg.verify(extension("pass", kind))
    assert (result.verdict, result.unwitnessed) == ("proved", [])
