"""Runs and measures whole processes. Each gets an empty cache folder; only Python's bytecode is warm."""

import argparse
import os
import shlex
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple


class Time(NamedTuple):
    wall: float
    processor: float

    def __str__(self) -> str:
        return f"{self.wall:6.3f} s ({self.processor:.3f} CPU)"


class Finished(NamedTuple):
    time: Time
    peak: int
    """The most bytes that were resident in the process, or in any one of its descendants.

    Linux counts from the fork, so it is never less than this process had then, about 15 MB.
    """
    output: str


def run(
    command: Sequence[str],
    folder: str | None = None,
    watch: Callable[[int], None] | None = None,
    proofs: str = "",
    code: int = 0,
) -> Finished:
    """Unless the command exits with `code`, the benchmark fails. `watch` is called with its process id until it ends.

    `proofs` is a proof cache for it to use, in place of an empty one.
    """
    with TemporaryDirectory() as cache, Path(cache, "output").open("w+") as output:
        environment = {**os.environ, "XDG_CACHE_HOME": cache, "GEEG_PROOF_CACHE": proofs}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=output, env=environment, cwd=folder) as process:
            while not (ended := os.wait4(process.pid, os.WNOHANG if watch else 0))[0]:
                assert watch
                watch(process.pid)
            wall = time.perf_counter() - start
            _, status, usage = ended
            process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        said = output.read()
    if process.returncode != code:
        sys.exit(f"{said}\nexit code {process.returncode}: {shlex.join(command)}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Finished(Time(wall, usage.ru_utime + usage.ru_stime), peak, said)


def parser_with_geeg(description: str | None) -> argparse.ArgumentParser:
    installed = [str(Path(sysconfig.get_path("scripts"), "geeg"))]
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--geeg", type=shlex.split, default=installed, metavar="COMMAND", help="default: this Python's")
    return parser


def add_rounds(parser: argparse.ArgumentParser, default: int) -> None:
    parser.add_argument(
        "--rounds", type=int, default=default, choices=range(1, 100), metavar="N", help=f"default: {default}"
    )


def add_names(parser: argparse.ArgumentParser, kind: str, names: Collection[str]) -> None:
    """`options.names` has those that were given, or else all of them."""

    def known(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"there is no {kind} called {name}; there are {', '.join(names)}")
        return name

    about = f"default: all of {', '.join(names)}"
    parser.add_argument("names", nargs="*", type=known, default=list(names), metavar=kind.upper(), help=about)


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*titles: str) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")
