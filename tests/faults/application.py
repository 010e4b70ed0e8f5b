"""One process of the fault test. It uses only the public API, and can be killed at any point.

Its arguments are a folder, its own name and its members, and its address is on the standard input. Each member writes
a diary in that folder, which `checker.py` reads.
"""

import asyncio
import hashlib
import json
import logging
import os
import random
import signal
import sys
from contextlib import suppress
from pathlib import Path

from faults.cast import ADMINISTRATOR, CLERK, OWNERS, SENDERS, SENT_ON, SUBSCRIPTIONS
from geeg import Bounce, Gateway, Refusal
from geeg.extensions import transformation, validation
from geeg.extensions.audit import Audit
from geeg.extensions.encryption import Encryption, Keyring, PrivateKey

OUTSTANDING = 20
KEYS = {name: PrivateKey(hashlib.sha256(name.encode()).digest()) for name in SUBSCRIPTIONS}
EXTENSIONS = {
    Audit: None,
    Encryption: {"keys": {name: key.public for name, key in KEYS.items()}},
    transformation.Transformation: transformation.Transform(transformation.Language.FUNCTION, "space"),
    validation.Validation: validation.Schema(validation.Language.JSON_SCHEMA, b'{"type": "array"}'),
}
transformation.register("space", lambda body: body + b" ")


def body_of(origin, number):
    return json.dumps([origin, number, hashlib.sha512(f"{origin} {number}".encode()).hexdigest()]).encode()


class Application:
    def __init__(self, folder, name):
        self.folder, self.name, self.in_hand, self.has_some = folder, name, [], asyncio.Event()
        self.diary = os.open(folder / f"{name}.diary", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        os.write(self.diary, b"\n")  # A kill may have cut the last line.
        self.note("start")

    def note(self, *event):
        os.write(self.diary, json.dumps(event).encode() + b"\n")

    def number_in(self, file):
        return int(path.read_text()) if (path := self.folder / file).exists() else 0

    async def run(self, gateway):
        await self.set_up(gateway)
        self.note("ready")
        work = [self.switch(channel) for channel, owner in OWNERS.items() if owner == self.name]
        work += [self.send(channel) for channel in SENT_ON if self.name in SENDERS]
        await asyncio.gather(
            *work, *([self.transfer()] if self.name == CLERK else [self.receive(), self.acknowledge()])
        )

    async def set_up(self, gateway):
        if self.name not in gateway.members:
            await gateway.register(self.name, {Keyring: KEYS[self.name]})
        member = self.member = await gateway.member(self.name)
        for channel, owner in OWNERS.items():
            if owner == self.name and channel not in member.channels:
                await member.create(channel)
        for channel in SUBSCRIPTIONS[self.name]:
            while channel not in member.subscriptions:
                try:
                    await member.subscribe(channel)
                except Refusal:  # Its owner has not got that far.
                    await asyncio.sleep(0.05)

    async def send(self, channel):
        """What has returned is never sent again. Anything after that is, with the same key."""
        progress = f"{self.name}.{channel}.sent"
        sent = self.number_in(progress)
        while True:
            numbers = range(sent, min(sent + OUTSTANDING, self.number_in("allowed")))
            if not numbers:
                await asyncio.sleep(0.01)
                continue
            await asyncio.gather(
                *(self.member.send(channel, body_of(self.name, n), key=f"{channel} {n}") for n in numbers)
            )
            write_number(self.folder / progress, sent := numbers.stop)

    async def receive(self):
        while True:
            message = await self.member.receive()
            origin, number, _ = json.loads(message.body)
            sender = CLERK if message.channel == "copies" else origin
            is_whole = (message.body.rstrip(), message.sender) == (body_of(origin, number), sender)
            if isinstance(message, Bounce) or message.flags or not is_whole:
                self.note("wrong", f"{message!r} {getattr(message, 'reason', message.flags)}")
            self.note("got", message.channel, origin, number, message.id)
            self.in_hand.append(message)
            self.has_some.set()

    async def acknowledge(self):
        count = 0
        while await self.has_some.wait():
            await asyncio.sleep(0.01)  # So that some kills come between `receive` and `ack`.
            self.has_some.clear()
            messages, self.in_hand = self.in_hand, []
            self.note("acking", count := count + len(messages))
            for ack in [message.ack() for message in messages]:
                await ack
            self.note("acked", count)

    async def transfer(self):
        async def one_by_one():
            while True:
                await self.member.transfer("copies")

        await asyncio.gather(*(one_by_one() for _ in range(OUTSTANDING)))

    async def switch(self, channel):
        while True:
            await asyncio.sleep(random.uniform(0, 0.2))
            if self.number_in("allowed"):
                extension = random.choice(list(EXTENSIONS))
                try:
                    await self.toggle(extension, channel)
                except Refusal as refusal:  # A switch from before the kill is still under way.
                    self.note("refused", str(refusal))
                else:
                    self.note("switched", extension.__name__)

    async def toggle(self, extension, channel):
        try:
            await self.member.enable(extension, EXTENSIONS[extension], on=channel)
        except Refusal as refusal:
            if "before=Validation" in str(refusal):
                return await self.member.enable(extension, EXTENSIONS[extension], on=channel, before="validation")
            handle = self.member.extension(extension, on=channel)
            await handle.disable()
            if extension is Audit:  # Or each start would take longer than the last.
                await handle.delete()


def write_number(path, number):
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(str(number))
    draft.replace(path)


async def main(folder, organisation, *members):
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    file, address = Path(folder, f"{organisation}.db"), sys.stdin.read()
    applications = [Application(Path(folder), name) for name in members]
    joining = {"file": file, "administrator": ADMINISTRATOR, "patience": None} if address else {}
    record = Path(folder, f"{organisation}.steps")
    async with Gateway.open(address or file, **joining, record=record, record_bodies=True) as gateway:
        await asyncio.gather(*(application.run(gateway) for application in applications))


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s")
    logging.getLogger("pika").setLevel(logging.CRITICAL)
    with suppress(asyncio.CancelledError):
        asyncio.run(main(*sys.argv[1:]))
