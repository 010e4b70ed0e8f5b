"""What a machine names in `also_checked_by`: other machines, and saved traces."""

from pathlib import Path
from typing import Any

from geeg.refine.results import Result
from geeg.spec.language import ModelError
from geeg.spec.language.errors import span_of_class
from geeg.spec.language.model import Model
from geeg.spec.language.state import StateMeta
from geeg.targets import Found, find
from geeg.traces.files import SUFFIX, read
from geeg.traces.format import decoded
from geeg.traces.recording import STALE, Blocked, Recording


def allies_of(model: Model) -> list[Any]:
    given = [each for each in _given(model) if not _is_trace(each)]
    found = find([each for each in given if isinstance(each, str)])
    for refusal in (each for each in found if isinstance(each, Result)):
        raise ModelError(refusal.message, refusal.span or span_of_class(model.cls), refusal.hint)
    return [*(each for each in given if not isinstance(each, str)), *(e.cls for e in found if isinstance(e, Found))]


def traces_of(model: Model, *, deadlock: bool = False) -> list[Recording]:
    """That of a deadlock counts only if a deadlock is a violation."""
    traces = [_trace(model, path) for path in _given(model) if _is_trace(path)]
    return [trace for trace in traces if deadlock or trace.kind != "deadlock"]


def _given(model: Model) -> tuple[Any, ...]:
    given = getattr(model.cls, "also_checked_by", ())
    if not isinstance(given, tuple) or not all(isinstance(each, str | StateMeta) or _is_trace(each) for each in given):
        hint = f'Give a tuple of classes, of targets such as "package.module::Class", or of paths to *{SUFFIX} files.'
        raise ModelError(f"{model.name}.also_checked_by is {given!r:.60}", span_of_class(model.cls), hint)
    return given


def _is_trace(entry: object) -> bool:
    return isinstance(entry, str | Path) and str(entry).endswith(SUFFIX)


def _trace(model: Model, path: str | Path) -> Recording:
    """The path starts from the file of the class that gives it."""
    span = span_of_class(next(base for base in model.cls.__mro__ if "also_checked_by" in vars(base)))
    try:
        trace = decoded(read(Path(span.file).parent / path if span else path), model)
        if trace.kind == "law" or not isinstance(trace.start, tuple):
            raise ModelError("it is not a run from an initial state", None, "Give the trace of a `violated` run.")
        trace.check_ranges()
        if (result := trace.replayed()).counterexample:
            raise ModelError(f"it fails with no bug seeded: {result.message}", None, "See `geeg replay`.")
    except Blocked as blocked:
        raise ModelError(f"{path}: {blocked}", span, STALE) from None
    except ModelError as error:
        raise ModelError(f"{path}: {error.message}", error.span or span, error.hint) from None
    return trace
