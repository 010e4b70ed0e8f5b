"""A member's calls on extensions, over HTTP. A client names only installed ones, and never a module or a file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import msgspec
from aiohttp.web import BaseRequest as Request
from msgspec import Meta

from geeg.core.runtime.extend.catalogue import Kind, class_of
from geeg.core.runtime.extend.commands import commands_of
from geeg.core.runtime.extend.site import config_type
from geeg.core.runtime.serve.values import as_json, with_bytes
from geeg.core.runtime.spokes.http.calls import done
from geeg.core.runtime.spokes.http.routes import Denied, Query, route
from geeg.core.runtime.spokes.http.server import Answer
from geeg.spec.language import Refused
from geeg.spec.language import types as t

if TYPE_CHECKING:
    from geeg.core.runtime.spokes.http.spoke import HttpSpoke


class Placed(Query, frozen=True):
    on: Annotated[str | None, Meta(description="The channel, unless it is the member's own or the gateway's")] = None


class Configuring(msgspec.Struct, forbid_unknown_fields=True):
    config: Any = None


class Enabling(Configuring):
    before: str | None = None


class Result(TypedDict):
    result: Any


def _installed(name: str) -> Kind:
    try:
        return class_of(name)
    except Refused as refusal:
        raise Denied(404, str(refusal)) from None


def _managed(spoke: "HttpSpoke", name: str) -> Kind:
    """A configuration is as good as a program for some extensions, and the operator may rely on others being on."""
    cls = _installed(name)
    if name not in spoke.config.manages:
        raise Denied(403, f"{name!r} is not among the extensions that the spoke's `manages` lists")
    return cls


def _given(value: Any, kind: t.Type) -> Any:
    try:
        return with_bytes(value, kind, folder=None)
    except ValueError as error:
        raise Denied(400, f"the base64 is malformed: {error}") from None


@route("POST", "/extensions/{extension}", Placed, takes=Enabling)
async def enable(spoke: "HttpSpoke", request: Request, query: Placed, body: Enabling, extension: str) -> Answer:
    """Enable an extension."""
    cls, before = _managed(spoke, extension), None if body.before is None else _installed(body.before)
    await spoke.member.enable(cls, _given(body.config, config_type(cls)), on=query.on, before=before)
    return done()


@route("PUT", "/extensions/{extension}", Placed, takes=Configuring)
async def configure(spoke: "HttpSpoke", request: Request, query: Placed, body: Configuring, extension: str) -> Answer:
    """Give an extension another configuration."""
    cls = _managed(spoke, extension)
    await spoke.member.extension(cls, on=query.on).configure(_given(body.config, config_type(cls)))
    return done()


@route("DELETE", "/extensions/{extension}", Placed)
async def disable(spoke: "HttpSpoke", request: Request, query: Placed, body: None, extension: str) -> Answer:
    """Disable an extension."""
    await spoke.member.extension(_managed(spoke, extension), on=query.on).disable()
    return done()


@route("DELETE", "/extensions/{extension}/state", Placed)
async def delete(spoke: "HttpSpoke", request: Request, query: Placed, body: None, extension: str) -> Answer:
    """Drop the state that a disabled extension has kept."""
    await spoke.member.extension(_managed(spoke, extension), on=query.on).delete()
    return done()


@route("POST", "/extensions/{extension}/calls/{call}", Placed, takes=dict[str, Any], gives=Result)
async def call(
    spoke: "HttpSpoke", request: Request, query: Placed, body: Mapping[str, Any], extension: str, call: str
) -> Answer:
    """Call one of an extension's commands or queries, with its arguments by name."""
    cls, name = _installed(extension), call
    if name not in (commands := commands_of(cls)):
        raise Denied(404, f"it has no such command or query; it has: {', '.join(commands) or 'none'}")
    kinds = {each.name: each.type for each in commands[name].given}
    arguments = {key: _given(value, kinds[key]) if key in kinds else value for key, value in body.items()}
    return Answer({"result": as_json(await getattr(spoke.member.extension(cls, on=query.on), name)(**arguments))})
