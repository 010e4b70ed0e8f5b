"""`geeg salvage MEMBER`: the messages in a file that can no longer be served."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geeg.core.runtime import Gateway, backup
from geeg.core.runtime.serve.control import file_of
from geeg.core.runtime.spokes.envelopes import envelope
from geeg.operating import Command, operation
from geeg.spec.language import Refused, require


@operation
async def unacknowledged(gateway: Gateway, member: str) -> list[Any]:
    seat = (handle := await gateway.member(member))._seat
    require(not seat.agent, "an agent runs the member, and only it can take its messages")
    return [envelope(await handle.receive()) for _ in range(len(seat.aside) + seat.ready)]


def main(arguments: list[str]) -> int:
    command = Command("salvage", "Print a member's unacknowledged messages, from a stopped file or a backup.")
    command.add_argument("member")
    given = command.parse_args(arguments)
    with TemporaryDirectory(prefix="geeg-") as folder:  # Receiving runs hooks, so it is done on a copy.
        try:
            backup(file_of(given.gateway), copy := Path(folder, "copy"))
        except Refused as refusal:
            print(f"{command.prog}: {refusal}", file=sys.stderr)
            return 2
        given.gateway = copy
        return command.run(given, unacknowledged, lambda found: print(json.dumps(found, indent=2)), member=given.member)
