"""Encrypts notes between two organisations, since a note may tell of a message on an encrypted channel."""

from contextlib import suppress
from dataclasses import replace
from os import urandom
from typing import TYPE_CHECKING

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from geeg.core.runtime.codec import Packed, encode
from geeg.core.runtime.remote.batches import PublicKey
from geeg.core.runtime.signals import Memo
from geeg.core.runtime.store.queues import Skipped
from geeg.spec.language import Machine
from geeg.spec.language.annotations import type_of

if TYPE_CHECKING:
    from geeg.core.runtime.remote.border import Border

_NONCE, _MEMO = 16, type_of(Memo)


class Secrets(Machine):
    private: bytes = b""
    shared: dict[str, bytes]
    waiting: dict[str, int]
    """For each organisation that has our key and has not answered, the number of the queue of notes for it."""


class Seals:
    """A link keeps order, so each side has the other's key before its first note."""

    def __init__(self, border: "Border") -> None:
        self._border, self._store = border, border.store
        self._secrets = secrets = border.store.machine(("secrets",), Secrets)
        if not secrets.private:
            secrets.private = urandom(32)
        self._key = X25519PrivateKey.from_private_bytes(secrets.private)
        self._ciphers = {home: AESSIV(key) for home, key in secrets.shared.items()}
        self._waiting = {home: self._store.queue(number, _MEMO) for home, number in secrets.waiting.items()}

    def send(self, home: str, memo: Memo) -> None:
        if cipher := self._ciphers.get(home):
            nonce = urandom(_NONCE)
            sealed = nonce + cipher.encrypt(memo.note.data or b"", [_heading(home, memo), nonce])
            return self._border.outbox.add(home, None, None, replace(memo, note=Packed(data=sealed)))
        if home not in self._waiting:
            self._offer(home)
            self._secrets.waiting[home] = number = next(self._store.numbers)
            self._waiting[home] = self._store.queue(number, _MEMO)
        self._waiting[home].append(memo)

    def opened(self, home: str, memo: Memo) -> Memo | None:
        data, heading = memo.note.data or b"", _heading(self._border.organisation, memo)
        with suppress(InvalidTag, KeyError, ValueError):
            return replace(memo, note=Packed(data=self._ciphers[home].decrypt(data[_NONCE:], [heading, data[:_NONCE]])))
        return None

    def take(self, home: str, signal: PublicKey) -> str | None:
        """Gives a fault, if it has one."""
        if home in self._ciphers:
            return "the organisation has already given its key"
        try:
            secret = self._key.exchange(X25519PublicKey.from_public_bytes(signal.key))
        except ValueError:
            return "it is no public key"
        self._secrets.shared[home] = key = HKDF(SHA256(), 64, None, b"geeg notes").derive(secret)
        self._ciphers[home] = AESSIV(key)
        if self._secrets.waiting.pop(home, None) is None:
            self._offer(home)
        queue = self._waiting.pop(home, None)
        while queue:
            with suppress(Skipped):
                self.send(home, queue.popleft())
        return None

    def _offer(self, home: str) -> None:
        self._border.outbox.add(home, None, None, PublicKey(self._key.public_key().public_bytes_raw()))


def _heading(receiver: str, memo: Memo) -> bytes:
    return encode((receiver, memo.source.value, memo.to.value, memo.kind, memo.is_returned))
