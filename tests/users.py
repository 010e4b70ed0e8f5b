"""Models for tests to save as a user's files, and the programs that a user would run on them."""

import io
import json
import subprocess
import sys
from pathlib import Path

from geeg.commands import run

LAMP = """\
from geeg import Machine, Sort, action, invariant, require

class Room(Sort): ...

class Lamp(Machine):
    lit: set[Room]

    @action
    def light(self, room: Room) -> None:
        require(len(self.lit) < 1)
        self.lit.add(room)

    @invariant
    def few(self) -> bool:
        return len(self.lit) <= 1
"""
BROKEN = LAMP.replace("< 1", "< 2")
"""It has the size of `LAMP`, so that a .pyc cannot tell them apart."""

WEAK = """\
from geeg import Machine, action, invariant

class Even(Machine):
    n: int = 0

    @action
    def add(self) -> None:
        self.n += 2

    @invariant
    def never_seven(self) -> bool:
        return self.n != 7
"""
IDLE = LAMP.partition("    @invariant")[0]
ENDLESS = WEAK.replace("self.n += 2", "while True: pass")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def geeg(*arguments):
    """In this process."""
    out = io.StringIO()
    return run(arguments, out), out.getvalue()


def results(*arguments):
    return json.loads(geeg(*arguments, "--json")[1])["results"]


def python(*arguments, **options):
    return subprocess.run([sys.executable, "-P", *arguments], capture_output=True, text=True, timeout=120, **options)
