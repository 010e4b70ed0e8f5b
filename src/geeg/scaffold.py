"""`geeg new`: copies the template of an extension's package, under the author's name for it."""

import builtins
import keyword
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from geeg import provenance
from geeg.spec.language import ModelError

_TEMPLATE = Path(__file__).with_name("extension-template")
_PLACEHOLDER = re.compile(r"geeg_starter|starter|Starter|WHERE_FROM")
_WORKFLOW = ".github/workflows/proofs.yml"
_LONGEST = 64


class Scaffold(NamedTuple):
    """A package that was written. `name` is what its extension is enabled by, and `source` is where CI gets geeg."""

    folder: str
    name: str
    package: str
    cls: str
    files: list[str]
    source: str | None

    def as_json(self) -> dict[str, Any]:
        return {"class" if key == "cls" else key: value for key, value in self._asdict().items()}

    def as_text(self) -> str:
        place = shlex.quote(os.path.join(".", self.folder))  # pip would look a bare name up in its index.
        steps = [f"geeg verify {place}", f"pytest {place}", f"pip install -e {place}"]
        lines = [f"Wrote the extension {self.name!r}, whose class is {self.package}.{self.cls}:"]
        lines += [f"  {os.path.join(self.folder, file)}" for file in self.files]
        if self.source is None:
            lines.append("On GitHub, set the repository variable GEEG_SOURCE to a URL from which pip can install geeg.")
        return "\n".join([*lines, "Prove it, test it, and install it:", *(f"  {step}" for step in steps)])


def create(path: str) -> Scaffold:
    """Write a package in a new folder, whose last part names it. If this raises, it leaves nothing behind."""
    folder = Path(path)
    if path and os.path.lexists(folder):
        raise ModelError(f"{folder} already exists", None, "Choose another name, or move it away. Nothing was changed.")
    words = _words(folder.name)
    template = {file.relative_to(_TEMPLATE).as_posix(): file.read_text(encoding="utf-8") for file in _template_files()}
    package = "_".join(["geeg", *words]).lower()  # With this prefix it is no keyword, and hides no other module.
    cls = _class_name(words, "\n".join(template.values()))
    source = provenance.source()
    names = {"geeg_starter": package, "starter": folder.name, "Starter": cls, "WHERE_FROM": source or ""}
    template[_WORKFLOW] = template.pop("workflow.yml")

    def renamed(text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: names[found[0]], text)

    files = {renamed(file): renamed(text) for file, text in template.items()}
    try:
        _write(folder, files)
    except OSError as error:
        hint = "Choose a place where you can write. Nothing was left behind."
        raise ModelError(f"{folder} cannot be written: {error.strerror}", None, hint) from None
    return Scaffold(str(folder), folder.name, package, cls, sorted(files), source)


def _template_files() -> Iterator[Path]:
    for pattern in (
        "pyproject.toml",
        "workflow.yml",
        "*.py",
        "*/*.py",
    ):  # An install adds compiled files, and tools add caches.
        yield from _TEMPLATE.glob(pattern)


def _words(name: str) -> list[str]:
    """The words of a name such as rate-limit, rate_limit, RateLimit or geeg-rate-limit."""
    if len(name) > _LONGEST:
        raise ModelError(f"the name has {len(name):,} characters", None, f"Choose one of at most {_LONGEST}.")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        hint = "Start with a letter, and use only ASCII letters, digits, hyphens and underscores, as in rate-limit."
        raise ModelError(f"{name!r} cannot name an extension", None, hint)
    words = re.findall(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+", name)
    if [word.lower() for word in words] == ["geeg"] or name in _bundled():
        raise ModelError(f"geeg itself uses the name {name!r}", None, f"Choose another, such as my-{name}.")
    return words[1:] if words[0].lower() == "geeg" and words[1][0].isalpha() else words


def _bundled() -> set[str]:
    return distribution("geeg").entry_points.select(group="geeg.extensions").names


def _class_name(words: list[str], template: str) -> str:
    """The words in capitals, with a suffix if Python or the template's own code already uses that name."""
    name = "".join(word[0].upper() + word[1:] for word in words)
    used = re.findall(r"\w+", " ".join(re.findall(r"^from geeg\S* import (.*)", template, re.MULTILINE)))
    taken = {*keyword.kwlist, *dir(builtins), *(each for each in used if not _PLACEHOLDER.search(each))}
    return f"{name}Extension" if name in taken else name


def _write(folder: Path, files: dict[str, str]) -> None:
    with ExitStack() as undo:
        for parent in reversed(folder.parents):
            if not os.path.lexists(parent):
                parent.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, parent)
        folder.mkdir()  # It fails if the folder has appeared since, so only what is ours is written to or removed.
        undo.callback(shutil.rmtree, folder)
        for file, text in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8")
        undo.pop_all()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
