"""The licensing case study tells one story, in one process and as seven organisations on RabbitMQ."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import licensing
from users import python

import geeg

PAGE = (Path(__file__).parents[2] / "docs" / "licensing.md").read_text(encoding="utf-8")
[STORY] = re.findall(r"\$ python examples/licensing.py\n(.*?)```", PAGE, re.DOTALL)


def test_one_command_prints_what_the_page_shows():
    done = python(licensing.__file__)
    assert (done.stdout, done.stderr, done.returncode) == (STORY, "", 0)


def test_the_process_is_sound():
    result = geeg.check_net(licensing.PROCESS)
    assert result.verdict == "exhausted" and licensing.PROCESS.is_workflow


def test_seven_processes_on_a_broker_tell_the_same_story(broker, tmp_path):
    with ExitStack() as stack:
        processes = {}
        for name, address in broker.addresses(*licensing.PARTIES).items():
            (file := tmp_path / f"{name}.address").write_text(address)
            command = [sys.executable, "-P", licensing.__file__, name, file]
            processes[name] = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(processes[name].kill)
        for name, process in processes.items():
            told = [line for line in STORY.splitlines() if line.lstrip().startswith(f"{name}:")]
            assert (process.communicate(timeout=300)[0].splitlines(), process.returncode) == (told, 0)
