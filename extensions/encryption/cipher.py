"""The cryptography, as opaque functions with their laws. `cryptography` is imported when it is first used.

Each function is deterministic and takes any bytes. That is why the cipher is AES-SIV, which needs no nonce.
"""

import json
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from typing import TYPE_CHECKING

from geeg.extensions import Channel, Headers, Member, Message, Rewrite, headers_from, headers_in, name_of
from geeg.spec.language import law, opaque

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

KEY_SIZE = 32
_CACHED = 1024
_NO_HEADERS = headers_from({})
_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Way(Enum):
    TO_OWNER = "to the owner"
    FROM_OWNER = "from the owner"


@dataclass(frozen=True, slots=True)
class Plain:
    body: bytes = field(repr=False)
    headers: Headers = field(repr=False)


# Keys


@opaque
def public_of(private: bytes) -> bytes:
    return _private_key(private).public_key().public_bytes_raw()


@opaque
def key_of(keys: frozenset[tuple[Member, bytes]], member: Member) -> bytes | None:
    return _indexed(keys).get(member)


@opaque
def derive(secret: bytes, channel: Channel, generation: int) -> bytes:
    return _derived(secret, channel, generation)


@opaque
def wrap(key: bytes, public: bytes) -> bytes:
    """The key, for the holder of the private half alone. It is empty if `public` is no usable X25519 key."""
    from cryptography.hazmat.primitives.keywrap import aes_key_wrap_with_padding

    ephemeral = _expanded(key, b"ephemeral " + public)
    ours = public_of(ephemeral)
    try:
        wrapping = _expanded(_agreed(ephemeral, public), b"wrap " + ours + public)
    except ValueError:
        return b""
    return ours + aes_key_wrap_with_padding(wrapping, b"k" + key)


@opaque
def unwrap(wrapped: bytes, private: bytes) -> bytes | None:
    return _unwrapped(wrapped, private)


@law
def generations_have_different_keys(secret: bytes, other: bytes, channel: Channel, a: int, b: int) -> bool:
    return derive(secret, channel, a) != derive(other, channel, b) or (secret == other and a == b)


@law
def the_private_key_unwraps(key: bytes, private: bytes) -> bool:
    return unwrap(wrap(key, public_of(private)), private) == key


# Messages


@opaque
def no_headers() -> Headers:
    return _NO_HEADERS


@opaque
def can_be_sent(headers: Headers) -> bool:
    """It is true of every mapping. A search also tries a value in which all names at once have a text."""
    return headers_from(headers_in(headers)) == headers


@opaque
def encrypt(key: bytes, way: Way, message: Message) -> bytes:
    """The body and the headers, bound to the direction, the id, the sender and the channel."""
    headers = b"" if message.headers == _NO_HEADERS else _encoded(headers_in(message.headers))
    return _cipher(key).encrypt(headers + b"\n" + message.body, [_context(way, message)])


@opaque
def decrypt(key: bytes, way: Way, message: Message) -> Plain | None:
    from cryptography.exceptions import InvalidTag

    try:
        text, _, body = _cipher(key).decrypt(message.body, [_context(way, message)]).partition(b"\n")
        if not text:
            return Plain(body, _NO_HEADERS)
        headers = json.loads(text.decode(errors="surrogatepass"))
    except (InvalidTag, ValueError, RecursionError):
        return None
    is_sound = isinstance(headers, dict) and all(isinstance(value, str) for value in headers.values())
    return Plain(body, headers_from(headers)) if is_sound else None


def sealed(key: bytes, way: Way, message: Message) -> Rewrite:
    return Rewrite(encrypt(key, way, message), no_headers())


@law
def the_cipher_opens_what_it_sealed(key: bytes, way: Way, message: Message) -> bool:
    opened = decrypt(key, way, message.after(sealed(key, way, message)))
    return opened == Plain(message.body, message.headers) or not can_be_sent(message.headers)


def _context(way: Way, message: Message) -> bytes:
    return _encoded([way.value, name_of(message.id), name_of(message.sender), name_of(message.channel)])


def _encoded(value: object) -> bytes:
    """JSON, which has no line break."""
    return _json(value).encode(errors="surrogatepass")


def _expanded(secret: bytes, purpose: bytes, size: int = KEY_SIZE) -> bytes:
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    return HKDF(SHA256(), size, None, b"geeg encryption 1 " + purpose).derive(secret)


def _private_key(private: bytes) -> "X25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    return X25519PrivateKey.from_private_bytes(private[:KEY_SIZE].ljust(KEY_SIZE))


def _agreed(private: bytes, public: bytes) -> bytes:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    return _private_key(private).exchange(X25519PublicKey.from_public_bytes(public))


@lru_cache(_CACHED)
def _indexed(keys: frozenset[tuple[Member, bytes]]) -> dict[Member, bytes]:
    return dict(sorted(keys, key=lambda pair: pair[1]))


@lru_cache(_CACHED)
def _derived(secret: bytes, channel: Channel, generation: int) -> bytes:
    return _expanded(secret, b"generation %x " % generation + _encoded(name_of(channel)))


@lru_cache(_CACHED)
def _cipher(key: bytes) -> "AESSIV":
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    return AESSIV(_expanded(key, b"cipher", 64))


@lru_cache(_CACHED)
def _unwrapped(wrapped: bytes, private: bytes) -> bytes | None:
    from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap_with_padding

    theirs, rest = wrapped[:KEY_SIZE], wrapped[KEY_SIZE:]
    try:
        wrapping = _expanded(_agreed(private, theirs), b"wrap " + theirs + public_of(private))
        return aes_key_unwrap_with_padding(wrapping, rest)[1:]
    except (InvalidUnwrap, ValueError):
        return None
