"""A failure as a workflow command, which GitHub Actions shows at the failing line."""

import os
from collections.abc import Iterator

from geeg.refine.results import Result
from geeg.report import as_text, inert
from geeg.spec.language.errors import Span, span_of_class
from geeg.targets import address_of

_MESSAGE = {ord(character): f"%{ord(character):02X}" for character in "%\r\n"}
_PROPERTY = _MESSAGE | {ord(character): f"%{ord(character):02X}" for character in ":,"}


def annotation(result: Result) -> str:
    properties = next(filter(None, map(_place, _spans(result))), {})
    properties["title"] = inert(f"{result.machine}: {result.verdict}")
    listed = ",".join(f"{name}={str(value).translate(_PROPERTY)}" for name, value in properties.items())
    return f"::error {listed}::{as_text(result).translate(_MESSAGE)}"


def _spans(result: Result) -> Iterator[Span | None]:
    """The failing line, and then the machine's own, for when there is none or it lies in a library."""
    yield result.span
    if result.cls and (address := address_of(result.cls)):
        with address.entered():
            span = span_of_class(result.cls)
        yield span


def _place(span: Span | None) -> dict[str, str | int]:
    """Empty unless it is in the workspace."""
    if span is None:
        return {}
    file = os.path.relpath(os.path.realpath(span.file), os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or "."))
    if file.startswith(os.pardir + os.sep) or "site-packages" in file.split(os.sep):
        return {}
    columns = {"col": span.column + 1, "endColumn": span.end_column} if span.end_column > span.column else {}
    return {"file": file, "line": span.line, **columns}
