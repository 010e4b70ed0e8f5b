"""The gateway, through its public calls and with its default options."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from deployment_cases import OUTSTANDING
from geeg import Gateway, Refusal
from geeg.core.runtime import Member

CHANNEL = "channel"


class Members:
    def __init__(self, members: dict[str, Member], unsaved_acks: int) -> None:
        self.members, self.unsaved_acks = members, unsaved_acks

    async def send(self, body: bytes) -> str:
        return await self.members["sender"].send(CHANNEL, body)

    async def consume(self, subscriber: str, messages: int, see: Callable[[bytes], None]) -> None:
        member = self.members[subscriber]
        for start in range(0, messages, self.unsaved_acks):
            acks = []
            for _ in range(min(self.unsaved_acks, messages - start)):
                message = await member.receive()
                see(message.body)
                acks.append(message.ack())
            for ack in acks:
                await ack


@asynccontextmanager
async def gateway(
    roles: Sequence[str], folder: Path, addresses: Mapping[str, str], unsaved_acks: int = OUTSTANDING
) -> AsyncIterator[Members]:
    file = folder / f"{roles[0]}.db"
    opening = Gateway.open(addresses[roles[0]], file=file, administrator="owner") if addresses else Gateway.open(file)
    async with opening as opened:
        members = {role: await opened.register(role) for role in roles}
        for role, member in members.items():
            await (member.create(CHANNEL) if role == "owner" else _subscribe(member))
        yield Members(members, unsaved_acks)


async def _subscribe(member: Member) -> None:
    while CHANNEL not in member.subscriptions:
        try:
            await member.subscribe(CHANNEL)
        except Refusal:  # The owner's process has not created it yet.
            await asyncio.sleep(0.05)
