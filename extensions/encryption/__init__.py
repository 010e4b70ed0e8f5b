"""Encryption: a channel's messages cross links only sealed, under a key that changes when a subscriber leaves."""

from geeg.extensions.encryption.extension import Encryption, Keyring, PrivateKey, Readers

__all__ = ["Encryption", "Keyring", "PrivateKey", "Readers"]
