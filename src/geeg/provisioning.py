"""`geeg broker add`: gives each organisation a broker user that can read its own queue and send only as itself.

A password is made here and written to one file. The broker gets only its hash, on `rabbitmqctl`'s standard input.
"""

import argparse
import hashlib
import json
import os
import re
import secrets
import shlex
import subprocess
import sys
from base64 import b64encode
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import quote

from geeg.core.runtime.amqp.address import Address, BrokerError, fault_in_name
from geeg.core.runtime.amqp.queues import INBOX_ARGUMENTS, inbox_of, lock_of


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    try:
        _add(options)
    except (BrokerError, OSError) as error:
        print(f"geeg broker: {error}", file=sys.stderr)
        return 2
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="geeg broker", description="Set up RabbitMQ for organisations.")
    summary = "give each organisation a user, a queue and permissions, and write its address to NAME.address"
    add = parser.add_subparsers(required=True, metavar="COMMAND").add_parser("add", help=summary, description=summary)
    add.add_argument("organisations", nargs="+", metavar="NAME")
    at = "how organisations reach the broker, and the vhost to use (default: %(default)s)"
    add.add_argument("--at", default="amqp://localhost/geeg", metavar="ADDRESS", help=at)
    add.add_argument("--into", type=Path, default=Path(), metavar="FOLDER", help="where the addresses go (default: .)")
    add.add_argument("--renew", action="store_true", help="give a new password to an organisation that exists")
    how = add.add_mutually_exclusive_group()
    ctl = "the command, such as 'docker exec -i rabbit rabbitmqctl' (default: %(default)s)"
    how.add_argument("--rabbitmqctl", type=shlex.split, default="rabbitmqctl", metavar="COMMAND", help=ctl)
    manual = "change no broker, but write a file to import through its management interface"
    how.add_argument("--definitions", type=Path, metavar="FILE", help=manual)
    return parser


def _add(options: argparse.Namespace) -> None:
    files: dict[Path, Address] = {}
    for name in options.organisations:
        if fault := fault_in_name(name):
            raise BrokerError(f"cannot add {name!r}: {fault}")
        file = options.into / f"{quote(name, safe='')}.address"
        if file.exists() and not options.renew:
            raise BrokerError(f"{file} exists. To replace it and its password, add --renew")
        files[file] = Address.parse(options.at, secrets.token_urlsafe(24), name)
    if options.definitions is None:
        _check_users(options.rabbitmqctl, options.organisations, renew=options.renew)
    options.into.mkdir(parents=True, exist_ok=True)
    with ExitStack() as unfinished:  # No password changes before it is on disk, and no file before the broker has it.
        drafts = {file: _draft(file, address, unfinished) for file, address in files.items()}
        text = json.dumps(definitions(list(files.values())), indent=2)
        if options.definitions is None:
            _run(options.rabbitmqctl, "import_definitions", given=text)
        else:
            options.definitions.write_text(text + "\n", encoding="utf-8")
        unfinished.pop_all()
    for file, address in files.items():
        drafts[file].replace(file)
        print(f"{address} is in {file}, with its password")


def _draft(file: Path, address: Address, unfinished: ExitStack) -> Path:
    with NamedTemporaryFile("w", encoding="utf-8", dir=file.parent, delete=False) as draft:  # Only its owner reads it.
        unfinished.callback(os.unlink, draft.name)
        draft.write(address.with_password() + "\n")
    return Path(draft.name)


def _check_users(ctl: Sequence[str], organisations: Sequence[str], *, renew: bool) -> None:
    """An import overwrites a user without a word."""
    listing = _run(ctl, "list_users", "--formatter", "json")
    try:
        users = json.loads(listing)
    except ValueError:
        raise BrokerError(f"{shlex.join(ctl)} did not list its users, but said:\n{listing.strip()}") from None
    for user in users:
        if user["user"] in organisations and user["tags"]:
            raise BrokerError(f"the broker's user {user['user']!r} has the tags {user['tags']}. Choose another name")
        if user["user"] in organisations and not renew:
            raise BrokerError(f"the broker has a user {user['user']!r}. To give it a new password, add --renew")


def _run(ctl: Sequence[str], *arguments: str, given: str = "") -> str:
    try:
        done = subprocess.run([*ctl, "--quiet", *arguments], input=given, capture_output=True, encoding="utf-8")
    except FileNotFoundError:
        raise BrokerError(f"cannot find {shlex.join(ctl)}. Run this on the broker's machine, or see --help") from None
    if done.returncode:
        raise BrokerError(f"{shlex.join([*ctl, arguments[0]])} failed:\n{(done.stderr or done.stdout).strip()}")
    return done.stdout


def definitions(addresses: Sequence[Address]) -> dict[str, Any]:
    """What RabbitMQ imports. A user with no tags can set no `user_id` but its own."""
    return {
        "vhosts": [{"name": vhost} for vhost in {address.vhost for address in addresses}],
        "users": [
            {
                "name": address.organisation,
                "password_hash": _hashed(address.password),
                "hashing_algorithm": "rabbit_password_hashing_sha256",
                "tags": "",
            }
            for address in addresses
        ],
        "permissions": [
            {
                "user": address.organisation,
                "vhost": address.vhost,
                "configure": _only(inbox_of(address.organisation), lock_of(address.organisation)),
                "read": _only(inbox_of(address.organisation)),
                "write": _only("amq.default"),
            }
            for address in addresses
        ],
        "queues": [
            {
                "name": inbox_of(address.organisation),
                "vhost": address.vhost,
                "durable": True,
                "auto_delete": False,
                "arguments": INBOX_ARGUMENTS,
            }
            for address in addresses
        ],
    }


def _only(*names: str) -> str:
    """A pattern for exactly these names. `$` would also match before a line break at the end."""
    return rf"\A({'|'.join(map(re.escape, names))})\z"


def _hashed(password: str) -> str:
    salt = secrets.token_bytes(4)
    return b64encode(salt + hashlib.sha256(salt + password.encode()).digest()).decode()
