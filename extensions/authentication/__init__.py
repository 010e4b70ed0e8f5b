"""Authentication: only those who hold a listed key register, subscribe or send, until they are revoked."""

from geeg.extensions.authentication.extension import Authentication, Registrar, Roster
from geeg.extensions.authentication.signer import Signer, SigningKey

__all__ = ["Authentication", "Registrar", "Roster", "Signer", "SigningKey"]
