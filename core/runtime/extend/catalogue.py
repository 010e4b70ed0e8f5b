"""Extensions by name: as a caller gives one, and as a file or another organisation does."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, reduce
from importlib import import_module
from typing import Any

from geeg.spec.extension.contract import Contract
from geeg.spec.language import Refused, refuse

Kind = type[Contract[Any]]

GROUP = "geeg.extensions"


def class_of(extension: object) -> Kind:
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


class Catalogue:
    """A class's stored name is that of its entry point, or else `module:QualifiedName`."""

    def __init__(self, is_durable: bool) -> None:
        self._is_durable = is_durable
        self._classes: dict[str, Kind] = {}
        self._names: dict[Kind, str] = {}

    def name(self, cls: Kind) -> str:
        if cls not in self._names:
            name = (self._is_durable and _entry_point_of(cls)) or path_of(cls)
            if name in self._classes and self._is_durable:
                refuse(f"the gateway already has another class that is called {name}")
            self._names[cls] = name = f"{name} {len(self._names)}" if name in self._classes else name
            self._classes[name] = cls
        return self._names[cls]

    def find(self, name: str) -> Kind | None:
        """An installed extension, or one that the program has defined. So another organisation imports nothing."""
        if name not in self._classes:
            found = [cls for cls in _defined(Contract) if path_of(cls) == name]
            with suppress(Refused, TypeError):
                found += [] if ":" in name else [class_of(name)]
            if not found:
                return None
            self._classes[name] = found[-1]
            self._names.setdefault(found[-1], name)
        return self._classes[name]

    def stored(self, name: str) -> Kind:
        """The gateway's own file may name a module, as the program that enabled the extension did."""
        if not self.find(name) and (module := name.rpartition(":")[0]) not in ("", "__main__"):
            try:
                import_module(module)
            except Exception as error:
                refuse(f"it has the extension {name}, whose module cannot be imported: {error!r}")
        return self.find(name) or refuse(f"it has the extension {name}, which must be installed or defined first")


def path_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


@cache
def _entry_point_of(cls: type) -> str | None:
    from importlib.metadata import entry_points

    def target(module: str, attribute: str | None) -> object:
        return reduce(lambda at, part: getattr(at, part, None), (attribute or "").split("."), sys.modules.get(module))

    return min(
        (point.name for point in entry_points(group=GROUP) if target(point.module, point.attr) is cls), default=None
    )


def _defined(base: Any) -> Iterator[Kind]:
    """But for the subclass that the language makes of each, which has the same name."""
    for cls in base.__subclasses__():
        if "_model" not in vars(cls) or cls._model.cls is cls:
            yield cls
        yield from _defined(cls)
