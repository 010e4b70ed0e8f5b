"""`geeg explore` as a process."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

TWO_PHASE = f"{Path(__file__).parents[1] / 'models' / 'two_phase.py'}::TwoPhase"
EXPLORE = ["-m", "geeg", "explore", TWO_PHASE]


def explore(*options, python=(), env=None):
    return subprocess.run([sys.executable, *python, *EXPLORE, *options], capture_output=True, text=True, env=env)


def test_only_a_large_model_is_compiled_and_no_program_is_needed():
    small, large = (explore(f"--size=Manager={n}", python=["-X", "importtime"], env={"PATH": ""}) for n in (2, 7))
    assert "56 states" in small.stdout and "llvmlite" not in small.stderr
    assert "296,448 states" in large.stdout and "llvmlite" in large.stderr


def test_it_shows_its_progress_and_ctrl_c_gives_the_depth():
    ours, theirs = pty.openpty()
    command = [sys.executable, *EXPLORE, "--size=Manager=14"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, text=True) as process:
        os.close(theirs)
        shown = ""
        while not re.search(r"[\d,]{7,} states, [\d,]+ a second, depth \d+, [\d,]+ MB", shown):
            shown += os.read(ours, 1000).decode()
        process.send_signal(signal.SIGINT)
        printed, _ = process.communicate(timeout=30)
    os.close(ours)
    assert process.returncode == 130
    assert re.match(
        r"TwoPhase: unknown: interrupted, and no run of up to (\d+) steps fails.*to depth \1", printed, re.S
    )


@pytest.mark.parametrize(("option", "cause"), [("--timeout=1", "time limit of 1 s"), ("--memory=0.125G", "128 MB")])
def test_a_limit_gives_the_depth(option, cause):
    done = explore("--size=Manager=14", option, "--json")
    [result] = json.loads(done.stdout)["results"]
    assert (done.returncode, result["verdict"]) == (3, "unknown")
    assert result["message"].endswith(f"{cause} was reached, and no run of up to {result['depth']} steps fails")


def test_a_sample():
    done = explore("--size=Manager=30", "--sample", "--runs=20", "--steps=10", "--seed=4", "--jobs=1")
    assert done.stdout.startswith("TwoPhase: tested: no failure in 200 steps\n  searched: 20 random runs with seed 4")


@pytest.mark.parametrize("size", ["8", "lots", "0G", "-1G"])
def test_a_size_of_memory_needs_a_unit(size):
    done = explore(f"--memory={size}")
    assert done.returncode == 2 and "like 500M or 8G" in done.stdout
