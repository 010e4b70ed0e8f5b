"""Setting up either form of the service, and connecting to it."""

from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any

from geeg.extensions.enabling import enable_once, enabled_on
from geeg.extensions.events.broker import Broker
from geeg.extensions.events.mailbox import Mailbox
from geeg.extensions.events.server import Central
from geeg.extensions.events.service import Service
from geeg.extensions.events.spaces import EventSpace
from geeg.spec.language import Refused

if TYPE_CHECKING:
    from geeg.core.runtime import Member

Space = EventSpace | Mapping[str, type | str]


async def serve(owner: "Member", channel: str, space: Space) -> Any:
    """Run a central service on a channel, and give its handle. What is there already is kept."""
    async with AsyncExitStack() as undo:
        handle = await _set_up(owner, channel, Central, {"space": _text_of(space)}, undo)
        undo.pop_all()
    return handle


async def serve_broker(
    owner: "Member", channel: str, space: Space, *, parent: str | None = None, children: Iterable[str] = ()
) -> Any:
    """Run one broker of a tree on a channel. It returns once the broker has joined, so it waits for the parent."""
    if isinstance(children, str):
        raise TypeError(f"children must be a collection of channels, such as [{children!r}]")
    config = {"space": _text_of(space), "parent": parent, "children": frozenset(children)}
    async with AsyncExitStack() as undo:
        handle = await _set_up(owner, channel, Broker, config, undo)
        await handle.ready()
        undo.pop_all()
    return handle


async def connect(member: "Member", channel: str) -> Service:
    """Use the service on a channel, of either form. The member subscribes to the channel if it has not."""
    async with AsyncExitStack() as undo:
        if channel not in member.subscriptions:
            await member.subscribe(channel)
            undo.push_async_callback(member.unsubscribe, channel)
        server, space = await _server_on(member, channel)
        undo.pop_all()
    mailbox = await enabled_on(member, Mailbox)
    slots, keys, filters = await mailbox.slots(channel), await server.subscriptions(), {}
    for key in slots.keys() - keys:
        await mailbox.forget(channel, key)
    for key in keys:
        if filter := slots.get(key) or await server.filter_of(key):
            filters[key] = filter
    return Service(member, channel, EventSpace.parse(space), server, mailbox, filters)


async def _server_on(member: "Member", channel: str) -> tuple[Any, str]:
    from geeg.core.runtime.errors import Call, Gone  # Only here, so that a proof loads no runtime.

    for cls in (Central, Broker):
        try:
            server = member.extension(cls, on=channel)
            return server, await server.space()
        except Gone:
            raise
        except Refused:
            continue
    raise Call("connect to", member.name, channel).failure(Refused("no event service runs on the channel"))


async def _set_up(owner: "Member", channel: str, cls: type, config: dict[str, Any], undo: AsyncExitStack) -> Any:
    from geeg.core.runtime.errors import Call

    if channel not in owner.channels:
        await owner.create(channel)
        undo.push_async_callback(owner.destroy, channel)
    call, other = Call("serve events on", owner.name, channel), None
    with suppress(Refused):
        other = owner.extension(Central if cls is Broker else Broker, on=channel)
    if other is not None:
        raise call.failure(Refused("the other form of the service runs there"))
    is_new = await enable_once(owner, cls, config, channel)
    handle = owner.extension(cls, on=channel)
    if is_new:
        undo.push_async_callback(handle.disable)
    elif cls is Broker and await handle.parent_channel() != config["parent"]:
        raise call.failure(Refused("a broker keeps its parent until it is disabled"))
    else:
        await handle.configure(config)
    return handle


def _text_of(space: Space) -> str:
    return (space if isinstance(space, EventSpace) else EventSpace(space)).text
