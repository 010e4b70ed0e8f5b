"""A model that grows in one way, through the engines: in Python, on the command line and in a notebook's cell."""

from collections.abc import Iterable
from textwrap import indent
from typing import Any

import geeg
from geeg.loading import load_file
from growth_cases import case, command, timed, write

HEAD = "from collections import deque\nfrom dataclasses import dataclass\nfrom enum import Enum\nfrom geeg import *\n"
LEVEL = "level: int = 0"


def method(mark: str, head: str, *lines: str) -> str:
    return f"{mark}\ndef {head}:\n{indent(chr(10).join(lines), '    ')}"


def action(name: str, *lines: str, parameters: str = "") -> str:
    return method("@action", f"{name}(self, {parameters}) -> None", *lines)


def invariant(name: str, claim: str) -> str:
    return method("@invariant", f"{name}(self) -> bool", f"return {claim}")


def machine(*members: str, name: str = "Model", base: str = "Machine") -> str:
    return f"class {name}({base}):\n{indent(chr(10).join(members), '    ')}\n"


def loaded(text: str, size: int) -> Any:
    return load_file(write(f"model_{size}.py", HEAD + text)).Model


STEP = action("step", "self.level = (self.level + 1) % 5")
IN_RANGE = invariant("in_range", "0 <= self.level < 5")


def through_engines(text: str, size: int) -> None:
    """Each machine has few states, so that a search's job grows no faster than its text."""
    with timed("import"):
        model = loaded(text, size)
    for label, verdict, engine in [
        ("`explore`", "exhausted", lambda: geeg.explore(model, jobs=1)),
        ("`prove`", "proved", lambda: geeg.prove(model, jobs=1)),
        ("`prove`, unchanged", "proved", lambda: geeg.prove(model, jobs=1)),
        ("`test`", "tested", lambda: geeg.test(model, runs=20, steps=20)),  # Hypothesis reads each new module once.
    ]:
        with timed(label):
            result = engine()
        assert result.verdict == verdict, geeg.as_text(result)
    command("`geeg verify --html`", "verify", f"model_{size}.py::Model", "--jobs=1", "--html=page.html")


def each(pattern: str, size: int) -> Iterable[str]:
    return (pattern.format(n=n, next=n + 1) for n in range(size))


@case(30, "fields")
def fields(size: int) -> None:
    claim = invariant("agree", " and ".join(each("self.f{n} == self.level", size)))
    step = action("step", "self.level = (self.level + 1) % 5", *each("self.f{n} = self.level", size))
    through_engines(machine(LEVEL, *each("f{n}: int = 0", size), step, claim), size)


@case(20, "actions")
def actions(size: int) -> None:
    steps = (action(f"step{n}", f"require(self.level == {n % 5})", f"self.level = {(n + 1) % 5}") for n in range(size))
    through_engines(machine(LEVEL, STEP, *steps, IN_RANGE), size)


@case(20, "invariants")
def invariants(size: int) -> None:
    claims = (invariant(f"below{n}", f"self.level != {n + 5}") for n in range(size))
    through_engines(machine(LEVEL, STEP, IN_RANGE, *claims), size)


@case(6, "stages, each with a set, an action and an invariant")
def stages(size: int) -> None:
    steps = (
        action(f"pass{n}", f"require(job in self.done{n})", f"self.done{n + 1}.add(job)", parameters="job: Job")
        for n in range(size)
    )
    claims = (invariant(f"ordered{n}", f"self.done{n + 1} <= self.done{n}") for n in range(size))
    first = action("begin", "self.done0.add(job)", parameters="job: Job")
    model = machine(*each("done{n}: set[Job]", size + 1), first, *steps, *claims)
    through_engines(f"class Job(Sort, size=1): ...\n{model}", size)


@case(10, "helpers, each calling the next")
def helpers(size: int) -> None:
    chain = "".join(each("def helper{n}(x):\n    return 0 if x < 0 else helper{next}(x)\n", size))
    model = machine(LEVEL, action("step", "self.level = helper0(self.level)"), IN_RANGE)
    through_engines(f"{chain}def helper{size}(x):\n    return (x + 1) % 5\n{model}", size)


@case(15, "branches in an action")
def branches(size: int) -> None:
    cases = each("if self.level == {n}:\n    self.level = {next}\n    return", size)
    claim = invariant("in_range", f"0 <= self.level <= {size}")
    through_engines(machine(LEVEL, action("step", *cases, "self.level = 0"), claim), size)


@case(20, "members of an enum")
def enum(size: int) -> None:
    codes = f"class Code(Enum):\n{''.join(each('    C{n} = {n}' + chr(10), size))}"
    step = action("pick", "require(self.code is Code.C0)", "self.code = code", parameters="code: Code")
    claim = invariant("is_known", f"self.code.value < {size}")
    through_engines(codes + machine("code: Code = Code.C0", step, claim), size)


@case(4, "kinds of message in a network")
def messages(size: int) -> None:
    kinds = "".join(each("@dataclass(frozen=True)\nclass M{n}:\n    flag: bool\n", size))
    kinds += f"Any = {' | '.join(each('M{n}', size))}\nclass Id(Sort, size=1): ...\n"
    sends = [f"self.out.send(source, M{n + 1}(message.flag))" for n in range(size - 1)] + ["self.is_done = True"]
    handlers = (
        method("@handler", f"on{n}(self, source: Id, message: M{n}) -> None", send) for n, send in enumerate(sends)
    )
    start = action("start", "require(not self.is_begun)", "self.is_begun = True", "self.out.send(self.me, M0(True))")
    members = "out: Port[Id, Any]", "is_begun: bool = False", "is_done: bool = False", start, *handlers
    claim = invariant("all_true", "all(packet.message.flag for packet in self.wire)")
    network = machine("peers: dict[Id, Peer]", "wire: Unordered[Id, Any]", claim, base="Network")
    through_engines(kinds + machine(*members, name="Peer", base="Node[Id]") + network, size)


@case(10, "actions on each side of a refinement")
def refinement(size: int) -> None:
    def side(name: str, unit: int) -> str:
        steps = (action(f"set{n}", f"self.level = {unit * (n % 5)}") for n in range(size))
        return machine(LEVEL, *steps, invariant("in_range", f"self.level < {5 * unit}"), name=name)

    tie = invariant("tie", "self.concrete.level == 2 * self.abstract.level")
    through_engines(side("Spec", 1) + side("Code", 2) + machine(tie, base="Refinement[Spec, Code]"), size)


@case(2, "actions, for `mutate` and `infer`")
def tools(size: int) -> None:
    steps = [action(f"step{n}", f"require(self.level == {2 * n})", "self.level += 2") for n in range(size)]
    claim = invariant("is_even", f"self.level % 2 == 0 and 0 <= self.level <= {2 * size}")
    weak = machine(LEVEL, *steps, action("odd", "require(self.level < 0)", "self.level = 7"), name="Weak")
    model = loaded(
        machine(LEVEL, *steps, claim) + weak + indent(invariant("not_seven", "self.level != 7"), "    "), size
    )
    with timed("`mutate`"):
        assert geeg.mutate(model, jobs=1).verdict in ("tested", "vacuous")
    with timed("`infer`"):
        assert geeg.infer(load_file(f"model_{size}.py").Weak, jobs=1).verdict == "proved"


@case(20, "cells, each with a helper of the model's")
def cells(size: int) -> None:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    from geeg.views import notebook

    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.display_formatter.active_types = shell.display_formatter.format_types
    notebook.install(shell)
    steps = (action(f"step{n}", f"self.level = helper{n}(self.level)") for n in range(size))
    with timed("run them"):
        for cell in HEAD, *each("def helper{n}(x):\n    return (x + {n}) % 5", size), machine(LEVEL, *steps, IN_RANGE):
            shell.run_cell(cell, store_history=True).raise_error()
    with timed("`prove`"):
        result = geeg.prove(shell.user_ns["Model"], jobs=1)
    with timed("show the result and its matrix"):
        assert all("text/html" in shell.display_formatter.format(thing)[0] for thing in (result, result.matrix))
    with timed("take 20 steps in the stepper"):
        stepper = geeg.Stepper(shell.user_ns["Model"])
        for _ in range(20):
            stepper.take(-1)
            shell.display_formatter.format(stepper)
    assert result.verdict == "proved"
