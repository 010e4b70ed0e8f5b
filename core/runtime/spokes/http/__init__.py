"""A member's calls over HTTP, on aiohttp."""

from geeg.core.runtime.spokes.http.spoke import HttpSpoke

__all__ = ["HttpSpoke"]
