"""Each way to install gives a whole product in a new environment. These tests need pip's package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from users import LAMP

ROOT = Path(__file__).parents[2]
PACKAGES = ["spec", "refine", "core", "extensions", "proofs"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the checkout, without what earlier builds left, and with its sdist and wheel in `dist`."""
    copy = tmp_path_factory.mktemp("source") / "geeg"
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "venv")
    shutil.copytree(ROOT, copy, symlinks=True, ignore=leftovers)
    shutil.copy(ROOT / ".gitignore", copy)
    run(sys.executable, "-m", "build", cwd=copy)
    return copy


def wheel(source):
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def libraries(source, tmp_path_factory):
    """What the wheel says that it needs, without itself. Fetching that takes most of an install's time."""
    folder = tmp_path_factory.mktemp("libraries")
    run(sys.executable, "-m", "pip", "install", "--no-compile", "--target", folder, wheel(source), cwd=folder)
    for own in folder.glob("geeg*"):
        shutil.rmtree(own)
    return folder


def environment(folder, libraries, *options):
    run(sys.executable, "-m", "venv", *options, "venv", cwd=folder)
    (next(folder.glob("venv/lib/*/site-packages")) / "libraries.pth").write_text(f"{libraries}\n")


def sdist(source):
    return next(source.glob("dist/*.tar.gz"))


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy the checkout"]):
        run(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


def test_the_wheel_holds_every_module_and_nothing_outside_geeg(source):
    modules = {path.relative_to(source) for package in PACKAGES for path in source.glob(f"{package}/**/*.py")}
    modules |= {"proofs/protocol/transfer.geeg-trace.json"}
    face = {path.relative_to(source / "src/geeg") for path in source.glob("src/geeg/**/*.py")}
    face |= {"report.schema.json", "extension-template/pyproject.toml", "extension-template/workflow.yml"}
    with ZipFile(wheel(source)) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert "geeg/refine/smt/worker.py" in held
    assert held == {f"geeg/{name}" for name in {*modules, *face, "py.typed"}}


@pytest.mark.parametrize("origin", [wheel, sdist, git_url])
def test_an_install_verifies_a_model_and_finds_the_suites(origin, source, libraries, tmp_path):
    environment(tmp_path, libraries, "--without-pip")
    python, geeg = tmp_path / "venv/bin/python", tmp_path / "venv/bin/geeg"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", origin(source), cwd=tmp_path)
    (tmp_path / "lamp.py").write_text(LAMP)

    def verdicts(*arguments):
        results = json.loads(run(geeg, *arguments, "--json", cwd=tmp_path))["results"]
        return {result["machine"]: result["verdict"] for result in results}

    assert verdicts("verify", "lamp.py::Lamp") == {"Lamp": "proved"}
    suites = verdicts("test", "geeg.proofs" if origin is wheel else "geeg.proofs.protocol", "--runs", "2")
    assert "CoreRefinesChannels" in suites and set(suites.values()) == {"tested"}
    run(geeg, "new", "pause", cwd=tmp_path)
    assert verdicts("verify", "pause") == {"PauseMeetsSpec": "proved"}


ENABLE = """
import asyncio, geeg

async def main():
    async with geeg.Gateway.open(":memory:", clock=geeg.ManualClock()) as gateway:
        tax = await gateway.register("tax")
        await tax.create("filings")
        await tax.subscribe("filings")
        await tax.enable("Rate-Limit", {"pause": 5}, on="filings")
        await tax.send("filings", b"first")
        await tax.send("filings", b"second")
        print((await tax.receive()).reason)

asyncio.run(main())
"""


@pytest.mark.parametrize("options", [[], ["--editable"]])
def test_a_new_extension_is_enabled_by_name_once_it_is_installed(options, source, libraries, tmp_path):
    environment(tmp_path, libraries, "--without-pip")
    python, geeg = tmp_path / "venv/bin/python", tmp_path / "venv/bin/geeg"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    run(*install, wheel(source), cwd=tmp_path)
    run(geeg, "new", "Rate-Limit", cwd=tmp_path)
    run(*install, *options, "./Rate-Limit", cwd=tmp_path)
    assert run(python, "-c", ENABLE, cwd=tmp_path) == "too soon\n"

    # The folder is what is verified, and never the installed copy.
    file = tmp_path / "Rate-Limit/geeg_rate_limit/implementation.py"
    file.write_text(file.read_text().replace("self.now <", "self.now <="))
    done = subprocess.run([geeg, "verify", "Rate-Limit", "--json"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True)
    assert [result["verdict"] for result in json.loads(done.stdout)["results"]] == ["violated"]


def test_the_steps_of_a_new_extensions_workflow_pass_and_then_catch_a_bug(source, libraries, tmp_path):
    run(sys.executable, "-m", "geeg", "new", "pause", cwd=tmp_path)
    environment(tmp_path, libraries)
    folder = tmp_path / "pause"
    job = yaml.safe_load((folder / ".github/workflows/proofs.yml").read_text())["jobs"]["verify"]
    install, verify, test = (step["run"] for step in job["steps"] if "run" in step)

    def step(script, origin=""):
        settings = {"GEEG_SOURCE": origin, "GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(folder)}
        settings |= {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}", "PIP_COMPILE": "false", "PYTEST_ADDOPTS": ""}
        done = subprocess.run(["bash", "-ec", script], cwd=folder, env=ENVIRONMENT | settings, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    code, output = step(install)
    assert code and "set this repository variable" in output
    code, output = step(f"{install}\n{verify}\n{test}", wheel(source).as_uri())
    assert code == 0 and " 2 passed" in output, output
    rewritten = {path.name.partition(".")[0] for path in tmp_path.glob("venv/**/geeg/**/*-pytest-*.pyc")}
    assert rewritten <= {"__init__"}

    file = folder / "geeg_pause/implementation.py"
    file.write_text(file.read_text().replace("self.now <", "self.now <="))
    code, output = step(verify)
    assert code == 1 and "\n::error file=geeg_pause/implementation.py,line=" in output
    assert len(list(folder.glob("reports/traces/*.geeg-trace.json"))) == 1
