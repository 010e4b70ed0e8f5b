"""The licensing process, with no conductor: the agency, the applicant's portal and five authorities each run a part.

With no argument, all are in one program. `enacted_licence.py NAME ADDRESS FILE` is one of the others, as an
organisation of its own, whose administrator is the agency.
"""

import asyncio
import sys
from collections.abc import Callable
from typing import Any

from geeg import Gateway, Refusal
from geeg.extensions.workflows import Assign, Flow, If, Invoke, Process, Receive, Reply, Sequence, While, deploy, join

OPINIONS, INSPECTIONS = ("labour", "works", "culture"), ("fire", "health")
DOCUMENTS = ("plan", "lease")


def missing(form: dict[str, Any]) -> list[str]:
    return [name for name in DOCUMENTS if name not in form["documents"]]


def inspection(authority: str) -> Sequence:
    return Sequence(
        Invoke(authority, "propose", "form", into=f"{authority}_dates"),
        Invoke("portal", "choose", f"{authority}_dates", into=f"{authority}_date", name=f"date for {authority}"),
        Invoke(authority, "inspect", f"{authority}_date", into=authority),
    )


def decide(labour: bool, works: bool, culture: bool, fire: bool, health: bool, needed: int = 5) -> bool:
    return labour + works + culture + fire + health >= needed


LICENSING = Process(
    "licensing",
    Sequence(
        Receive("apply", into="form", start=True, name="submission"),
        While(
            missing,
            Sequence(
                Invoke("portal", "complete", missing, into="more"),
                Assign(form=lambda form, more: form | {"documents": form["documents"] + more}, name="file"),
            ),
            name="completeness",
        ),
        Flow(
            *(Invoke(authority, "opinion", "form", into=authority) for authority in OPINIONS),
            *map(inspection, INSPECTIONS),
            name="evaluation",
        ),
        Assign(granted=decide, name="decision"),
        If(
            "granted",
            Invoke("portal", "hand_over", lambda form: f"Licence for {form['firm']}"),
            Invoke("portal", "notify", lambda form: f"No licence for {form['firm']}"),
            name="follow-up",
        ),
        Reply("apply", "granted", name="answer"),
    ),
)

Partner = dict[str, Callable[[Any], Any]]
INSPECTOR: Partner = {"propose": lambda form: ["Monday", "Tuesday"], "inspect": lambda date: True}
PARTNERS: dict[str, Partner] = {
    "portal": {"complete": list, "choose": min, "hand_over": print, "notify": print},
    "labour": {"opinion": lambda form: True},
    "works": {"opinion": lambda form: True},
    "culture": {"opinion": lambda form: not form.get("is_listed")},
    "fire": INSPECTOR,
    "health": INSPECTOR,
}


async def together() -> None:
    async with Gateway.open(":memory:") as gateway:
        agency = await gateway.register("agency")
        placement = {name: await gateway.register(name) for name in PARTNERS}
        licensing = await deploy(agency, LICENSING, placement, partners=PARTNERS)
        await licensing.call({"firm": "the bakery", "documents": ["plan"]})
        await licensing.call({"firm": "the club", "documents": [], "is_listed": True})


async def alone(name: str, address: str, file: str) -> None:
    async with Gateway.open(address, file=file, administrator="agency") as gateway:
        try:
            member = await gateway.member(name)
        except Refusal:
            member = await gateway.register(name)
        await join(member, "agency", "licensing", {name: PARTNERS[name]})
        await gateway.ended()


if __name__ == "__main__":
    asyncio.run(alone(*sys.argv[1:]) if sys.argv[1:] else together())
