"""Finds an installed extension by name. Only a local caller gives a name, never a message or another member."""

from functools import cache
from typing import Any

from geeg.spec.extension.contract import Contract
from geeg.spec.language import refuse

GROUP = "geeg.extensions"


def class_of(extension: object) -> type[Contract[Any]]:
    cls = _installed(extension) if isinstance(extension, str) else extension
    if not (isinstance(cls, type) and issubclass(cls, Contract)):
        raise TypeError(f"an extension is a class from geeg.extensions, or an installed one's name, not {cls!r:.80}")
    return cls


def name_of(extension: object) -> str:
    return getattr(extension, "__name__", f"{extension!r:.80}")


@cache
def _installed(name: str) -> object:
    from importlib.metadata import entry_points

    points = entry_points(group=GROUP)
    found = {point.value: point for point in points if point.name == name}
    if len(found) != 1:
        names = ", ".join(sorted(found or points.names)) or "none"
        problem = "several installed extensions have" if found else "no installed extension has"
        refuse(f"{problem} the name {name!r:.80}; there are: {names}")
    [point] = found.values()
    try:
        return point.load()
    except Exception as error:
        refuse(f"the extension {name!r} cannot be imported from {point.value}: {error!r}")
