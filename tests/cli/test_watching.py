"""`--watch`, as a process, while files are saved in the ways that editors save them."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from users import BROKEN, ENDLESS, LAMP, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def watching(*arguments):
    """Gives a function that waits for a line with some words. At the end, Ctrl-C must end it cleanly."""
    command = [sys.executable, "-P", "-m", "geeg", *arguments, "--watch"]
    lines, seen = queue.Queue(), []

    def until(words, seconds=60):
        while words not in (line := lines.get(timeout=seconds)):
            seen.append(line)
        seen.append(line)
        return "".join(seen)

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        reader = threading.Thread(target=lambda: [lines.put(line) for line in process.stdout])
        reader.start()
        try:
            yield until
        finally:
            process.send_signal(signal.SIGINT)
            reader.join(60)
            assert not reader.is_alive(), "a process still has the output open"
    assert process.returncode == 130 and "Traceback" not in "".join([*seen, *lines.queue])


def test_each_kind_of_save_starts_a_run(monkeypatch):
    model = "from limits import LIMIT\n" + LAMP.replace("< 1", "< LIMIT")
    write({"models/lamp.py": model, "lib/limits.py": "LIMIT = 1"})
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("lib"))
    with watching("verify", "models", "--report", "models/report.json") as until:
        until("Lamp: proved")
        until("waiting")

        status = os.stat("lib/limits.py")  # A helper in another folder, with its size and time unchanged.
        write({"lib/limits.py": "LIMIT = 2"})
        os.utime("lib/limits.py", ns=(status.st_atime_ns, status.st_mtime_ns))
        until("Lamp: violated")

        write({"lib/limits.py": "LIMIT = ("})
        until("syntax error")
        write({"lib/.limits.py.swp": "from more import LIMIT"})
        os.replace("lib/.limits.py.swp", "lib/limits.py")
        until("No module named 'more'")
        write({"lib/more.py": "LIMIT = int(open('limit.txt').read())", "limit.txt": "2"})
        until("Lamp: violated")
        write({"limit.txt": "1"})
        until("Lamp: proved")

        write({"models/new/deep/other.py": BROKEN.replace("Lamp", "Other")})
        until("Other: violated")
        until("waiting")
        os.remove("models/new/deep/other.py")
        until("Lamp: proved")
        until("waiting")
    assert json.loads(Path("models/report.json").read_text())["exit_code"] == 0


def test_a_save_during_a_run_ends_it_and_so_does_ctrl_c():
    stuck = ENDLESS.replace("while True: pass", "print('stuck', flush=True)\n        while True: pass")
    with watching("test", "later/model.py", "--runs", "2", "--report", "report.json") as until:
        until("there is no file")
        write({"later/model.py": stuck})
        until("stuck")
        write({"later/model.py": LAMP})
        until("Lamp: tested")
        write({"later/model.py": stuck})
        until("stuck")
    assert json.loads(Path("report.json").read_text())["exit_code"] == 130


def test_a_run_does_not_start_the_next_by_what_it_writes():
    write({"lamp.py": f"open('log.txt', 'a').write('x')\nopen('log.txt').read()\n{BROKEN}", "notes.txt": ""})
    with watching("explore", ".", "--traces", "traces", "--junit", "out/r.xml") as until:
        until("waiting")
        write({"notes.txt": "not read", ".#lamp.py": "a lock file", "lamp.py~": "a backup"})
        with pytest.raises(queue.Empty):
            until("changed", 1)
    assert Path("log.txt").read_text() == "x"
