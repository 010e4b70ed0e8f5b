"""Runs a member for an agent, with the member's ordinary calls."""

from collections.abc import Awaitable, Callable
from typing import Any

from geeg.core.runtime.errors import Gone, Refusal
from geeg.core.runtime.extend import letters
from geeg.core.runtime.extend.running import LOG, Failed, Running
from geeg.core.runtime.host import Host
from geeg.core.runtime.message import Bounce, Message
from geeg.core.runtime.seat import Seat
from geeg.spec.extension import values
from geeg.spec.gateway import Id

Take = Callable[[Running], Awaitable[Message | None]]
Put = Callable[[values.Send], Awaitable[object]]


async def serve(host: Host, seat: Seat, agent: Running, take: Take, put: Put) -> None:
    """Until the agent is disabled. What it cannot deal with is set aside, for the member's own `receive`."""
    try:
        while (message := await take(agent)) is not None:
            if not message.flags and await _dealt_with(host, seat, agent, message, put):
                await message.ack()
            else:
                seat.set_aside(message)
    except Gone:
        pass


async def _dealt_with(host: Host, seat: Seat, agent: Running, message: Message, put: Put) -> bool:
    def ask(*question: Any) -> values.Send | values.Flag | None:
        try:
            agent.advance(host.clock.now())
            answer: values.Send | values.Flag | None = agent.ask(*question)
            agent.commit()
            return answer
        finally:
            host.post.run()

    letter = letters.opened(message._message)
    try:
        send = ask("returned", letter, message.reason) if isinstance(message, Bounce) else ask("received", letter)
        for is_last in (isinstance(message, Bounce), True):
            if isinstance(send, values.Flag):
                break
            try:
                if send is not None:
                    await put(send)
                return True
            except Refusal as refusal:
                if is_last or isinstance(refusal, Gone) or send is None or "returned" not in agent.hooks:
                    break
                unsent = values.Message(Id(next(host.ids)), seat.node.me, send.channel, send.body, send.headers)
                send = ask("returned", unsent, refusal.reason)
    except Failed:
        pass
    except TypeError:
        LOG.exception("%s gave a message that cannot be sent", agent.name)
    return False
