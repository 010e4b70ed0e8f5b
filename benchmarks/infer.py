"""How long a whole `geeg infer` process takes on protocols whose helper invariants are removed, beside its peers.

    python benchmarks/infer.py --mypyvy "python mypyvy/src/mypyvy.py" --mypyvy-examples mypyvy/examples

Each model is an example up to its line "# Why it holds". It must be proved, and is given its best round, start-up and
the last proof included, with an empty cache folder. With `--mypyvy`, `updr` takes turns with it on the same protocol
with only its safety property. Otherwise the peers' times are those measured once on a loaded two-core Arm machine, in
processor seconds, which show only the scale. The exit code is 1 if a target is missed.

It then infers the helper invariants of five bundled extensions, each in a process from which they are deleted. With
`--core`, it deletes each of the core's invariants in turn, and counts those whose loss inference makes good.
"""

import json
import shlex
import sys
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import NamedTuple

from processes import Time, parser_with_geeg, run

from geeg import infer
from geeg.spec.language.marks import Role, role_of

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


class Protocol(NamedTuple):
    target: str
    theirs: str | None
    """The file among mypyvy's examples."""
    updr: float | None
    duoai: float | None


PROTOCOLS = {
    "lock service": Protocol("lock_service.py", "lockserv.pyv", 1.8, 8.3),
    "toy consensus": Protocol("toy_consensus.py", "toy_consensus_forall.pyv", 1.0, 9.7),
    "key-value store": Protocol("key_value_store.py", "sharded_kv.pyv", 2.0, 8.3),
    "two-phase commit": Protocol("two_phase_commit.py::TwoPhaseCommitIsAtomic", None, None, 4.6),
    "ring election": Protocol("ring_election.py", "ring_leader_election.pyv", 7.6, 10.0),
    "ticket lock": Protocol("ticket_lock.py", "ticket.pyv", 10.5, 73),
    "Paxos": Protocol("paxos.py", None, None, None),
}

EXTENSIONS = {
    "discovery": ("geeg.proofs.discovery:DiscoveryIsTheDirectory", "geeg.proofs.discovery:DiscoveryIsTheDirectory"),
    "validation": (
        "geeg.proofs.validation:ValidationPassesOnlyTheValid",
        "geeg.extensions.validation.extension:Checking",
    ),
    "transformation": (
        "geeg.proofs.transformation:TransformationIsExact",
        "geeg.extensions.transformation.extension:Transformation",
    ),
    "exchanges": ("geeg.proofs.exchanges:ExchangesRouteByBindings", "geeg.proofs.exchanges:RoutesByBindings"),
    "workflows": ("geeg.proofs.enactment:SitesKeepTheFiringRule", "geeg.proofs.enactment:Reasons"),
}
"""The proof of each, and the class that has its helper invariants."""

GOALS = {"nobody_is_denied_a_right"}
"""The invariants of those classes that are claims in their own right, and so stay."""

CORE = "geeg.proofs.protocol:CoreRefinesChannels"

MOST_RATIO, MOST_SECONDS, PATIENCE = 0.5, 90, 200


def ours(geeg: list[str], target: str, folder: str) -> tuple[Time, int]:
    """The time, and the number of invariants."""
    finished = run([*geeg, "infer", "--json", target], folder)
    [result] = json.loads(finished.output)["results"]
    if result["verdict"] != "proved" or not result["inferred"]["invariants"]:
        sys.exit(f"{finished.output}\nnothing was inferred: {target}")
    return finished.time, len(result["inferred"]["invariants"])


def theirs(mypyvy: list[str], file: Path, folder: str) -> Time:
    finished = run([*mypyvy, "updr", str(file.resolve())], folder)
    if "frame is safe and inductive" not in finished.output:
        sys.exit(f"{finished.output}\nmypyvy found no invariant: {file}")
    return finished.time


def helpers_in(cls: type) -> list[str]:
    return [name for name, member in vars(cls).items() if role_of(member) is Role.INVARIANT and name not in GOALS]


def infer_without(proof: str, seconds: str, *helpers: str) -> None:
    """In a process of its own, since it changes the classes. Each helper is `module:Class.method`."""
    for owner, _, name in (helper.rpartition(".") for helper in helpers):
        delattr(resolve_name(owner), name)
    result = infer(resolve_name(proof), timeout=float(seconds))
    print(result.verdict, len(result.inferred.invariants) if result.inferred else 0)


def restored(title: str, proof: str, helpers: list[str], seconds: float) -> bool:
    finished = run([sys.executable, __file__, "--without", proof, str(seconds), *helpers])
    verdict, count = finished.output.split()
    print(f"{title:18}geeg {finished.time}   {verdict}, with {count} invariants in place of {len(helpers)}", flush=True)
    return verdict == "proved"


def extensions() -> bool:
    met = True
    for name, (proof, owner) in EXTENSIONS.items():
        met &= restored(name, proof, [f"{owner}.{helper}" for helper in helpers_in(resolve_name(owner))], PATIENCE)
    return met


def core(seconds: float) -> None:
    owners = [cls for cls in resolve_name(CORE).__mro__ if cls.__module__.startswith(CORE.partition(":")[0])]
    helpers = {name: f"{cls.__module__}:{cls.__name__}.{name}" for cls in owners for name in helpers_in(cls)}
    found = sum(restored(f"{name} ", CORE, [helper], seconds) for name, helper in helpers.items())
    print(f"the core: {found} of {len(helpers)} invariants")


def main() -> int:
    if sys.argv[1:2] == ["--without"]:
        infer_without(*sys.argv[2:])
        return 0
    parser = parser_with_geeg(__doc__)
    parser.add_argument("--mypyvy", type=shlex.split, metavar="COMMAND", help="with absolute paths")
    parser.add_argument("--mypyvy-examples", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=3, help="for each protocol but Paxos, which gets one")
    parser.add_argument("--no-extensions", action="store_true", help="only the protocols")
    parser.add_argument(
        "--core", type=float, metavar="SECONDS", help="also the core, with this limit for each invariant"
    )
    options = parser.parse_args()
    if bool(options.mypyvy) != bool(options.mypyvy_examples):
        parser.error("--mypyvy and --mypyvy-examples go together")
    if options.rounds < 1:
        parser.error("--rounds is 1 or more")

    met = True
    with TemporaryDirectory() as folder:
        for name, protocol in PROTOCOLS.items():
            file = protocol.target.partition("::")[0]
            Path(folder, file).write_text((EXAMPLES / file).read_text().partition("# Why it holds")[0])
            peers = {"updr": protocol.updr, "DuoAI": protocol.duoai}
            rounds, measured = [], []
            for _ in range(options.rounds if any(peers.values()) else 1):
                rounds.append(ours(options.geeg, protocol.target, folder))
                if options.mypyvy and protocol.theirs:
                    measured.append(theirs(options.mypyvy, options.mypyvy_examples / protocol.theirs, folder).processor)
            time, count = min(rounds, key=lambda each: each[0].processor)
            peers["updr"] = min(measured, default=protocol.updr)
            line = f"{name:18}geeg {time}   {count} invariants"
            if known := [(seconds, peer) for peer, seconds in peers.items() if seconds]:
                seconds, peer = min(known)
                ratio, how = time.processor / seconds, "measured" if measured and peer == "updr" else "stated"
                line += f"   {peer} {seconds:.2f} CPU ({how})   ratio {ratio:.2f} (target: {MOST_RATIO} or less)"
                met &= ratio <= MOST_RATIO
            else:
                line += f"   (target: {MOST_SECONDS} s)"
                met &= time.wall <= MOST_SECONDS
            print(line, flush=True)
    if not options.no_extensions:
        met &= extensions()
    if options.core:
        core(options.core)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
