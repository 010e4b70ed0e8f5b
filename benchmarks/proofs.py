"""How long a whole `geeg prove` process takes: on five protocols beside mypyvy, and on the bundled suites.

    python benchmarks/proofs.py --mypyvy "python mypyvy/src/mypyvy.py" --mypyvy-examples mypyvy/examples

The two tools take turns, each must prove its model, and each is given its best round, start-up included. Every
process gets an empty cache folder, except in the row that says otherwise; Python's bytecode is warm. Memory is the
largest sum of the resident sizes of a process and its descendants, so shared pages count more than once. It is sampled
with `ps` in a run that is not timed. The exit code is 1 if a target is missed.
"""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from processes import Time, parser_with_geeg, run

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"

PROTOCOLS = {
    "lock service": ("lock_service.py", "lockserv.pyv"),
    "toy consensus": ("toy_consensus.py", "toy_consensus_forall.pyv"),
    "ring election": ("ring_election.py", "ring_leader_election.pyv"),
    "key-value store": ("key_value_store.py", "sharded_kv.pyv"),
    "ticket lock": ("ticket_lock.py", "ticket.pyv"),
}

GATEWAY = "geeg.proofs.gateway", "geeg.proofs.protocol"

MOST_RATIO, MOST_SECONDS, MOST_MEGABYTES = 0.5, 15, 1000
MOST_CACHED, LEAST_GAIN = 2, 1.7


class Geeg(NamedTuple):
    command: list[str]

    def proving(self, *words: object) -> list[str]:
        return [*self.command, "prove", "--json", *map(str, words)]

    def proved(self, output: str) -> bool:
        return {result["verdict"] for result in json.loads(output)["results"]} == {"proved"}


class Mypyvy(NamedTuple):
    command: list[str]

    def proving(self, *words: object) -> list[str]:
        return [*self.command, "verify", *map(str, words)]

    def proved(self, output: str) -> bool:
        return "all ok!" in output


def timed(tool: Geeg | Mypyvy, *words: object, watch: Callable[[int], None] | None = None, proofs: str = "") -> Time:
    """If the proof fails, so does the benchmark."""
    finished = run(tool.proving(*words), watch=watch, proofs=proofs)
    if not tool.proved(finished.output):
        sys.exit(f"{finished.output}\nnot proved: {shlex.join(tool.proving(*words))}")
    return finished.time


def resident_megabytes(root: int) -> float:
    table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="], text=True)
    rows = [tuple(map(int, line.split())) for line in table.splitlines()]
    family = {root}
    while children := {pid for pid, parent, _ in rows if parent in family} - family:
        family |= children
    return sum(kibibytes for pid, _, kibibytes in rows if pid in family) * 1024 / 1e6


def peak_megabytes(tool: Geeg, *targets: object) -> float:
    samples = [0.0]

    def sample(process: int) -> None:
        samples.append(resident_megabytes(process))
        time.sleep(0.02)

    timed(tool, *targets, watch=sample)
    return max(samples)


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
    megabytes = peak_megabytes(geeg, *GATEWAY)
    best = min(timed(geeg, *GATEWAY) for _ in range(rounds))
    print(f"{'the gateway':17}geeg {best}   {megabytes:.0f} MB (targets: {MOST_SECONDS} s, {MOST_MEGABYTES} MB)")
    return best.wall <= MOST_SECONDS and megabytes <= MOST_MEGABYTES


def suites(geeg: Geeg, rounds: int) -> bool:
    times = []
    for _ in range(rounds):
        with TemporaryDirectory() as proofs:
            cold = timed(geeg, "geeg.proofs", "--jobs", 1), timed(geeg, "geeg.proofs", "--jobs", 2, proofs=proofs)
            times.append((*cold, min(timed(geeg, "geeg.proofs", proofs=proofs) for _ in range(3))))
    one, two, again = (min(column) for column in zip(*times, strict=True))
    gain = one.wall / two.wall
    print(f"{'geeg.proofs':17}1 core {one}   2 cores {two}   gain {gain:.2f} (target: {LEAST_GAIN} or more)")
    print(f"{'  unchanged':17}geeg {again} with its cache (target: {MOST_CACHED} s)")
    return gain >= LEAST_GAIN and again.wall <= MOST_CACHED


def main() -> int:
    parser = parser_with_geeg(__doc__)
    parser.add_argument("--mypyvy", type=shlex.split, metavar="COMMAND", help="without it, geeg is timed alone")
    parser.add_argument("--mypyvy-examples", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=7, help="for each protocol")
    parser.add_argument("--core-rounds", type=int, default=2, help="for the bundled suites; 0 leaves them out")
    options = parser.parse_args()
    if bool(options.mypyvy) != bool(options.mypyvy_examples):
        parser.error("--mypyvy and --mypyvy-examples go together")
    if options.rounds < 1 or options.core_rounds < 0:
        parser.error("--rounds is 1 or more, and --core-rounds is 0 or more")

    geeg, mypyvy = Geeg(options.geeg), Mypyvy(options.mypyvy) if options.mypyvy else None
    met = protocols(geeg, mypyvy, options.mypyvy_examples, options.rounds)
    if options.core_rounds:
        met &= core(geeg, options.core_rounds)
        met &= suites(geeg, options.core_rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
