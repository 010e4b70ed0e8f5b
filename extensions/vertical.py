"""What the extensions that span channels share: the headers that name a case and a step, and their setting up."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from geeg.extensions.enabling import enable_once

if TYPE_CHECKING:
    from geeg.core.runtime import Member

CASE: Final = "case"
STEP: Final = "step"

Owners: TypeAlias = Mapping[str, "Member | None"]
"""Each channel with its owner, or with None if the owner is in another program and enables its own part."""


def channels_of(owners: Owners) -> frozenset[str]:
    if not isinstance(owners, Mapping):
        raise TypeError(f"give each channel with its owner, as in {{'filings': tax}}, not a {type(owners).__name__}")
    for channel, owner in owners.items():
        if owner is not None and not hasattr(owner, "enable"):
            raise TypeError(f"the owner of {channel!r} must be a Member, or None if it is in another program")
    return frozenset(owners)


async def set_up(
    coordinator: "Member", extension: Any, config: Any, owners: Owners, part: Any, part_config: Any
) -> Any:
    """Enable a coordinator and then its parts, or configure those that are on. Gives the coordinator's handle.

    If it is refused, it disables what it enabled. It configures last, and the coordinator first among those.
    `part_config` may be a function of the channel.
    """
    places: list[tuple[Member | None, Any, Any, str | None]] = [(coordinator, extension, config, None)]
    config_on = part_config if callable(part_config) else lambda _: part_config
    places += [(owners[channel], part, config_on(channel), channel) for channel in sorted(channels_of(owners))]
    already_on = []
    async with AsyncExitStack() as undo:
        for member, cls, wanted, channel in places:
            if member is None:
                continue
            if handle := await enable_once(member, cls, wanted, channel):
                undo.push_async_callback(handle.disable)
            else:
                already_on.append((member.extension(cls, on=channel), wanted))
        for handle, wanted in already_on:
            await handle.configure(wanted)
        undo.pop_all()
    return coordinator.extension(extension)
