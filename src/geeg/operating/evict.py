"""`geeg evict CHANNEL MEMBER`: what the channel's owner would do with `evict`."""

from geeg.core.runtime import Gateway
from geeg.operating import Command, operation
from geeg.spec.gateway import Channel
from geeg.spec.language import refuse


@operation
async def evict(gateway: Gateway, channel: str, member: str) -> str:
    name = Channel(channel)
    hosts = [seat for seat in gateway._host.seats.values() if name in seat.node.owned]
    if not hosts:
        refuse(f"no member of this gateway owns the channel {channel!r}")
    owner = max(hosts, key=lambda seat: len(seat.node.owned[name].linked))  # Another may be asking for the name.
    await (await gateway.member(owner.name)).evict(channel, member)
    return f"evicted {member!r} from {channel!r}"


def main(arguments: list[str]) -> int:
    command = Command("evict", "End a member's subscription, so that its channel no longer waits for it.")
    command.add_argument("channel", help="a channel that one of this gateway's members owns")
    command.add_argument("member", help="the subscriber")
    given = command.parse_args(arguments)
    return command.run(given, evict, channel=given.channel, member=given.member)
