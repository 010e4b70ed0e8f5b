"""How long a whole `geeg prove` process takes: on five protocols beside mypyvy, and on the gateway's own proofs.

    python benchmarks/proofs.py --mypyvy "python mypyvy/src/mypyvy.py" --mypyvy-examples mypyvy/examples

The two tools take turns, each must prove its model, and each is given its best round, start-up included. Every
process gets an empty cache folder; only Python's bytecode is warm. Memory is the largest sum of the resident sizes of
a process and its descendants, so shared pages count more than once. It is sampled with `ps` in a run that is not
timed. The exit code is 1 if a target is missed.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

PROTOCOLS = {
    "lock service": ("lock_service.py", "lockserv.pyv"),
    "toy consensus": ("toy_consensus.py", "toy_consensus_forall.pyv"),
    "ring election": ("ring_election.py", "ring_leader_election.pyv"),
    "key-value store": ("key_value_store.py", "sharded_kv.pyv"),
    "ticket lock": ("ticket_lock.py", "ticket.pyv"),
}

MOST_RATIO, MOST_SECONDS, MOST_MEGABYTES = 0.5, 15, 1000


class Time(NamedTuple):
    wall: float
    processor: float

    def __str__(self) -> str:
        return f"{self.wall:6.3f} s ({self.processor:.3f} CPU)"


class Geeg(NamedTuple):
    command: list[str]

    def proving(self, target: object) -> list[str]:
        return [*self.command, "prove", "--json", str(target)]

    def proved(self, output: str) -> bool:
        return {result["verdict"] for result in json.loads(output)["results"]} == {"proved"}


class Mypyvy(NamedTuple):
    command: list[str]

    def proving(self, target: object) -> list[str]:
        return [*self.command, "verify", str(target)]

    def proved(self, output: str) -> bool:
        return "all ok!" in output


@contextmanager
def running(tool: Geeg | Mypyvy, target: object) -> Iterator[subprocess.Popen[bytes]]:
    """A proof under way, with an empty cache. If it fails, so does the benchmark."""
    with TemporaryDirectory() as folder, Path(folder, "output").open("w+") as output:
        environment = {**os.environ, "XDG_CACHE_HOME": folder}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        with subprocess.Popen(tool.proving(target), stdout=output, env=environment) as process:
            yield process
        output.seek(0)
        said = output.read()
    if process.returncode != 0 or not tool.proved(said):
        sys.exit(f"{said}\nnot proved: {shlex.join(tool.proving(target))}")


def clock() -> Time:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Time(time.perf_counter(), usage.ru_utime + usage.ru_stime)


def timed(tool: Geeg | Mypyvy, target: object) -> Time:
    start = clock()
    with running(tool, target) as process:
        process.wait()
        end = clock()
    return Time(end.wall - start.wall, end.processor - start.processor)


def resident_megabytes(root: int) -> float:
    table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="], text=True)
    rows = [tuple(map(int, line.split())) for line in table.splitlines()]
    family = {root}
    while children := {pid for pid, parent, _ in rows if parent in family} - family:
        family |= children
    return sum(kibibytes for pid, _, kibibytes in rows if pid in family) * 1024 / 1e6


def peak_megabytes(tool: Geeg, target: object) -> float:
    peak = 0.0
    with running(tool, target) as process:
        while process.poll() is None:
            peak = max(peak, resident_megabytes(process.pid))
            time.sleep(0.02)
    return peak


def protocols(geeg: Geeg, mypyvy: Mypyvy | None, folder: Path, rounds: int) -> bool:
    met = True
    for name, (ours, theirs) in PROTOCOLS.items():
        jobs: list[tuple[Geeg | Mypyvy, Path]] = [(geeg, EXAMPLES / ours)]
        jobs += [(mypyvy, folder / theirs)] if mypyvy else []
        _warm_up, *times = ([timed(*job) for job in jobs] for _ in range(rounds + 1))
        best = [min(column) for column in zip(*times, strict=True)]
        line = f"{name:17}geeg {best[0]}"
        if mypyvy:
            ratio = best[0].wall / best[1].wall
            line += f"   mypyvy {best[1]}   ratio {ratio:.2f} (target: {MOST_RATIO} or less)"
            met &= ratio <= MOST_RATIO
        print(line, flush=True)
    return met


def core(geeg: Geeg, rounds: int) -> bool:
    megabytes = peak_megabytes(geeg, "geeg.proofs")
    best = min(timed(geeg, "geeg.proofs") for _ in range(rounds))
    print(f"{'geeg.proofs':17}geeg {best}   {megabytes:.0f} MB (targets: {MOST_SECONDS} s, {MOST_MEGABYTES} MB)")
    return best.wall <= MOST_SECONDS and megabytes <= MOST_MEGABYTES


def main() -> int:
    installed = [str(Path(sysconfig.get_path("scripts"), "geeg"))]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--geeg", type=shlex.split, default=installed, metavar="COMMAND", help="default: this Python's")
    parser.add_argument("--mypyvy", type=shlex.split, metavar="COMMAND", help="without it, geeg is timed alone")
    parser.add_argument("--mypyvy-examples", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=7, help="for each protocol")
    parser.add_argument("--core-rounds", type=int, default=2, help="for geeg.proofs; 0 leaves it out")
    options = parser.parse_args()
    if bool(options.mypyvy) != bool(options.mypyvy_examples):
        parser.error("--mypyvy and --mypyvy-examples go together")
    if options.rounds < 1 or options.core_rounds < 0:
        parser.error("--rounds is 1 or more, and --core-rounds is 0 or more")

    geeg, mypyvy = Geeg(options.geeg), Mypyvy(options.mypyvy) if options.mypyvy else None
    met = protocols(geeg, mypyvy, options.mypyvy_examples, options.rounds)
    if options.core_rounds:
        met &= core(geeg, options.core_rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
