"""What `growth.py` times. A case is a function of its size, and runs in an empty folder."""

import gc
import resource
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from processes import run


class Case(NamedTuple):
    usual: int
    unit: str
    run: Callable[[int], Any]


CASES: dict[str, Case] = {}
times: dict[str, float] = {}
"""Those of the run under way, by label."""


def case(usual: int, unit: str) -> Callable[[Callable[[int], Any]], None]:
    return lambda function: CASES.update({function.__name__: Case(usual, unit, function)})


def _of_children() -> float:
    """Those that still run are counted in ticks of 10 ms."""
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += 0 if child.name() == "beam.smp" else sum(child.cpu_times()[:4])
    return seconds


@contextmanager
def timed(label: str) -> Iterator[None]:
    gc.collect()
    theirs, ours = _of_children(), time.process_time()
    yield
    times[label] = time.process_time() - ours + _of_children() - theirs


def command(label: str, *words: str, code: int = 0, module: str = "geeg") -> str:
    """Times a whole process, which must exit with that code, and gives its output."""
    finished = run([sys.executable, "-m", module, *words], code=code)
    times[label] = finished.time.processor
    return finished.output


def write(name: str, text: str) -> str:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name
