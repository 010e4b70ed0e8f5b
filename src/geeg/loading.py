"""Imports users' models: always from their source, and with each folder's modules kept apart from the others'."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from io import BytesIO
from tokenize import detect_encoding
from types import CodeType, ModuleType

from geeg.spec.language import ModelError
from geeg.spec.language.errors import Span
from geeg.spec.user_files import Unreadable, read_bytes, text_of

_STANDARD = os.path.dirname(os.__file__)
_SAVE = "Save it as UTF-8, since Python cannot import it as it is. In PowerShell, use `Set-Content -Encoding utf8`."


class _SourceLoader(SourceFileLoader):
    """Python trusts a .pyc of the right size and second, so it can miss a quick edit."""

    def get_code(self, fullname: str) -> CodeType:
        try:
            source = _source_in(self.path)
        except Unreadable as error:
            if not error.line:
                raise ModelError(f"cannot read {self.path}: {error}", None, "Give a Python file.") from None
            reason = f"the file {error.reason.removeprefix('it ')}"
            raise ModelError(reason, Span(self.path, error.line), _SAVE) from None
        try:
            return _compiled(source, self.path)
        except SyntaxError as error:
            raise _placed(error, source) from None


@lru_cache(maxsize=16)
def _compiled(source: str, path: str) -> CodeType:
    """pytest loads a file again for each of its machines."""
    return compile(source, path, "exec", dont_inherit=True)


def _placed(error: SyntaxError, source: str) -> SyntaxError:
    """Given a file's name, Python counts columns in that file's bytes, as if it were plain UTF-8."""
    try:
        compile(source, "", "exec", dont_inherit=True)
    except SyntaxError as again:
        error.offset, error.end_offset = again.offset, again.end_offset
    return error


def _source_in(path: str) -> str:
    """`compile` lets stray bytes pass in a comment, and then no tool can read the file."""
    data = read_bytes(path)
    try:
        return text_of(data, detect_encoding(BytesIO(data).readline)[0])
    except (LookupError, SyntaxError) as error:
        text_of(data)  # It names the line of a stray byte, if that is the fault.
        raise Unreadable(f"it declares the wrong encoding: {error}", 1) from None


class _SourceFinder:
    """Finds modules as Python does, and has all but libraries and the verifier compiled afresh."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith("geeg.refine"):
            return None
        finders = (finder for finder in sys.meta_path if not isinstance(finder, _SourceFinder))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and not is_library(spec.origin):
            spec.loader = _SourceLoader(name, spec.origin)
        return spec


@cache
def is_library(path: str) -> bool:
    return path.startswith(_STANDARD) or not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def is_standard(folder: str) -> bool:
    """Whether an entry of `sys.path` is the standard library's."""
    return folder.startswith(_STANDARD) and "-packages" not in folder


class Home:
    """A folder from which models are imported. Two homes can each have a module of the same name."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Within the block its modules can be imported, though none can hide one of the standard library."""
        finder, path, others = _SourceFinder(), sys.path[:], set(sys.modules)
        standard = [place for place, entry in enumerate(path) if is_standard(entry)]
        sys.path.insert(max(standard, default=-1) + 1, self.folder)
        sys.meta_path.insert(0, finder)
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            sys.path[:] = path
            tops = {name for name in sys.modules.keys() - others if "." not in name and self._holds(sys.modules[name])}
            self._modules = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in tops}

    def _holds(self, module: ModuleType) -> bool:
        spec = getattr(module, "__spec__", None)
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else ()
        return any(os.path.dirname(place) == self.folder for place in places)


def locate(file: str) -> tuple[str, list[str]]:
    """The folder to import a file from, and the packages that lie between the two."""
    folder, packages = os.path.dirname(os.path.abspath(file)), list[str]()
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder).isidentifier():
        folder, package = os.path.split(folder)
        packages.insert(0, package)
    return folder, packages


def load_file(file: str) -> ModuleType:
    """Import a file, within its home. If its own name leads to another module, or to none, it gets one that is free."""
    path, (folder, packages) = os.path.abspath(file), locate(file)
    name = os.path.splitext(os.path.basename(path))[0].replace(".", "_")
    with _refusing(file):
        if not packages:
            return _load(name, path)
        top = _load(packages[0], os.path.join(folder, packages[0], "__init__.py"))
        package = import_module(".".join([top.__name__, *packages[1:]]))
        return package if name == "__init__" else _load(f"{package.__name__}.{name}", path)


def _load(name: str, path: str) -> ModuleType:
    while (origin := _origin(name)) is not None and not _is_same(origin, path):
        name += "_"
    if origin is not None and "." in name:
        return import_module(name)  # This also makes it an attribute of its package.
    if name not in sys.modules:
        spec = spec_from_file_location(name, path, loader=_SourceLoader(name, path))
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def load_module(name: str) -> ModuleType | None:
    """Import a module by name. None if there is no such module."""
    with _refusing(name):
        try:
            return import_module(name)
        except ModuleNotFoundError as error:
            if f"{name}.".startswith(f"{error.name}."):
                return None
            raise


def _origin(name: str) -> str | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) or ""
    spec = find_spec(name)
    return None if spec is None else spec.origin or ""


def _is_same(a: str, b: str) -> bool:
    return os.path.realpath(a) == os.path.realpath(b)


@contextmanager
def _refusing(target: str) -> Iterator[None]:
    """Turns whatever goes wrong in an import into a `ModelError` at the user's own line."""
    try:
        yield
    except SyntaxError as error:
        column = max((error.offset or 1) - 1, 0)
        end = (error.end_offset or 0) - 1 if error.end_lineno == error.lineno else 0
        span = Span(error.filename or target, error.lineno or 1, column, max(end, column + 1))
        raise ModelError(f"syntax error: {error.msg}", span, "Correct it, so that Python can import it.") from None
    except ModelError as error:
        raise ModelError(error.message, error.span or _place(error), error.hint) from None
    except (Exception, SystemExit) as error:
        hint = "Correct it, so that Python can import it."
        if isinstance(error, SystemExit):
            hint = 'Put what the script does under `if __name__ == "__main__":`.'
        raise ModelError(f"importing {target} raised {type(error).__name__}: {error}", _place(error), hint) from None


def _place(error: BaseException) -> Span | None:
    from geeg.refine.engines.blame import is_users, line_at

    places, link = [], error.__traceback__
    while link is not None:
        places.append((link.tb_frame.f_code.co_filename, link.tb_lineno))
        link = link.tb_next
    own = [(file, line) for file, line in places if is_users(file) and not is_library(file) and file != __file__]
    return line_at(*own[-1]) if own else None
