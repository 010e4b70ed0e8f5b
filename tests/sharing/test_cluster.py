"""Obligations on a real Dask cluster: a scheduler and workers, each a process on this machine."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client
from lift.agreement import load
from prover.test_solver_processes import HARD, children, eventually, is_running

import geeg
from geeg.checking import check
from geeg.proofs.gateway import ChannelsRefineGates
from geeg.refine.smt import cluster, solvers

MODELS = Path(__file__).parents[1] / "models"


class Dask(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, file = folder, folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", str(file))
        assert eventually(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = self.enter_context(Client(self.address, set_as_default=False))

    def start(self, *words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        process = self.enter_context(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))
        self.callback(process.kill)
        return process

    def hire(self, count):
        wanted = len(self.client.nthreads()) + count
        workers = [self.start("worker", self.address, "--nthreads", "1", "--no-nanny") for _ in range(count)]
        self.client.wait_for_workers(wanted, timeout=60)
        return workers


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as started:
        started.hire(1)
        yield started


def test_the_results_are_those_of_this_machine(dask):
    targets = [str(MODELS / name) for name in ("two_phase.py", "jugs.py", "post.py")]
    command = [sys.executable, "-m", "geeg", "prove", "--json", "--no-cache", *targets]
    here, there = (subprocess.run(command + more, capture_output=True) for more in ([], ["--scheduler", dask.address]))
    results = [[result | {"seconds": 0} for result in json.loads(done.stdout)["results"]] for done in (here, there)]
    assert {result["verdict"] for result in results[0]} >= {"proved", "not-inductive"}
    assert (there.returncode, results[1], there.stderr) == (here.returncode, results[0], b"")


def test_a_worker_that_is_killed_costs_no_answer(dask, monkeypatch):
    expected = geeg.prove(ChannelsRefineGates, cache=False)
    [victim], orphans = dask.hire(1), []

    def kill_once_it_solves(status):
        if not orphans and (found := children(victim.pid)):
            orphans.extend(found)
            victim.kill()

    monkeypatch.setattr(solvers.Solvers, "submit", None)  # Nothing may be solved here.
    result = geeg.prove(ChannelsRefineGates, scheduler=dask.address, progress=kill_once_it_solves)
    assert (result.verdict, geeg.as_text(result)) == ("proved", geeg.as_text(expected))
    assert orphans and eventually(lambda: not any(map(is_running, orphans)))


def test_a_worker_with_another_solver_proves_nothing(dask, monkeypatch):
    monkeypatch.setattr(cluster, "solver_version", lambda: "99.0")
    result = geeg.prove(ChannelsRefineGates, scheduler=dask.address)
    assert (result.verdict, "this machine has 99.0" in result.message) == ("unknown", True)


def test_a_cluster_with_no_worker_or_no_scheduler_proves_nothing(tmp_path, monkeypatch):
    with Dask(tmp_path) as dask:
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "_DESERTED", 0.5)
            result = geeg.verify(load(HARD).Cubes, scheduler=dask.address, timeout=3)
        assert (result.verdict, result.message) == ("unknown", "the cluster has had no worker for 0.5 s")
        dask.client.close()
        result = geeg.prove(load(HARD).Cubes, scheduler=dask.address, progress=lambda status: dask.scheduler.kill())
        assert (result.verdict, "cluster" in result.message) == ("unknown", True), result.message


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "127.0.0.1:{}", "tcp://127.0.0.1:port", "odd://127.0.0.1:{}"])
def test_a_wrong_address_is_refused(form):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = form.format(closed.getsockname()[1])
    [result] = check("prove", [os.fspath(MODELS / "two_phase.py")], {"scheduler": address})
    assert (result.verdict, address in result.message) == ("refused", True)
    assert geeg.verify(load(HARD).Cubes, scheduler=address).verdict == "refused"
