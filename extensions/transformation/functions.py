"""The Python functions that this program offers as transforms. A configuration can only choose among them."""

import inspect
import logging
from collections.abc import Callable

from geeg.extensions.documents import Failure, Unfit, brief
from geeg.extensions.documents.limits import MAX_DOCUMENT, check_size
from geeg.spec.language import opaque

_LOG = logging.getLogger("geeg.extensions")
_functions: dict[bytes | str, Callable[[bytes], bytes]] = {}


def register(name: str, function: Callable[[bytes], bytes]) -> None:
    """Offer a function of a body to every gateway in this process. It raises `Unfit` to give the sender a reason.

    A name keeps its function, since a channel may be using it.
    """
    if not isinstance(name, str) or not callable(function) or inspect.iscoroutinefunction(function):
        raise TypeError("register takes a name, and a plain function from bytes to bytes")
    if _functions.setdefault(name, function) != function:
        raise ValueError(f"another function is registered as {name!r}")


def registered(name: bytes | str) -> Callable[[bytes], bytes]:
    if name not in _functions:
        raise Unfit(f"none is registered as {brief(repr(name), 80)}")
    return _functions[name]


@opaque
def call(name: bytes | str, body: bytes) -> bytes | Failure:
    try:
        check_size("the body", len(body), MAX_DOCUMENT)
        output = registered(name)(body)
        if not isinstance(output, bytes | bytearray | memoryview):
            raise TypeError(f"it must return bytes, not {type(output).__name__}")
        output = bytes(output)
        check_size("the output", len(output), MAX_DOCUMENT)
        return output
    except Unfit as unfit:
        return Failure(brief(str(unfit)))
    except Exception:
        _LOG.exception("the function %r failed", name)
        return Failure("the channel's function failed")
