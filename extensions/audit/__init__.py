"""Audit: a channel's history, which can be queried, exported and checked for edits."""

from geeg.extensions.audit.entries import MAX_PAGE, Entry, Head
from geeg.extensions.audit.files import Broken, export, read, verify
from geeg.extensions.audit.log import Audit

__all__ = ["MAX_PAGE", "Audit", "Broken", "Entry", "Head", "export", "read", "verify"]
