"""What `geeg serve` starts from when it is given no file."""

import socket
from contextlib import ExitStack
from itertools import pairwise
from os.path import relpath
from pathlib import Path
from shlex import quote as shell_word
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    from geeg.core.runtime.spokes.spoke import Spoke

_SETTINGS = """\
# `geeg serve` reads this file. Its keys are in docs/deployment.md and docs/spokes.md.
address = "geeg.db"
monitor = "127.0.0.1:{1}"

[members.tax]
owns = ["filings"]
subscribes = ["filings"]
spoke = {{ kind = "http", listen = "127.0.0.1:{0}", token_file = "tax.token" }}

[members.firm]
subscribes = ["filings"]
spoke = {{ kind = "http", listen = "127.0.0.1:{0}", token_file = "firm.token" }}
"""


def write(path: Path) -> None:
    """With the usual ports, or free ones in place of those that are taken."""
    ports = []
    with ExitStack() as stack:
        for port in (8040, 8041):
            try:
                trial = socket.create_server(("127.0.0.1", port))
            except OSError:
                trial = socket.create_server(("127.0.0.1", 0))
            ports.append(stack.enter_context(trial).getsockname()[1])
    with path.open("x", encoding="utf-8") as file:
        file.write(_SETTINGS.format(*ports))


def first_message(spokes: "dict[str, Spoke[Any]]") -> str:
    """How two members on HTTP that share a channel exchange one, if there are such."""
    from geeg.core.runtime.spokes.http import HttpSpoke

    def curl(spoke: HttpSpoke, path: str, options: str = "") -> str:
        token = shell_word(relpath(spoke.token_file))
        address = shell_word(f"{spoke.address}/{path}")
        return f'  curl -H "Authorization: Bearer $(cat {token})" {options}{address}'

    on_http = [spoke for spoke in spokes.values() if isinstance(spoke, HttpSpoke)]
    for receiver, sender in pairwise(on_http):
        for channel in sorted(receiver.member.subscriptions & sender.member.subscriptions):
            send = curl(sender, f"channels/{quote(channel, safe='')}/messages", "--data-binary hello ")
            lines = ["Send a first message:", send, "Receive it:", curl(receiver, "messages")]
            return "\n".join([*lines, "Acknowledge it, with its id:", curl(receiver, "messages/ID/ack", "-X POST ")])
    return ""
