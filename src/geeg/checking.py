"""Runs an engine on each machine of some targets."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import geeg
from geeg.progress import Progress
from geeg.refine.engines.guard import crash
from geeg.refine.engines.limits import LimitReached
from geeg.refine.results import Result, Verdict
from geeg.spec.language import ModelError, Sort
from geeg.targets import Found, find

_GRACE = 2.0
"""Seconds past its time limit after which an engine is stopped from outside, as when a model never returns."""


def check(command: str, targets: Sequence[str], options: dict[str, Any]) -> Iterator[Result]:
    """A result for each machine, in order. `command` names the engine, and `options` are its keywords."""
    options = dict(options)
    try:
        with redirect_stdout(sys.stderr), _alarm(options.get("timeout")):
            found = find(targets)
        machines = sum(isinstance(each, Found) for each in found)
        if "sizes" in options:
            options["sizes"] = dict(options["sizes"]) if machines < 2 else _by_class(dict(options["sizes"]))
    except ModelError as error:
        yield Result.refusal("geeg", error)
    except LimitReached as limit:
        yield Result("geeg", Verdict.UNKNOWN, f"{limit} while the targets were imported")
    except OSError as error:
        yield Result("geeg", Verdict.REFUSED, str(error), hint="Check that the targets can be read.")
    else:
        yield from (_checked(command, each, options) if isinstance(each, Found) else each for each in found)


def _by_class(sizes: dict[str, int]) -> dict[type[Sort], int]:
    """Among several machines, a size applies to those that have its sort."""
    sorts = Sort.__subclasses__()
    for sort in sorts:
        sorts += sort.__subclasses__()
    names = sorted({sort.__name__ for sort in sorts})
    if missing := [name for name in sizes if name not in names]:
        raise ModelError(f"there is no sort called {missing[0]}", None, f"The sorts are: {', '.join(names) or 'none'}.")
    return {sort: sizes[sort.__name__] for sort in sorts if sort.__name__ in sizes}


def _checked(command: str, found: Found, options: dict[str, Any]) -> Result:
    name = found.cls.__name__
    try:
        engine = getattr(geeg, command)
        with found.home.entered(), redirect_stdout(sys.stderr), Progress(sys.stderr, name) as progress:  # noqa: SIM117
            with _alarm(options.get("timeout")):
                result: Result = engine(found.cls, progress=progress, **options)
    except LimitReached as limit:
        return Result(name, Verdict.UNKNOWN, str(limit))
    except (Exception, SystemExit) as error:
        return crash(name, error)
    return result


@contextmanager
def _alarm(timeout: float | None) -> Iterator[None]:
    def ring(*signalled: object) -> None:
        raise LimitReached(f"the time limit of {timeout:.3g} s was reached")

    if timeout is None:
        yield
        return
    earlier = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, min(timeout + _GRACE, 1e8), _GRACE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
