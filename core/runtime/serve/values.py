"""Values that TOML and JSON do not hold themselves: bytes, and what other files have."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import Any

from geeg.spec.language import types as t
from geeg.spec.language.primitives import conforms
from geeg.spec.user_files import Unreadable, read_bytes, read_text


def secret_in(path: Path) -> str:
    """A token or an address. Raises `ValueError` or `OSError`."""
    with _naming(path):
        return read_text(path).strip()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def with_bytes(value: Any, kind: t.Type, folder: Path | None) -> Any:
    """Where bytes belong it takes a text, `{base64 = TEXT}` or, if there is a folder, `{file = PATH}`."""
    variants = t.variants(kind)
    if any(each.cls is bytes for each in variants):
        match value:
            case str() if not any(each.cls is str and conforms(value, each) for each in variants):
                return value.encode()
            case {"file": str(path)} if len(value) == 1 and folder:
                with _naming(folder / path):
                    return read_bytes(folder / path)
            case {"base64": str(text)} if len(value) == 1:
                return b64decode(text, validate=True)
    kind = next((each for each in variants if each.parts), kind)
    if isinstance(kind, t.Record) and kind.cls is not tuple and isinstance(value, dict):
        return {k: with_bytes(v, kind.type_of(k), folder) if k in kind.names else v for k, v in value.items()}
    if isinstance(kind, t.Record) and isinstance(value, list | tuple) and len(value) == len(kind.parts):
        return [with_bytes(item, part, folder) for item, part in zip(value, kind.parts, strict=True)]
    if isinstance(kind, t.Map) and isinstance(value, dict):
        return {key: with_bytes(item, kind.value, folder) for key, item in value.items()}
    if isinstance(kind, t.Set | t.Seq) and isinstance(value, list | dict):
        return [with_bytes(item, kind.item, folder) for item in (value.items() if isinstance(value, dict) else value)]
    return value


def as_json(value: Any) -> Any:
    """A mapping whose keys are not texts becomes a list of pairs, and a set a list in a fixed order."""
    if isinstance(value, Enum):
        return str.__str__(value) if isinstance(value, str) else value.name
    if isinstance(value, bytes):
        return {"base64": b64encode(value).decode()}
    if value is None or isinstance(value, str | int | float):
        return value
    if (names := t.names_of(type(value))) is not None:
        return {name: as_json(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        pairs = [(as_json(key), as_json(item)) for key, item in value.items()]
        return dict(pairs) if all(isinstance(key, str) for key, _ in pairs) else pairs
    if isinstance(value, set | frozenset):
        return sorted(map(as_json, value), key=repr)
    return list(map(as_json, value)) if isinstance(value, Iterable) else str(value)
