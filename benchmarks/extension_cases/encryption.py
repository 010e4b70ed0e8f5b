"""The sender seals, the owner opens and seals again, and three receivers open."""

from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from extension_cases import Case
from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions.encryption import Encryption, Keyring, PrivateKey

BODY = bytes(range(256))


async def enable(gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str) -> None:
    keys = {}
    for member in (sender, *receivers):
        await member.enable(Keyring, key := PrivateKey.generate())
        keys[member.name] = key.public
    await owner.enable(Encryption, {"keys": keys}, on=channel)


def cases() -> list[Case]:
    cipher, context = AESSIV(AESSIV.generate_key(512)), [bytes(64)]

    def bare() -> object:
        sealed = cipher.encrypt(cipher.decrypt(cipher.encrypt(BODY, context), context), context)
        return [cipher.decrypt(sealed, context) for _ in range(3)]

    return [Case("Encryption", BODY, enable, bare)]
