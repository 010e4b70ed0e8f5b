"""The files that a command line asks for. They are opened before the run, and written however it ends."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import TextIO

from geeg.cli import INTERRUPTED
from geeg.refine.results import Result, Verdict
from geeg.report import as_document
from geeg.spec.language import ModelError


def _junit(results: Sequence[Result], code: int) -> str:
    from geeg.outputs.junit import as_junit

    return as_junit(results)


def _html(results: Sequence[Result], code: int) -> str:
    from geeg.views.page import as_html

    return as_html(results)


def _manifest(results: Sequence[Result], code: int) -> str:
    from geeg.outputs.manifest import as_manifest

    return as_manifest(results)


_RENDERERS: dict[str, Callable[[Sequence[Result], int], str]] = {
    "manifest": _manifest,
    "html": _html,
    "junit": _junit,
    "report": as_document,
}
"""The likeliest to fail comes first, so that the others can say so."""

_PRECIOUS = (".py", ".pnml", ".geeg-trace.json")


class Outputs:
    """`wanted` has the path that each option gave. If there are `refusals`, they are the run's only results."""

    def __init__(self, wanted: dict[str, str]) -> None:
        self._wanted = wanted
        self._files: dict[str, TextIO] = {}
        self._folders: dict[str, str] = {}
        self.refusals: list[Result] = []
        for option, path in wanted.items():
            try:
                (self._open_file if option in _RENDERERS else self._open_folder)(option, path)
            except (OSError, ValueError) as error:
                self.refusals.append(self._refusal(option, error))

    def save_traces(self, result: Result) -> None:
        """Save a result's counterexample, and note where."""
        for option, folder in self._folders.items() if result.counterexample else ():
            from geeg.traces.files import save_itf, save_trace

            try:
                path = (save_trace if option == "traces" else save_itf)(result, folder)
                result.notes.append(f"saved as {os.path.relpath(path)}")
            except Exception as error:  # The counterexample counts for more than its copy.
                reason = error.message if isinstance(error, ModelError) else error
                result.notes.append(f"not saved for --{option}: {reason}")

    def write(self, results: Sequence[Result], code: int) -> list[Result]:
        """Gives a refusal for each file that could not be written."""
        refusals: list[Result] = []
        for option in filter(self._files.__contains__, _RENDERERS):
            try:
                with self._files[option] as file:
                    print(_RENDERERS[option]([*results, *refusals], code), file=file)
            except Exception as error:
                refusals.append(self._refusal(option, error))
                code = code if code == INTERRUPTED else Verdict.REFUSED.exit_code
        return refusals

    def _open_file(self, option: str, path: str) -> None:
        """Emptying it now means that a run which is killed leaves no older report in its place."""
        if path.endswith(_PRECIOUS):
            raise ValueError("a report would replace that file. Is the report's own name missing?")
        for other in self._files:
            if os.path.isfile(path) and os.path.samefile(path, self._wanted[other]):
                raise ValueError(f"--{other} has the same file")
        with suppress(FileExistsError):  # Opening it gives the better message.
            os.makedirs(os.path.dirname(path) or ".")
        self._files[option] = open(path, "w", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115

    def _open_folder(self, option: str, path: str) -> None:
        with suppress(FileExistsError):
            os.makedirs(path)
        TemporaryFile(dir=path).close()
        self._folders[option] = os.path.abspath(path)

    def _refusal(self, option: str, error: Exception) -> Result:
        message = f"--{option} cannot write to {self._wanted[option]}: {getattr(error, 'strerror', None) or error}"
        return Result("geeg", Verdict.REFUSED, message, hint="Give another path.")
