"""Writes values and calls as the Python that makes them, in the user's own names."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from math import isfinite
from typing import Any

from geeg.refine.engines.limits import WIDEST
from geeg.spec import language
from geeg.spec.language import Cycle, Sort
from geeg.spec.language.model import Parameter
from geeg.spec.language.state import State, state_of
from geeg.spec.language.types import names_of


class Writer:
    """Remembers the names that it has used, so that it can write their imports."""

    def __init__(self) -> None:
        self._aliases: dict[tuple[str, str], str] = {}

    def name(self, definition: Any) -> str:
        """The name of a class or function. One that cannot be imported must be in scope where the code runs."""
        module, (_, local, path) = definition.__module__, definition.__qualname__.rpartition("<locals>.")
        if local or module in ("builtins", "__main__"):
            return str(path)
        outer, dot, inner = path.partition(".")
        if module.startswith(language.__name__) and outer in language.__all__:
            module = "geeg"
        alias = outer
        while (module, outer) not in self._aliases and alias in self._aliases.values():
            alias += "_"
        return f"{self._aliases.setdefault((module, outer), alias)}{dot}{inner}"

    def imports(self) -> Iterator[str]:
        modules: dict[str, dict[str, str]] = defaultdict(dict)
        for (module, name), alias in sorted(self._aliases.items()):
            modules[module][name] = alias
        for module, aliases in modules.items():
            names = (name if alias == name else f"{name} as {alias}" for name, alias in aliases.items())
            yield f"from {module} import {', '.join(names)}"

    def value(self, value: Any) -> str:
        if type(value) is int:  # Python limits the digits of a decimal.
            return hex(value) if value.bit_length() > WIDEST else repr(value)
        cls = getattr(value, "_plain", type(value))
        if isinstance(value, Sort):
            return f"{self.name(cls)}({value.value!r})"
        if isinstance(value, Enum) and value.name in cls.__members__:
            return f"{self.name(cls)}.{value.name}"
        if isinstance(value, Cycle):
            return f"{self.name(Cycle)}([{self._each(value.order)}])"
        if isinstance(value, State):
            fields = ", ".join(f"{name}={self.value(item)}" for name, item in state_of(value).items())
            return f"{self.name(Fields)}({fields})"
        if (members := names_of(cls)) is not None:
            return f"{self.name(cls)}({', '.join(f'{n}={self.value(getattr(value, n))}' for n in members)})"
        if cls is set or cls is frozenset:
            items = f"{{{', '.join(sorted(map(self.value, value)))}}}" if value else ""
            return items if items and cls is set else f"{cls.__name__}({items})"
        if cls is dict or cls is Counter:
            entries = ", ".join(sorted(f"{self.value(key)}: {self.value(item)}" for key, item in value.items()))
            return f"{{{entries}}}" if cls is dict else f"{self.name(cls)}({{{entries}}})"
        if cls is tuple:
            return f"({self._each(value)}{',' * (len(value) == 1)})"
        if cls is list or cls is deque:
            return f"[{self._each(value)}]" if cls is list else f"{self.name(cls)}([{self._each(value)}])"
        if cls is float and not isfinite(value):
            return f"float('{value}')"
        self.name(cls)
        return repr(value)

    def call(self, callee: str, parameters: Sequence[Parameter], arguments: Sequence[Any]) -> str:
        pairs = sorted(zip(parameters, arguments, strict=True), key=lambda pair: pair[0].keyword)
        return f"{callee}({', '.join(f'{p.name}=' * p.keyword + self.value(value) for p, value in pairs)})"

    def _each(self, values: Iterable[Any]) -> str:
        return ", ".join(map(self.value, values))


class Fields(dict[str, Any]):
    """The fields of a machine, as a counterexample writes them."""


def show(value: Any) -> str:
    return Writer().value(value)
