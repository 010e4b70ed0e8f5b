"""What a composite and the channels that it reads tell each other."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

from geeg.extensions import Channel, Id, name_of
from geeg.extensions.encryption import cipher
from geeg.extensions.encryption.cipher import Plain, public_of
from geeg.spec.language import law, opaque


@dataclass(frozen=True)
class Claim:
    """From now on the composite may carry this channel's messages to these channels, and to no others."""

    turn: bytes
    targets: frozenset[Channel]
    public: bytes
    """The key for its echoes."""


@dataclass(frozen=True)
class Ask:
    turn: bytes


@dataclass(frozen=True)
class Answer:
    """To a claim or a question."""

    turn: bytes
    is_claimed: bool
    """Whether the channel has a claim of the composite that is answered."""
    others: frozenset[Channel]
    """The targets that other composites have claimed."""


@dataclass(frozen=True)
class Withdrawn:
    """The owner has disabled Composition, and so the claim that was made in this turn is gone."""

    turn: bytes


@dataclass(frozen=True)
class Echo:
    """The composite's own message, as it was distributed. It is sealed, since its channel may be encrypted."""

    id: Id
    sealed: bytes


@opaque
def sealed(plain: Plain, id: Id, secret: bytes, public: bytes) -> bytes:
    key, wrapped = _key(secret, public)
    return bytes([len(wrapped)]) + wrapped + cipher.encrypt(key, name_of(id).encode(), cipher.packed(plain))


@opaque
def opened(echo: Echo, private: bytes) -> Plain | None:
    """None if it was sealed for another key."""
    end = 1 + int.from_bytes(echo.sealed[:1])
    key = cipher.unwrap(echo.sealed[1:end], private)
    data = key and cipher.decrypt(key, name_of(echo.id).encode(), echo.sealed[end:])
    return cipher.unpacked(data) if data else None


@law
def an_echo_opens(plain: Plain, id: Id, secret: bytes, private: bytes) -> bool:
    echo = Echo(id, sealed(plain, id, secret, public_of(private)))
    return opened(echo, private) == plain


@lru_cache(1024)
def _key(secret: bytes, public: bytes) -> tuple[bytes, bytes]:
    """One for each channel and composite, and the same as only that composite can read it."""
    key = blake2b(public, key=secret[: blake2b.MAX_KEY_SIZE], digest_size=cipher.KEY_SIZE).digest()
    return key, cipher.wrap(key, public)
