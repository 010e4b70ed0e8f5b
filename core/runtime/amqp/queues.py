"""What each organisation has at the broker. Frames go through the default exchange, so nothing is ever bound."""

from typing import Final

INBOX_ARGUMENTS: Final = {"x-queue-type": "quorum", "x-max-length-bytes": 2**30}
"""A full queue drops its oldest frames, which their links send again."""

LOCK_ARGUMENTS: Final = {"x-max-length": 0}


def inbox_of(organisation: str) -> str:
    return f"geeg.inbox.{organisation}"


def lock_of(organisation: str) -> str:
    """An exclusive queue, which holds nothing. The broker lets one connection at a time have it."""
    return f"geeg.lock.{organisation}"
