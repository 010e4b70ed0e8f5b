"""Setting a composite up, changing it and ending it, with a member's ordinary calls."""

from collections.abc import Collection
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from geeg.core.runtime.errors import Call, Refusal
from geeg.extensions.composition.composite import Composite, Failure, Layout
from geeg.extensions.composition.shapes import Shape

if TYPE_CHECKING:
    from geeg.core.runtime import Member


async def compose(member: "Member", *shapes: Shape) -> Any:
    """Make a member carry messages along these shapes, in place of any earlier ones. Gives its `Composite`'s handle.

    If they are refused, the earlier ones stay in force.
    """
    for shape in shapes:
        if not isinstance(shape, Shape):
            raise TypeError(f"compose takes chains, splits and merges, not {type(shape).__name__}")
    routes = Shape(tuple(link for shape in shapes for link in shape.links)).routes
    needed: set[Any] = {channel for route in routes for channel in (route.source, route.target)}
    try:
        composite, is_new = member.extension(Composite), False
        earlier = await composite.channels()  # Between organisations, only a call tells whether it is enabled.
    except Refusal:
        composite, is_new, earlier = await member.enable(Composite), True, frozenset()
    new = sorted(needed - member.subscriptions)
    try:
        await composite.use(earlier | needed)
        for channel in new:
            await member.subscribe(channel)
        await composite.configure(Layout(routes, retries=False))
        if reason := await composite.outcome():
            raise Refusal(Call("compose those channels", member.name), reason)
    except Refusal:
        await _leave(member, composite, new, earlier)
        if is_new:
            await composite.disable()
        raise
    await _leave(member, composite, earlier - needed, needed)
    return composite


async def dissolve(member: "Member") -> tuple[Failure, ...]:
    """End the member's composite, and its subscriptions to that composite's channels. Gives its last failures."""
    composite = await compose(member)
    failures: tuple[Failure, ...] = await composite.failures()
    await composite.disable()
    return failures


async def _leave(member: "Member", composite: Any, channels: Collection[str], kept: Collection[str]) -> None:
    if channels:
        await composite.flush(marker := token_hex(8))
        await composite.flushed(marker)
    for channel in sorted(channels):
        if channel in member.subscriptions:
            await member.unsubscribe(channel)
    await composite.use(kept)
