"""`geeg members`, `geeg channels`, `geeg extensions` and `geeg backlogs`."""

from functools import partial

from geeg.core.runtime import Gateway
from geeg.core.runtime.serve import survey
from geeg.core.runtime.serve.control import Operation
from geeg.operating import Command, listing


@listing
async def members(gateway: Gateway) -> list[survey.Row]:
    """List the members, with the channels that each owns and subscribes to."""
    return survey.members(gateway._host)


@listing
async def channels(gateway: Gateway) -> list[survey.Row]:
    """List the channels, with their owners and subscribers."""
    return survey.channels(gateway._host)


@listing
async def extensions(gateway: Gateway) -> list[survey.Row]:
    """List the extensions, and where each is enabled."""
    return survey.extensions(gateway._host)


@listing
async def backlogs(gateway: Gateway) -> list[survey.Row]:
    """Count what waits in inboxes, in held lanes and for other organisations."""
    return survey.backlogs(gateway._host)


def _main(rows: Operation, arguments: list[str]) -> int:
    command = Command(rows.__name__, rows.__doc__ or "")
    return command.run(command.parse_args(arguments), rows)


list_members = partial(_main, members)
list_channels = partial(_main, channels)
list_extensions = partial(_main, extensions)
list_backlogs = partial(_main, backlogs)
