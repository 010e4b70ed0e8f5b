"""Finds out whether a member could enable or configure an extension, for a set-up that must not stop half way."""

from typing import TYPE_CHECKING, Any

from geeg.core.runtime.extend.catalogue import Kind
from geeg.spec.gateway import Channel

if TYPE_CHECKING:
    from geeg.core.runtime.member import Member


async def try_out(member: "Member", cls: Kind, config: Any, on: str | None) -> None:
    """Raises for a bad configuration, place or order, as `enable` would. It changes nothing."""
    host = member._host
    with member._call(f"enable {cls.__name__}{'' if on is None else ' on'}", on):
        await member._begin()
        desk = host.desk(member._seat.me)
        site = desk if on is None else desk.site(Channel(host.limits.name(on)))
        if any(running.cls is cls for running in site.stack):
            site.checked(cls, config)
        else:
            site.prepare(cls, config, None)
