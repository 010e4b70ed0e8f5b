"""`geeg bounces`: list, show, resend and drop the messages that came back."""

import json
from typing import Any

from geeg.core.runtime import Gateway
from geeg.core.runtime.serve import bounces
from geeg.core.runtime.serve.survey import Row
from geeg.core.runtime.spokes.envelopes import envelope
from geeg.operating import Command, listing, operation, show
from geeg.spec.language import Refused, refuse


@listing
async def list_bounces(gateway: Gateway) -> list[Row]:
    return [
        {
            "id": (bounce := found.bounce).id,
            "sender": bounce.sender,
            "channel": bounce.channel,
            "bytes": len(bounce.body),
            "acknowledged": found.position is None,
            "reason": bounce.reason,
        }
        async for found in bounces.every(gateway._host)
    ]


@operation
async def show_bounces(gateway: Gateway, ids: list[str] | None) -> list[Any]:
    return [envelope(await bounces.opened(gateway._host, found)) for found in await _chosen(gateway, ids)]


@operation
async def settle_bounces(gateway: Gateway, ids: list[str] | None, resend: bool) -> list[Row]:
    """One that is refused stays, and does not stop the others."""
    rows: list[Row] = []
    for found in await _chosen(gateway, ids):
        rows.append(row := {"id": found.bounce.id, "outcome": "dropped", "detail": None})
        try:
            if resend:
                row |= {"outcome": "resent", "detail": await bounces.resend(gateway._host, found)}
            else:
                await bounces.drop(gateway._host, found)
        except Refused as refusal:
            row |= {"outcome": "refused", "detail": str(refusal)}
    return rows


async def _chosen(gateway: Gateway, ids: list[str] | None) -> list[bounces.Found]:
    wanted = set(ids or ())
    chosen = [found async for found in bounces.every(gateway._host) if ids is None or found.bounce.id in wanted]
    if missing := wanted - {found.bounce.id for found in chosen}:
        refuse(f"there is no bounce with the id {min(missing)!r}")
    return chosen


def main(arguments: list[str]) -> int:
    command = Command("bounces", "List the messages that came back to their senders, or show, resend or drop some.")
    command.add_argument("action", nargs="?", default="list", choices=["list", "show", "resend", "drop"])
    command.add_argument("ids", nargs="*", default=[], metavar="ID")
    command.add_argument("--all", action="store_true", help="in place of ids")
    given = command.parse_intermixed_args(arguments)
    if given.action == "list":
        if given.ids:
            command.error("list takes no ids")
        return command.run(given, list_bounces)
    if given.all == bool(given.ids):
        command.error(f"{given.action} needs either ids or --all")
    ids = given.ids or None
    if given.action == "show":
        return command.run(given, show_bounces, lambda shown: print(json.dumps(shown, indent=2)), ids=ids)
    code = command.run(given, settle_bounces, show, ids=ids, resend=given.action == "resend")
    return code or 2 * any(row["outcome"] == "refused" for row in command.result)
