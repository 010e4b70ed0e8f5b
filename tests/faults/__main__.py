"""Send messages through random kills of senders, owners, receivers and the broker, while extensions switch."""

import argparse
import shutil
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from rabbit import Rabbit

from faults.conductor import Conductor


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--nodes", type=int, default=1, help="of RabbitMQ: 1 or 3, or 0 for one process on SQLite")
    parser.add_argument("--seed", type=int, default=0, help="chooses the victims and the delays")
    options = parser.parse_args()

    folder, start = Path(tempfile.mkdtemp(prefix="geeg-faults-")), time.monotonic()
    print(f"files, diaries and logs are in {folder}, and stay there if it fails", flush=True)
    with Rabbit(options.nodes) if options.nodes else nullcontext() as broker:
        outcome = Conductor(folder, broker, options.seed).run(options.messages, options.kills)
        for node in broker.nodes if broker and outcome.faults else ():
            shutil.copytree(node.folder / "log", folder / node.name)
    tally = outcome.tally
    print(f"kills: {dict(outcome.kills)}; {outcome.in_flight} with messages on their way")
    print(f"deliveries: {tally['got']:,}, of which {tally['again']:,} came again, unacknowledged, after a kill")
    print(f"switches of extensions: {tally['switched']:,}; time: {time.monotonic() - start:.0f} s")
    print(f"steps that conform to the spec: {outcome.conforming:,}")
    print("\n".join(outcome.faults[:30]) or "none lost, repeated after its acknowledgement or reordered")
    if not outcome.faults:
        shutil.rmtree(folder)
    return bool(outcome.faults)


sys.exit(main())
