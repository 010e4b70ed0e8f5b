"""The operator's way to a gateway: a socket beside its file while it is served, and the file itself while it is not.

The socket is in a folder that only the file's user can enter. A request and its answer are one line of JSON each.
"""

import asyncio
import logging
import os
import socket
import stat
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, chdir, closing, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

from msgspec import json

from geeg.core.runtime import Gateway, manifest
from geeg.core.runtime.extend.clock import Clock
from geeg.core.runtime.hooks import Hooks
from geeg.core.runtime.host import Host
from geeg.core.runtime.limits import DISK_INBOX, Limits
from geeg.core.runtime.manifest import Vetting
from geeg.core.runtime.opening import is_url
from geeg.core.runtime.serve.settings import BadSettings, Settings, read
from geeg.core.runtime.store.durable import Durable
from geeg.spec.language import Refused, refuse

LOG = logging.getLogger("geeg.operator")

Operation = Callable[..., Awaitable[Any]]
F = TypeVar("F", bound=Operation)

SOCKET = "socket"
_operations: dict[tuple[str, str], Operation] = {}
_listings: set[Operation] = set()
_at_rest: WeakSet[Gateway] = WeakSet()


def operation(function: F) -> F:
    """Lets the operator run it on a gateway, which is its first argument. The rest, and its result, are JSON."""
    _operations[function.__module__, function.__name__] = function
    return function


def listing(function: F) -> F:
    """An operation that takes no step, so `only_proved` does not keep it from a stopped file."""
    _listings.add(function)
    return operation(function)


def is_stopped(gateway: Gateway) -> bool:
    """Whether only its file is open, so that no timer, agent or other organisation will act."""
    return gateway in _at_rest


def file_of(path: Path) -> Path:
    """Of the gateway that a TOML file describes. A gateway's own file stands for itself."""
    return _found(path)[0]


async def ask(path: Path, function: Operation, /, **arguments: Any) -> Any:
    """Run an operation on the gateway that a TOML file describes, or whose file this is. Raises `Refused`."""
    file, settings = _found(path)
    if (connection := _connected(_folder(file))) is None:
        async with _stopped(file, settings, function not in _listings) as gateway:
            return json.decode(json.encode(await function(gateway, **arguments)))
    reader, writer = await asyncio.open_unix_connection(sock=connection, limit=sys.maxsize)
    with closing(writer):
        writer.write(json.encode([function.__module__, function.__name__, arguments]) + b"\n")
        line = b""
        with suppress(ConnectionError):
            line = await reader.readline()
    if not line.endswith(b"\n"):
        refuse("the gateway stopped before it had answered")
    refusal, result = json.decode(line)
    return result if refusal is None else refuse(refusal)


@asynccontextmanager
async def listening(gateway: Gateway, file: Path) -> AsyncIterator[None]:
    folder, calls = _folder(file), set[asyncio.Task[None]]()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        calls.add(call := asyncio.create_task(_answer(gateway, reader, writer)))
        call.add_done_callback(calls.discard)

    if other := _connected(folder):
        other.close()
        refuse("another process is serving it")
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            if not stat.S_ISDIR((status := folder.lstat()).st_mode) or status.st_uid != os.geteuid():
                refuse(f"{folder} is in the way of the operator's socket, and is not this user's folder")
            folder.chmod(0o700)
            (folder / SOCKET).unlink(missing_ok=True)
            _at_socket(listener.bind, folder)
        except OSError as error:
            refuse(f"cannot make the operator's socket in {folder}: {error.strerror}")
        server = await asyncio.start_unix_server(accept, sock=listener, limit=sys.maxsize)
        try:
            yield
        finally:
            server.close()
            for call in calls:
                call.cancel()
            with suppress(OSError):
                (folder / SOCKET).unlink()
                folder.rmdir()
            await asyncio.gather(*calls, return_exceptions=True)


async def _answer(gateway: Gateway, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """An operation is cancelled when its caller hangs up."""
    with closing(writer), suppress(ConnectionError):
        if line := await reader.readline():
            work, hung_up = asyncio.create_task(_perform(gateway, line)), asyncio.create_task(reader.read())
            try:
                await asyncio.wait([work, hung_up], return_when=asyncio.FIRST_COMPLETED)
                if work.done():
                    writer.write(work.result() + b"\n")
                    await writer.drain()
            finally:
                work.cancel()
                hung_up.cancel()


async def _perform(gateway: Gateway, line: bytes) -> bytes:
    try:
        module, name, arguments = json.decode(line, type=tuple[str, str, dict[str, Any]])
        if module.startswith("geeg."):
            with suppress(ModuleNotFoundError):
                import_module(module)
        if (module, name) not in _operations:
            refuse(f"the running gateway has no operation {name!r}. It may be of another release")
        LOG.info("the operator asks for %s", name, extra={"facts": {"operation": name}})
        return json.encode([None, await _operations[module, name](gateway, **arguments)])
    except Refused as refusal:
        return json.encode([str(refusal), None])
    except Exception:
        LOG.exception("an operator's command failed")
        return json.encode(["it failed, and the gateway's log has the cause", None])


def _found(path: Path) -> tuple[Path, Settings | None]:
    if is_url(path):
        refuse("give the gateway's TOML file or its SQLite file, not an address")
    try:
        if path.suffix != ".toml":
            with path.open("rb") as file:
                if file.read(16) == b"SQLite format 3\0":
                    return path.resolve(), None
        settings = read(path)
    except OSError as error:
        refuse(f"cannot read {path}: {error.strerror}")
    except BadSettings as error:
        refuse(str(error) if str(error).startswith("cannot read") else f"{path}: {error}")
    return settings.file, settings


def _folder(file: Path) -> Path:
    return file.with_name(f"{file.name}-operator")


def _at_socket(call: Callable[[str], None], folder: Path) -> None:
    """A socket's path can have only about 100 bytes. A change of folder gets round that, if there is a way back."""
    if len(os.fsencode(folder / SOCKET)) <= 100:
        return call(str(folder / SOCKET))
    with chdir(folder):
        call(SOCKET)


def _connected(folder: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        _at_socket(connection.connect, folder)
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError | NotADirectoryError):
            return None
        refuse(f"cannot reach the gateway through {folder}: {error.strerror}. Only the user that serves it can")
    return connection


@asynccontextmanager
async def _stopped(file: Path, settings: Settings | None, may_act: bool) -> AsyncIterator[Gateway]:
    """Loaded and not resumed. What its steps send to other organisations waits in the file."""
    if settings and settings.is_in_memory:
        refuse("the gateway is not being served, and it has no file")
    if not file.exists():
        refuse(f"the gateway has never been started: there is no {file}")
    given = {name: limit for name, limit in (settings.options if settings else {}).items() if name in vars(Limits())}
    clock, border = Clock(), None
    async with AsyncExitStack() as stack:
        try:
            store = stack.enter_context(closing(Durable(file, clock)))
            organisation, administrator = store._owners
            if organisation and administrator:
                from geeg.core.runtime.amqp import Address
                from geeg.core.runtime.remote.border import Border

                border = Border(Address(organisation, "", hosts=()), administrator, store)
                border._is_closing = True  # So that every write is committed at once.
                stack.push_async_callback(border.links.close)
            host = Host(Limits(**{"max_inbox": DISK_INBOX, **given}), Hooks(), clock, store, border)
            if settings and "manifest" in settings.options:
                is_strict = may_act and bool(settings.options.get("only_proved"))
                host.catalogue = Vetting(True, manifest.read(settings.options["manifest"]), is_strict)
            stack.callback(host.end)
            host.load()
        except Refused as refusal:
            raise Refused(f"cannot open {str(file)!r}: {refusal}") from None
        _at_rest.add(gateway := Gateway(host))
        yield gateway
