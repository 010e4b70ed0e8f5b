"""The licensing case study: an applicant, an agency and five authorities, under six extensions.

python examples/licensing.py                     # all seven, in one process
python examples/licensing.py fire fire.address   # one of them, as an organisation on RabbitMQ
"""

import argparse
import asyncio
import json
import time
from hashlib import sha256
from pathlib import Path
from typing import Any

from geeg import Bounce, Gateway, ManualClock, Net, Refusal
from geeg.core.runtime import Member, Message
from geeg.extensions import DAY, order, punctuality, tracking
from geeg.extensions.audit import Audit
from geeg.extensions.encryption import Encryption, Keyring, PrivateKey
from geeg.extensions.punctuality import Messages, Reply
from geeg.extensions.validation import Validation

CASE = "bakery"
INSPECTORS = ("fire", "health")
AUTHORITIES = ("labour", "works", "culture", *INSPECTORS)
PARTIES = ("agency", "applicant", *AUTHORITIES)
DOCUMENTS = ["deed", "floor plan"]

CHANNELS = {
    "applications": ("agency", "applicant"),
    "consultations": ("agency", *AUTHORITIES),
    "inspections": ("applicant", *INSPECTORS),
    "decisions": ("agency", "applicant"),
    **{f"opinions/{name}": (name, "agency") for name in AUTHORITIES},
}
"""Each channel's subscribers. The first is its owner."""

FORM = {"type": "object", "properties": {"documents": {"type": "array", "items": {"enum": DOCUMENTS}}}}


def process() -> tuple[Net, list[order.Step]]:
    """Each step has its channel, its sender, the tokens that it takes and those that it puts."""
    asked, given = [f"{name} asked" for name in AUTHORITIES], [f"{name} heard" for name in AUTHORITIES]
    table: dict[str, tuple[str, str, Any, Any]] = {
        "apply": ("applications", "applicant", "start", "checking"),
        "missing": ("applications", "agency", "checking", "lacking"),
        "supply": ("applications", "applicant", "lacking", "checking"),
        "complete": ("applications", "agency", "checking", "checked"),
        "dossier": ("applications", "applicant", "checked", "filed"),
        "consult": ("consultations", "agency", "filed", asked),
        "issue": ("decisions", "agency", given, "granted"),
        "reject": ("decisions", "agency", given, "end"),
        "licence": ("decisions", "agency", "granted", "end"),
    }
    for name, ready, heard in zip(AUTHORITIES, asked, given, strict=True):
        if name in INSPECTORS:
            table[f"{name} date"] = ("inspections", name, ready, f"{name} proposed")
            table[f"{name} agreed"] = ("inspections", "applicant", f"{name} proposed", ready := f"{name} visiting")
        table[f"{name} reminder"] = (f"opinions/{name}", "agency", ready, ready)
        table[f"{name} opinion"] = (f"opinions/{name}", name, ready, heard)
    net = Net({label: row[2:] for label, row in table.items()}, initial="start", name="licensing")
    # The agency transfers the dossier as it is, so a consultation goes by its channel and its sender alone.
    return net, [order.Step(label, *row[:2], None if label == "consult" else label) for label, row in table.items()]


PROCESS, STEPS = process()
DEADLINES = [
    Reply(f"the opinion of {name}", Messages("consultations"), Messages(f"opinions/{name}", name), 10 * DAY)
    for name in AUTHORITIES
]


def key_of(name: str) -> PrivateKey:
    """Anyone can work these out. A real party keeps a `PrivateKey.generate()`, and hands out its `public`."""
    return PrivateKey(sha256(name.encode()).digest())


class Party:
    """What all seven do alike. The `lobby` is no part of the process: there they say when to begin and to end."""

    def __init__(self, member: Member) -> None:
        self.member, self.name = member, member.name

    async def set_up(self) -> None:
        for channel, subscribers in CHANNELS.items():
            if self.name == subscribers[0]:
                await self.open(channel)
        for channel in ("lobby", *(channel for channel in CHANNELS if self.name in CHANNELS[channel])):
            while channel not in self.member.subscriptions:
                try:
                    await self.member.subscribe(channel)
                except Refusal:  # Its owner has yet to start.
                    await asyncio.sleep(0.1)

    async def open(self, channel: str) -> None:
        owner = self.member
        await owner.create(channel)
        await owner.enable(Encryption, {"keys": {name: key_of(name).public for name in CHANNELS[channel]}}, on=channel)
        if channel == "applications":
            await owner.enable(Validation, {"language": "JSON_SCHEMA", "source": json.dumps(FORM).encode()}, on=channel)
        await owner.enable(punctuality.Punctuality, {"coordinator": "agency"}, on=channel)
        await owner.enable(order.Order, {"coordinator": "agency", "deadline": 30 * DAY}, on=channel)
        await owner.enable(tracking.Tracking, {"coordinator": "agency"}, on=channel)
        await owner.enable(Audit, on=channel)

    async def send(self, step: str, **body: Any) -> str:
        channel = next((each.channel for each in STEPS if each.label == step), None) or "lobby"
        return await self.member.send(channel, json.dumps(body).encode(), {"case": CASE, "step": step})

    async def take(self) -> tuple[str, Message]:
        """The next message, with its step."""
        message = await self.member.receive()
        await message.ack()
        return "bounce" if isinstance(message, Bounce) else message.headers["step"], message

    async def expect(self, *steps: str) -> Message:
        """It passes over what is meant for others."""
        while True:
            step, message = await self.take()
            if step in steps:
                return message
            if isinstance(message, Bounce):
                raise RuntimeError(f"{self.name}'s message bounced: {message.reason}")

    def say(self, text: str) -> None:
        print(f"{self.name:>9}: {text}", flush=True)


async def applicant(me: Party) -> tracking.Route | None:
    await me.send("ready")
    await me.expect("begin")
    await me.send("apply", documents="to follow")
    await me.expect("bounce")
    me.say("my first form bounced, as it is not valid")

    await me.send("apply", documents=DOCUMENTS[:1])
    while (answer := await me.expect("missing", "complete")).headers["step"] == "missing":
        await me.send("supply", **json.loads(answer.body))
    dossier = await me.send("dossier", documents=DOCUMENTS)
    for _ in INSPECTORS:
        proposal = await me.expect(*(f"{name} date" for name in INSPECTORS))
        await me.send(f"{proposal.sender} agreed")

    if (await me.expect("issue", "reject")).headers["step"] == "issue":
        me.say(f"I have licence {json.loads((await me.expect('licence')).body)['number']}")
    route = await tracking.where(me.member, dossier, coordinator="agency")
    for hop in route.hops if route else ():
        me.say(f"my dossier went on {hop.channel} to {', '.join(sorted(hop.recipients))}")
    await me.send("done")
    await me.expect("end")
    return route


async def authority(me: Party) -> None:
    await me.send("ready")
    await me.expect("dossier")
    if me.name in INSPECTORS:
        await me.send(f"{me.name} date", day="Monday")
        await me.expect(f"{me.name} agreed")
    if me.name == "culture":
        await me.expect("culture reminder")
    await me.send(f"{me.name} opinion", favourable=True)
    await me.expect("end")


async def agency(me: Party, calendar: ManualClock) -> None:
    everywhere = dict.fromkeys(CHANNELS)  # Each owner has enabled its own parts.
    cases = await order.coordinate(me.member, everywhere, PROCESS, STEPS)
    timing = await punctuality.coordinate(me.member, everywhere, DEADLINES)
    await tracking.coordinate(me.member, everywhere, keep=90 * DAY)
    for _ in PARTIES[1:]:
        await me.expect("ready")
    await me.send("begin")

    documents = json.loads((await me.expect("apply")).body).get("documents", [])
    while missing := [each for each in DOCUMENTS if each not in documents]:
        me.say(f"the application lacks: {', '.join(missing)}")
        await me.send("missing", documents=missing)
        documents += json.loads((await me.expect("supply")).body).get("documents", [])
    await me.send("complete")
    await me.member.transfer("consultations")  # Order allows nothing but the dossier now.

    opinions = [f"{name} opinion" for name in AUTHORITIES]
    heard = sorted([(await me.expect(*opinions)).sender for _ in AUTHORITIES[1:]])
    me.say(f"I have the opinions of {', '.join(heard)}, and send my decision without the fifth")
    await me.send("issue")
    while not await cases.waiting(CASE) or len(allowed := await cases.next_steps(CASE)) > 2:
        await asyncio.sleep(0.01)  # Notes from other organisations may still be on their way.
    me.say(f"my decision is held, as the process allows only: {', '.join(sorted(allowed))}")

    calendar.advance(11 * DAY)
    for breach in sorted(breaches := await timing.wait()):
        me.say(f"late, {breach}")
    await timing.acknowledge(breaches)
    await me.send("culture reminder")
    await me.expect("culture opinion")
    me.say("culture has answered, which lets my decision through")
    await me.send("licence", number=1)

    await me.expect("done")
    history = await me.member.extension(Audit, on="applications").page()
    me.say(f"the audit of applications has {len(history)} entries, and {len(await cases.open_cases())} cases are open")
    await me.send("end")


async def play(gateway: Gateway, name: str, calendar: ManualClock) -> tracking.Route | None:
    """One party, from start to end. The applicant gives the route of its dossier."""
    me = Party(await gateway.register(name, {Keyring: key_of(name)}))
    if name == "agency":
        await me.member.create("lobby")
        await me.member.subscribe("lobby")
    await me.set_up()
    if name == "applicant":
        return await applicant(me)
    await (agency(me, calendar) if name == "agency" else authority(me))
    return None


async def together() -> tracking.Route | None:
    async with Gateway.open(":memory:", clock=(calendar := ManualClock())) as gateway, asyncio.TaskGroup() as group:
        parties = {name: group.create_task(play(gateway, name, calendar)) for name in PARTIES}
    return parties["applicant"].result()


async def alone(name: str, address: Path) -> None:
    """Only the coordinator's clock decides what is late, so only the agency's calendar has to move."""
    calendar, file = ManualClock(time.time_ns() // 1_000_000), address.with_name(f"{name}.db")
    async with Gateway.open(address.read_text(), file=file, administrator="agency", clock=calendar) as gateway:
        await play(gateway, name, calendar)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("party", nargs="?", choices=PARTIES)
    parser.add_argument("address", nargs="?", type=Path, help="its file from `geeg broker add`")
    given = parser.parse_args()
    if given.party and not given.address:
        parser.error("a party that runs alone needs its address file")
    asyncio.run(alone(given.party, given.address) if given.party else together())
