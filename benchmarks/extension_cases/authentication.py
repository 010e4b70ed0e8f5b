"""The sender signs, and the owner verifies."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from extension_cases import Case
from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions.authentication import Authentication, Signer, SigningKey

BODY = bytes(range(256))


async def enable(gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str) -> None:
    keys = {}
    for member in (sender, *receivers):
        await member.enable(Signer, key := SigningKey.generate())
        keys[member.name] = key.public
    await owner.enable(Authentication, {"keys": keys}, on=channel)


def cases() -> list[Case]:
    private = Ed25519PrivateKey.generate()
    public = private.public_key()
    return [Case("Authentication", BODY, enable, lambda: public.verify(private.sign(BODY), BODY))]
