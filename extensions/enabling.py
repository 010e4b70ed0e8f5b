"""Enabling an extension in a way that a program can repeat after a restart."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geeg.core.runtime import Member
    from geeg.core.runtime.extend.handle import Handle


async def enable_once(member: "Member", extension: Any, config: Any = None, on: str | None = None) -> "Handle | None":
    """None if it is enabled already, and then it keeps its configuration."""
    from geeg.core.runtime.errors import Refusal  # Only here, so that a proof loads no runtime.
    from geeg.core.runtime.extend.site import ALREADY_ENABLED

    try:
        return await member.enable(extension, config, on=on)
    except Refusal as refusal:
        if refusal.reason != ALREADY_ENABLED:
            raise
    return None


async def enabled_on(member: "Member", extension: Any) -> "Handle":
    """The member's own, whether or not it had it."""
    return await enable_once(member, extension) or member.extension(extension)
