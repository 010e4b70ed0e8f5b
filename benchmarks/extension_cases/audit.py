"""An audit encodes and hashes each message once, however many receive it."""

import json
from base64 import b64encode
from hashlib import sha256

from extension_cases import Case
from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions.audit import Audit

BODY = bytes(range(256))
FIELDS = {
    "number": 1000,
    "time": 1_800_000_000_000,
    "id": "0123456789abcdef-1000",
    "sender": "sender",
    "channel": "channel",
    "headers": {},
    "reason": None,
    "previous": "0" * 64,
}


async def enable(gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str) -> None:
    await owner.enable(Audit, on=channel)


def bare() -> str:
    return sha256(json.dumps({**FIELDS, "body": b64encode(BODY).decode()}).encode()).hexdigest()


def cases() -> list[Case]:
    return [Case("Audit", BODY, enable, bare)]
