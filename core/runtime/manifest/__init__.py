"""The manifest of proved extensions, and whether a class is one of them. It needs no verifier."""

from itertools import starmap
from pathlib import Path

from msgspec import DecodeError, Struct, json

from geeg.core.runtime.extend.catalogue import Catalogue, Kind
from geeg.core.runtime.manifest import sources
from geeg.spec.language import refuse
from geeg.spec.user_files import Unreadable, json_text_of, read_bytes

VERSION = 1
_UNLISTED = "it is not in the manifest"


class Entry(Struct):
    module: str
    name: str
    proofs: list[str]
    sources: dict[str, str]
    """By module, the hash of its text."""
    values: dict[str, dict[str, str]]
    """By module, the hash of what each name stood for."""


class Manifest(Struct):
    version: int
    extensions: list[Entry]


class _Versioned(Struct):
    version: int


def read(path: Path) -> Manifest:
    try:
        text = json_text_of(read_bytes(path))
        if (version := json.decode(text, type=_Versioned).version) == VERSION:
            return json.decode(text, type=Manifest)
    except OSError as error:
        refuse(f"cannot read the manifest {str(path)!r}: {error.strerror}")
    except (DecodeError, RecursionError, Unreadable) as error:
        refuse(f"{str(path)!r} is not a manifest that `geeg verify --manifest` wrote: {error}")
    refuse(f"the manifest {str(path)!r} has format {version}, and this release reads format {VERSION}")


def _difference(cls: Kind, entry: Entry) -> str | None:
    """The class's own module may go by another name here, as a script does."""
    if entry.module not in entry.sources:
        return "the manifest lacks its source"
    loaded = []
    for name, digest in entry.sources.items():
        here = cls.__module__ if name == entry.module else name
        if (text := sources.text_of(here)) is None:
            return f"the source of {name} cannot be read"
        if sources.hashed(text) != digest:
            return f"{name} is not the source that was proved"
        loaded += [(here, text, entry.values[name])] if name in entry.values else []
    return next(filter(None, starmap(sources.departure, loaded)), None)


class Vetting(Catalogue):
    """A gateway names each class before it enables or loads it."""

    def __init__(self, is_durable: bool, manifest: Manifest, is_strict: bool) -> None:
        super().__init__(is_durable)
        self._manifest, self._is_strict = manifest, is_strict
        self._mismatches: dict[Kind, str | None] = {}

    def mismatch(self, cls: Kind) -> str | None:
        """Why it does not count as proved. An extension's edge is part of it."""
        if cls not in self._mismatches:
            entries = [entry for entry in self._manifest.extensions if entry.name == cls.__qualname__]
            entries.sort(key=lambda entry: entry.module != cls.__module__)
            faults = (_difference(cls, entry) for entry in entries if sources.is_named(cls))
            if (fault := next(faults, _UNLISTED)) and None in faults:
                fault = None
            elif fault and entries and cls.__module__ not in (entries[0].module, "__main__"):
                fault = _UNLISTED
            if fault is None and (edge := getattr(cls, "edge", None)) and (why := self.mismatch(edge)):
                fault = f"its edge {edge.__name__} does not match: {why}"
            self._mismatches[cls] = fault
        return self._mismatches[cls]

    def name(self, cls: Kind) -> str:
        self._admit(cls)
        return super().name(cls)

    def stored(self, name: str) -> Kind:
        self._admit(cls := super().stored(name))
        return cls

    def _admit(self, cls: Kind) -> None:
        """It is judged now in any case, before a later deployment can replace the files."""
        if (fault := self.mismatch(cls)) and self._is_strict:
            refuse(f"only proved extensions may run, and {cls.__name__} is not one: {fault}")


def standing(catalogue: Catalogue, cls: Kind) -> str | None:
    """None if there is no manifest."""
    if not isinstance(catalogue, Vetting):
        return None
    return "proved" if (fault := catalogue.mismatch(cls)) is None else f"unproved: {fault}"
