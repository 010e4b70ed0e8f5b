"""What the pytest plugin costs in a project with no models.

Two new environments get pytest, and one of them also gets geeg, built as a wheel. They
take turns, and each figure is the least of its runs, which is the one that other programs disturbed least.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import Time, run

ROOT = Path(__file__).parents[1]
PROJECTS = {"1 test": (1, 1), "1,000 tests in 100 files": (100, 10)}


def environment(folder: Path, *packages: str) -> str:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = str(folder / "bin/python")
    for package in packages:
        alone = [] if package == "pytest" else ["--no-deps"]  # Hypothesis has a plugin of its own.
        subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", *alone, package], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    with TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        shutil.copytree(ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build"))
        without = environment(Path(scratch, "without"), "pytest")
        with_geeg = environment(Path(scratch, "with"), "pytest", str(source))
        for number, (name, (files, tests)) in enumerate(PROJECTS.items()):
            project = os.path.join(scratch, f"project{number}")
            os.mkdir(project)
            for file in range(files):
                text = "".join(f"def test_{test}():\n    assert True\n" for test in range(tests))
                Path(project, f"test_{file}.py").write_text(text)
            times: dict[str, list[Time]] = {without: [], with_geeg: []}
            for _ in range(runs):
                for python, taken in times.items():
                    taken.append(run([python, "-m", "pytest", "-q"], project).time)
            before, after = (Time(*map(min, zip(*taken, strict=True))) for taken in times.values())
            more = f"{1000 * (after.wall - before.wall):.1f} ms ({1000 * (after.processor - before.processor):.1f} CPU)"
            print(f"{name:25} without geeg {before}, with it {after}: {more} more")


if __name__ == "__main__":
    main()
