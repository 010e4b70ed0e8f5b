"""A call is declared once. The router, the checks on its query and the OpenAPI description all follow from that."""

import re
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Annotated, Any, NamedTuple, TypedDict, TypeVar

import msgspec
from aiohttp import web

Handler = Callable[..., Awaitable[web.StreamResponse]]
H = TypeVar("H", bound=Handler)


class Query(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    wait: Annotated[float, msgspec.Meta(ge=0, le=300, description="The most seconds for which the call waits")] = 30


class Failure(TypedDict):
    error: str


class Denied(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Route(NamedTuple):
    method: str
    path: str
    handler: Handler
    query: Query
    """With its defaults."""
    takes: Any
    """The type of a body in JSON, `bytes` for any body, or None."""
    gives: Any
    """The type of an answer in JSON, a media type, or None."""
    headers: dict[str, tuple[Any, str]]
    """Each one's type and meaning. Any but a text is in JSON."""
    otherwise: Any
    """The answer when its wait is over, if that is no failure."""


ROUTES: list[Route] = []
_TEXT = {"schema": {"type": "string", "minLength": 1}}
_STATUSES = {
    400: "The request is malformed",
    401: "The token is missing, or nobody's",
    403: "The token is another member's, or the settings do not allow the call",
    404: "There is no such thing",
    408: "The request came too slowly",
    409: "The gateway refuses the call, and nothing has changed",
    410: "The member has unregistered",
    413: "The body is over `max_body`",
    415: "The body has a `Content-Encoding`",
    429: "The call has waited for as long as it may. It may yet take effect. Repeat it, with the same key for a send",
    503: "The gateway is stopping, or cannot write to its file",
}


def route(
    method: str,
    path: str,
    query: type[Query] = Query,
    takes: Any = None,
    gives: Any = None,
    headers: dict[str, tuple[Any, str]] | None = None,
    otherwise: Any = None,
) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        whole = f"/members/{{member}}{path}"
        ROUTES.append(Route(method, whole, handler, query(), takes, gives, headers or {}, otherwise))
        return handler

    return declare


def description() -> dict[str, Any]:
    schemas: dict[str, Any] = {}

    def content(kind: Any) -> dict[str, Any]:
        if kind is bytes or isinstance(kind, str):
            media = "application/octet-stream" if kind is bytes else kind
            return {
                "content": {media: {"schema": {"type": "string", **({"format": "binary"} if kind is bytes else {})}}}
            }
        (schema,), parts = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
        schemas.update(parts)
        return {"content": {"application/json": {"schema": schema}}}

    paths: dict[str, dict[str, Any]] = {}
    for each in ROUTES:
        summary, _, rest = (each.handler.__doc__ or "").partition("\n\n")
        [query] = msgspec.json.schema_components([type(each.query)])[1].values()
        parameters = [
            *({"name": name, "in": "path", "required": True, **_TEXT} for name in re.findall(r"{(\w+)}", each.path)),
            *({"name": name, "in": "query", "schema": schema} for name, schema in query["properties"].items()),
            *(
                {"name": name, "in": "header", "description": meaning, **(_TEXT if kind is str else content(kind))}
                for name, (kind, meaning) in each.headers.items()
            ),
        ]
        done = {"204": {"description": "Done"}} if each.gives is None else {}
        paths.setdefault(each.path, {})[each.method.lower()] = {
            "operationId": each.handler.__name__,
            "summary": summary,
            "description": " ".join(rest.split()),
            "parameters": parameters,
            **({} if each.takes is None else {"requestBody": content(each.takes)}),
            "responses": (done or {"200": {"description": "Done", **content(each.gives)}})
            | {str(status): {"$ref": f"#/components/responses/{status}"} for status in _STATUSES},
        }
    failures = {str(status): {"description": meaning, **content(Failure)} for status, meaning in _STATUSES.items()}
    token = {"token": {"type": "http", "scheme": "bearer"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "geeg's HTTP spoke", "version": version("geeg")},
        "paths": paths,
        "security": [{"token": []}],
        "components": {"schemas": schemas, "responses": failures, "securitySchemes": token},
    }
