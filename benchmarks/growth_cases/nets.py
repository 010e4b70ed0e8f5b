"""Petri nets, BPEL processes and filters."""

import shutil
from pathlib import Path

import geeg
from growth_cases import case, command, timed, write

DISCOUNT = Path(__file__).resolve().parents[2] / "examples/discount"
ADD_ONE = '<assign><copy><from>$price.amount + 1</from><to variable="price" part="amount"/></copy></assign>'


@case(20, "blocks in a workflow net, each with a fork and a loop")
def net(size: int) -> None:
    from geeg.nets import write_pnml

    transitions = {}
    for n in range(size):
        transitions |= {
            f"fork{n}": (f"at{n}", [f"left{n}", f"right{n}"]),
            f"work{n}": (f"left{n}", f"done{n}"),
            f"redo{n}": (f"done{n}", f"left{n}"),
            f"join{n}": ([f"done{n}", f"right{n}"], f"at{n + 1}"),
        }
    with timed("make, write and read it"):
        write_pnml(geeg.Net(transitions, initial="at0"), "net.pnml")
        read = geeg.read_pnml("net.pnml")
    with timed("`check_net`"):
        assert geeg.check_net(read, jobs=1).verdict == "exhausted"
    command("`geeg workflow check --html`", "workflow", "check", "net.pnml", "--jobs=1", "--html=page.html")


def through_workflows(activities: str, reply: int) -> None:
    from geeg.extensions.workflows import read_bpel

    shutil.copy(DISCOUNT / "discount.wsdl", ".")
    text = (DISCOUNT / "discount.bpel").read_text()
    path = write("process.bpel", text.partition("<if>")[0] + activities + text.partition("</if>")[2])
    with timed("`read_bpel`"):
        read_bpel(path)
    command("`geeg workflow check`", "workflow", "check", path, "--jobs=1")
    assert command("`geeg workflow run`", "workflow", "run", path, "--input=0") == f"{reply}\n"


@case(50, "BPEL activities in sequence")
def sequence(size: int) -> None:
    through_workflows(ADD_ONE * size, size)


@case(20, "BPEL scopes, each with a choice and a fault handler")
def scopes(size: int) -> None:
    choice = f'<if><condition>$price.amount >= 0</condition>{ADD_ONE}<else><throw faultName="shop:no"/></else></if>'
    through_workflows(
        f"<scope><faultHandlers><catchAll><empty/></catchAll></faultHandlers>{choice}</scope>" * size, size
    )


@case(30, "BPEL activities in a flow, each linked to the next")
def links(size: int) -> None:
    def linked(n: int) -> str:
        target = f'<targets><target linkName="l{n}"/></targets>' if n else ""
        source = f'<sources><source linkName="l{n + 1}"/></sources>' if n + 1 < size else ""
        return ADD_ONE.replace("<assign>", f"<assign>{target}{source}")

    declared = "".join(f'<link name="l{n}"/>' for n in range(1, size))
    through_workflows(f"<flow><links>{declared}</links>{''.join(map(linked, range(size)))}</flow>", size)


@case(30, "clauses in a filter")
def filters(size: int) -> None:
    from geeg.extensions.events import EventSpace
    from geeg.extensions.events.matcher import Matcher
    from geeg.filters import covers, plot

    space = EventSpace(symbol=str, price=float, size=int)
    text = " or ".join(f'(symbol = "S{n}" and price > {n} and size < {n})' for n in range(size))
    events = [{"symbol": f"S{n % size}", "price": 1e6, "size": -1} for n in range(100)]
    with timed("parse it"):
        region = space.filter(text)
    with timed("match 100 events"):
        assert all(map(region.matches, events))
    with timed("the same in a new `Matcher`"):
        (matcher := Matcher()).add("key", region.text)
        assert all(map(matcher.match, events))
    with timed("`covers`"):
        assert covers(space, "price > -1", text)
    with timed("`plot`"):
        assert plot(space, [region], events, x="price", y="size").svg
