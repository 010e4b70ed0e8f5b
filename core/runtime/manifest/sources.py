"""What a module is made of: its text, and what its names stand for in this process."""

import dataclasses
import inspect
import sys
from collections.abc import Iterator, Mapping
from enum import Enum
from hashlib import sha256
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source, find_spec
from pathlib import Path
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from geeg.spec.language import Sort

_DEEPEST = 20


def hashed(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


def file_of(module: str) -> str | None:
    """The module itself is not imported. None unless it is Python source."""
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None)
    else:
        try:
            file = (spec := find_spec(module)) and spec.origin
        except Exception:  # It imports the packages above.
            return None
    return file if file and file.endswith(".py") else None


def text_of(module: str) -> str | None:
    """As Python reads it, so line endings and a byte-order mark make no difference."""
    try:
        return decode_source(Path(file).read_bytes()) if (file := file_of(module)) else None
    except (OSError, SyntaxError, UnicodeError):
        return None


def is_named(cls: type) -> bool:
    """Whether its name leads to it. Classes that a function makes can share a name and a source, and still differ."""
    return _at(sys.modules.get(cls.__module__), cls.__qualname__) is cls


def _at(holder: object, path: str) -> Any:
    for name in path.split("."):
        holder = getattr(holder, "__dict__", {}).get(name, ...)
    return holder


def named_in(holder: ModuleType | type, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A module's globals, and the attributes of the classes that it defines, by their dotted names."""
    module = holder.__module__ if isinstance(holder, type) else holder.__name__
    for name, value in list(vars(holder).items()):
        yield prefix + name, value
        if isinstance(value, type) and (value.__module__, value.__qualname__) == (module, prefix + name):
            yield from named_in(value, f"{prefix}{name}.")


def function_in(value: Any) -> FunctionType | None:
    if isinstance(value, property):
        value = value.fget
    if isinstance(value, FunctionType | staticmethod | classmethod):
        value = inspect.unwrap(value)  # type: ignore[arg-type]
    return value if isinstance(value, FunctionType) else None


def described(value: Any, home: str, depth: int = 0) -> str | None:
    """A text that is the same in every process, whatever the name of the module `home`.

    Sources are hashed apart, so of a function or a class it need only say which definition it is.
    """

    def listed(items: Any, order: Any = list, cost: int = 1) -> str | None:
        texts = [described(item, home, depth + cost) or "?" for item in items] if depth < _DEEPEST else []
        return f"{type(value).__name__}({', '.join(order(texts))})"

    if value is None or type(value) in (bool, float, str, bytes, range):
        return ascii(value)
    if type(value) is int:
        return hex(value)
    if isinstance(value, Enum | Sort):
        return listed([value.value])
    if isinstance(value, ModuleType):
        return f"module {value.__name__}"
    if isinstance(value, BuiltinFunctionType):
        return f"builtin {value.__qualname__}"
    if definition := value if isinstance(value, type) else function_in(value):
        if (module := str(definition.__module__)) != home and module.partition(".")[0] in sys.stdlib_module_names:
            return f"standard {definition.__qualname__}"
        return listed(["" if module == home else module, *_marks(definition)], cost=4)
    if isinstance(value, tuple | list):
        return listed(value)
    if isinstance(value, set | frozenset):
        return listed(value, sorted)
    if isinstance(value, dict | MappingProxyType):
        return listed(value.items())
    if dataclasses.is_dataclass(value):
        return listed(getattr(value, field.name, None) for field in dataclasses.fields(value))
    return None


def _marks(definition: type | FunctionType) -> list[Any]:
    """What tells it from another of its name, in the other branch of an `if` or from another call of its maker."""
    if isinstance(definition, type):
        methods = [name for name, each in vars(definition).items() if function_in(each) and not name.startswith("__")]
        return [definition.__qualname__, sorted(methods), [base.__qualname__ for base in definition.__bases__]]
    marks = [(code := definition.__code__).co_qualname, definition.__defaults__, definition.__kwdefaults__]
    if code.co_filename.startswith("<"):  # Python wrote it, as for a dataclass.
        return marks
    column = max(end or 0 for *_, end in code.co_positions()) if code.co_name == "<lambda>" else 0
    return [*marks, code.co_firstlineno, column, [*map(_contents, definition.__closure__ or ())]]


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def departure(name: str, text: str, values: Mapping[str, str]) -> str | None:
    """How a loaded module differs from its text and these values. It may have been edited since, or patched."""
    if (module := sys.modules.get(name)) is None:
        return None
    for path, digest in values.items():
        if hashed(described(_at(module, path), name) or "") != digest:
            return f"{name}.{path} is not what it was in the proof"
    if not isinstance(getattr(module, "__loader__", None), SourceFileLoader):  # Another, as pytest's, changes code.
        return None
    codes = set(_codes(compile(text, module.__file__ or name, "exec", dont_inherit=True)))
    for path, value in named_in(module):
        function = function_in(value)
        if function and function.__code__.co_filename == module.__file__ and function.__code__ not in codes:
            return f"{name}.{path} was loaded from another version of its file"
    return None


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
