"""Starts the processes, lets the senders go a little at a time, and kills something while each lot is on its way."""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from faults.application import write_number
from faults.cast import ORGANISATIONS, SENDERS, SENT_ON, STREAMS, SUBSCRIPTIONS
from faults.checker import Checker
from geeg import as_text, conform

TESTS = Path(__file__).parents[1]
PATIENCE = 120
"""Seconds without progress after which whatever has not come is lost."""


class Outcome(NamedTuple):
    faults: list[str]
    kills: Counter
    in_flight: int
    """How many of the kills came while messages were on their way."""
    tally: Counter
    """Of the events in the diaries. `again` counts redeliveries."""
    conforming: int
    """How many of the steps in the processes' logs the spec took."""


class Stalled(Exception): ...


class Process:
    def __init__(self, folder, name, members, address):
        self.name, self.log, self._address, self.child = name, folder / f"{name}.log", address, None
        self.member, self.is_running = members[0], False
        """Whether it has got past its imports."""
        self._command = [sys.executable, "-m", "faults.application", folder, name, *members]

    def start(self):
        self.is_running = False
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(self._command, stdin=subprocess.PIPE, stderr=log, cwd=TESTS)
        with self.child.stdin as pipe:
            pipe.write(self._address.encode())

    def stop(self):
        self.child.terminate()
        if self.child.wait(PATIENCE):
            raise Stalled(f"{self.name} did not stop cleanly:\n{self.log.read_text()[-3000:]}")

    def kill(self):
        if self.child:
            self.child.kill()
            self.child.wait()


class Conductor:
    """With no broker, one process has every member, in one file."""

    def __init__(self, folder, broker, seed):
        self.folder, self.broker, self.chance, self.checker = folder, broker, random.Random(seed), Checker()
        if broker:
            addresses = broker.addresses(*ORGANISATIONS)
            self.processes = [Process(folder, name, ORGANISATIONS[name], addresses[name]) for name in ORGANISATIONS]
        else:
            self.processes = [Process(folder, "gateway", list(SUBSCRIPTIONS), "")]
        self._offsets, self._ready, self._kills, self._in_flight = Counter(), set(), Counter(), 0

    def run(self, messages, kills):
        length, stalls = messages // (len(SENDERS) * len(SENT_ON)), []
        with ExitStack() as stack:
            for node in self.broker.nodes if self.broker else ():
                stack.callback(node.start)
            for process in self.processes:
                stack.callback(process.kill)
                process.start()
            try:
                self._conduct(length, kills)
            except Stalled as stall:
                stalls.append(f"stalled: {stall}")
        faults, replayed = stalls + self.checker.verdict(length), conform(*sorted(self.folder.glob("*.steps")))
        if replayed.verdict != "tested" or replayed.notes:
            faults.append(as_text(replayed))
        return Outcome(faults, self._kills, self._in_flight, self.checker.tally, replayed.conforming)

    def _conduct(self, length, kills):
        self._wait(lambda: len(self._ready) == len(SUBSCRIPTIONS))
        lots = [0, *((length - 1) * (turn + 1) // kills for turn in range(kills))]
        for turn, victim in enumerate(self._victims(kills)):
            self._wait_for(lots[max(turn - 1, 0)])  # One lot may be behind, so that faults overlap.
            self._wait(lambda: getattr(victim, "is_running", True))  # noqa: B023
            write_number(self.folder / "allowed", lots[turn + 1])
            time.sleep(self.chance.uniform(0.01, 0.15 if self.broker else 0.4))
            self._kill(victim)
            self._in_flight += self._done() < lots[turn + 1]
        self._wait_for(length - 1)
        for process in self.processes:  # Whatever would come again then comes before the last message of its stream.
            process.kill()
            process.start()
        write_number(self.folder / "allowed", length)
        self._wait_for(length)
        self._wait(lambda: all(process.is_running for process in self.processes))
        for process in self.processes:
            process.stop()

    def _victims(self, kills):
        """All in turn, in a new order each time round. The nodes of a cluster share one turn."""
        victims, nodes = [], cycle(self.broker.nodes if self.broker else [])
        while len(victims) < kills:
            everyone = [*self.processes, *islice(nodes, 1)]
            victims += self.chance.sample(everyone, len(everyone))
        return victims[:kills]

    def _kill(self, victim):
        self._kills[victim.name] += 1
        if isinstance(victim, Process):
            self._read()
            victim.kill()
            victim.start()
            return
        for node in self.broker.nodes:  # A cluster must keep its majority, and a node has to be up to be worth killing.
            node.start()
        victim.kill()
        self._read()
        if len(self.broker.nodes) == 1:  # In a cluster it stays down until the next turn, so the others must take over.
            victim.start(wait=False)

    def _done(self):
        return min(self.checker.done[stream] for stream in STREAMS)

    def _wait_for(self, count):
        self._wait(lambda: self._done() >= count)

    def _wait(self, condition):
        progress, since = None, 0
        while self._read() or not condition():
            if progress != (progress := (len(self._ready), self.checker.done.total())):
                since = time.monotonic()
            if self.checker.faults:
                raise Stalled("it was stopped at the first fault")
            if time.monotonic() - since > PATIENCE:
                raise Stalled(f"nothing has come for {PATIENCE} s")
            time.sleep(0.02)

    def _read(self):
        for process in self.processes:
            if process.child.poll() is not None:
                raise Stalled(f"{process.name} ended by itself:\n{process.log.read_text()[-3000:]}")
        for member in SUBSCRIPTIONS:
            with suppress(FileNotFoundError), open(self.folder / f"{member}.diary", "rb") as diary:
                diary.seek(self._offsets[member])
                whole, end, _ = diary.read().rpartition(b"\n")
                self._offsets[member] += len(whole + end)
                for event in events_in(whole):
                    self.checker.read(member, event)
                    if event == ["ready"]:
                        self._ready.add(member)
                    for process in self.processes if event == ["start"] else ():
                        process.is_running |= process.member == member


def events_in(text):
    return [json.loads(line) for line in text.splitlines() if line.endswith(b"]")]
