"""Follows a page as a reader would: saves its files, makes its edits, and runs its commands.

A `python` or `diff` block names its file in its first line. In a `console` block, a line of `...` stands for any lines.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = {name: [sys.executable, "-m", name] for name in ("geeg", "pip", "pytest")} | {"python": [sys.executable]}
LOCALLY = ["--target=installed", "--no-deps", "--disable-pip-version-check", "--root-user-action=ignore"]
"""Keeps what a page installs in the page's own folder. Building it needs pip's package index."""


def follow(page, folder):
    """Gives the number of commands that it ran."""
    commands = 0
    for kind, block in re.findall(r"^```(python|diff|console)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
        if kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                check(command, shown, folder)
                commands += 1
        else:
            heading, *lines = block.splitlines(keepends=True)
            file = folder / re.fullmatch(r"# ([\w/]+\.py)\n", heading)[1]
            file.write_text(block if kind == "python" else edited(file.read_text(), lines))
    return commands


def edited(text, diff):
    old, new = ("".join(line[1:] for line in diff if line[0] != other) for other in "+-")
    assert text.count(old) == 1
    return text.replace(old, new)


def check(command, shown, folder):
    program, *arguments = shlex.split(command)
    line = [*PROGRAMS[program], *arguments, *(LOCALLY if program == "pip" else [])]
    env = os.environ | {"PYTHONPATH": str(folder / "installed")}
    done = subprocess.run(line, cwd=folder, env=env, capture_output=True, text=True, timeout=120)
    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(f"{line}\n") for line in shown.splitlines())
    assert re.fullmatch(pattern, done.stdout) and not done.stderr, f"$ {command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "docs/tutorial.md",
        "docs/extension-tutorial.md",
        "docs/ci.md",
        "docs/nets.md",
        "docs/stacks.md",
        "docs/conform.md",
        "docs/manifest.md",
    ],
)
def test_a_page_shows_what_its_commands_print(name, tmp_path):
    page = (ROOT / name).read_text(encoding="utf-8")
    assert follow(page, tmp_path) == page.count("\n$ ") > 0


@pytest.mark.parametrize("shown", ["1\n", "1\n3\n", "...\n1\n", "2\n...\n"])
def test_a_wrong_transcript_is_caught(shown, tmp_path):
    with pytest.raises(AssertionError):
        follow(f"```console\n$ python -c 'print(1); print(2)'\n{shown}```\n", tmp_path)
