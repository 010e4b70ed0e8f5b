"""`geeg new`: what it writes works with no install, under any name that it accepts, and it harms nothing."""

import errno
import io
import json
import os
import resource
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from geeg.commands import run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def geeg(*arguments):
    out = io.StringIO()
    return run(arguments, out), out.getvalue()


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120, **options)


def verdicts(target):
    results = json.loads(python("-m", "geeg", "verify", target, "--json").stdout)["results"]
    assert not any("unwitnessed" in result for result in results)
    return {result["machine"]: result["verdict"] for result in results}


def refusal(*arguments):
    before = sorted(Path().rglob("*"))
    code, text = geeg("new", *arguments, "--json")
    [result] = json.loads(text)["results"]
    assert (code, result["verdict"]) == (2, "refused")
    assert sorted(Path().rglob("*")) == before
    return result["message"]


@pytest.mark.parametrize(("name", "cls"), [("rate-limit", "RateLimit"), ("json", "Json"), ("test", "Test")])
def test_a_new_package_is_proved_and_passes_its_tests(name, cls):
    assert geeg("new", name)[0] == 0
    assert verdicts(name) == {f"{cls}MeetsSpec": "proved"}
    done = python("-P", "-m", "pytest", cwd=name)
    assert done.returncode == 0 and " 2 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("self.now < self.ends", "self.now <= self.ends"), ("self.now + self.config.pause", "self.config.pause")],
)
def test_a_bug_in_it_fails_the_proof_and_the_tests(right, wrong):
    geeg("new", "pause")
    file = Path("pause/geeg_pause/implementation.py")
    file.write_text(file.read_text().replace(right, wrong))
    assert verdicts("pause") == {"PauseMeetsSpec": "violated"}
    assert "FAILED geeg_pause/proof.py::PauseMeetsSpec" in python("-m", "pytest", "-x", cwd="pause").stdout


@pytest.mark.parametrize(
    ("path", "name", "package", "cls"),
    [
        ("rate_limit", "rate_limit", "geeg_rate_limit", "RateLimit"),
        ("RateLimit", "RateLimit", "geeg_rate_limit", "RateLimit"),
        ("XMLFilter2", "XMLFilter2", "geeg_xml_filter2", "XMLFilter2"),
        ("a--b_", "a--b_", "geeg_a_b", "AB"),
        ("geeg-pause", "geeg-pause", "geeg_pause", "Pause"),
        ("geeg-2", "geeg-2", "geeg_geeg_2", "Geeg2"),
        ("my work/é/pause/", "pause", "geeg_pause", "Pause"),
        ("starter-starter", "starter-starter", "geeg_starter_starter", "StarterStarter"),
        ("class", "class", "geeg_class", "Class"),
        ("none", "none", "geeg_none", "NoneExtension"),
        ("asyncio", "asyncio", "geeg_asyncio", "Asyncio"),
        ("z3", "z3", "geeg_z3", "Z3"),
        ("message", "message", "geeg_message", "MessageExtension"),
        ("config", "config", "geeg_config", "ConfigExtension"),
        ("refinement", "refinement", "geeg_refinement", "RefinementExtension"),
    ],
)
def test_any_accepted_name_gives_a_package_that_runs(path, name, package, cls):
    code, text = geeg("new", path, "--json")
    made = json.loads(text)
    assert (code, made["name"], made["package"], made["class"]) == (0, name, package, cls)
    assert made["files"] == sorted(str(f.relative_to(path)) for f in Path(made["folder"]).rglob("*") if f.is_file())
    project = tomllib.loads(Path(path, "pyproject.toml").read_text())["project"]
    assert (project["name"], project["entry-points"]) == (package, {"geeg.extensions": {name: f"{package}:{cls}"}})
    done = python("-c", f"import test_{package} as tests; tests.test_it_runs_on_a_channel()", cwd=path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("path", ["pause", "it's; here/pause", "./-x/pause", "{here}/pause"])
def test_the_commands_that_it_suggests_name_the_folder(path):
    path = path.format(here=os.getcwd())
    for line in geeg("new", path)[1].splitlines()[-3:]:
        place = shlex.split(line)[-1]
        assert place.startswith(("./", "/")) and os.path.samefile(place, path)


@pytest.mark.parametrize("name", ["", "2fa", "_x", ".x", "a.b", "a b", "café", "x\n", 'a"b', "a/b/..", "\udcff"])
def test_a_name_that_cannot_be_used_is_refused(name):
    assert "cannot name an extension" in refusal(name)


@pytest.mark.parametrize("name", ["geeg", "GEEG", "geeg_", "work/geeg", "audit"])
def test_geegs_own_names_are_refused(name):
    assert "geeg itself uses the name" in refusal(name)


def test_a_long_name_is_refused():
    assert geeg("new", "x" * 64)[0] == 0
    assert refusal("x" * 65) == "the name has 65 characters"


@pytest.mark.parametrize("arguments", [[], ["a", "b"], ["a", "--timeout", "3"]])
def test_a_wrong_command_line_is_refused(arguments):
    assert "argument" in refusal(*arguments)


@pytest.mark.parametrize("name", ["full", "full/", "empty", "file", "link", ".", "..", "new/../full"])
def test_nothing_is_overwritten(name):
    for folder in ("full", "empty"):
        os.mkdir(folder)
    for file in ("file", "full/pyproject.toml"):
        Path(file).write_text("mine")
    os.symlink("nowhere", "link")
    assert "exists" in refusal(name)
    assert Path("file").read_text() == Path("full/pyproject.toml").read_text() == "mine"


def test_a_file_in_the_way_is_refused():
    Path("file").touch()
    assert refusal("file/pause") == f"file/pause cannot be written: {os.strerror(errno.ENOTDIR)}"


def test_a_failure_halfway_leaves_nothing():
    def allow_only_the_first_file():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    os.mkdir("old")
    done = python("-B", "-m", "geeg", "new", "old/new/pause", preexec_fn=allow_only_the_first_file)
    assert done.returncode == 2 and os.strerror(errno.EFBIG) in done.stdout and not done.stderr
    assert list(Path().rglob("*")) == [Path("old")]


def test_an_interrupt_halfway_leaves_nothing(monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_text", interrupt)
    assert geeg("new", "new/pause")[0] == 130
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("record", "source"),
    [
        (
            {"url": "https://me:secret@git.example/a/geeg", "vcs_info": {"commit_id": "ab"}},
            "git+https://git.example/a/geeg@ab",
        ),
        (
            {"url": "ssh://git@git.example/a/geeg.git", "vcs_info": {"commit_id": "ab"}},
            "git+https://git.example/a/geeg.git@ab",
        ),
        ({"url": "https://files.example/geeg-0.1.tar.gz", "archive_info": {}}, "https://files.example/geeg-0.1.tar.gz"),
        ({"url": "https://git.example/a'}}$(b)", "vcs_info": {"commit_id": "ab"}}, None),
        ({"url": "file:///geeg-0.1.whl", "archive_info": {}}, None),
        ({"url": "file:///nowhere", "dir_info": {}}, None),
    ],
)
def test_the_workflow_installs_geeg_from_where_this_one_came(record, source, monkeypatch):
    installed_from(record, monkeypatch)
    assert ("set the repository variable GEEG_SOURCE" in geeg("new", "pause")[1]) == (source is None)
    assert workflow()["env"] == {"GEEG_SOURCE": f"${{{{ vars.GEEG_SOURCE || '{source or ''}' }}}}"}


def test_a_clone_gives_its_origin_and_the_latest_commit_there(monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], text=True, stderr=subprocess.DEVNULL).strip()

    git("init", "shared")
    git("-C", "shared", "commit", "--allow-empty", "-m", "Pushed")
    git("clone", "shared", "my clone")
    git("-C", "my clone", "commit", "--allow-empty", "-m", "Not pushed")
    git("-C", "my clone", "remote", "set-url", "origin", "git@git.example:a/geeg.git")
    installed_from({"url": Path("my clone").absolute().as_uri(), "dir_info": {"editable": True}}, monkeypatch)
    source = json.loads(geeg("new", "pause", "--json")[1])["source"]
    assert source == f"git+https://git.example/a/geeg.git@{git('-C', 'shared', 'rev-parse', 'HEAD')}"


def installed_from(record, monkeypatch):
    Path("site/geeg-0.1.dist-info").mkdir(parents=True)
    Path("site/geeg-0.1.dist-info/direct_url.json").write_text(json.dumps(record))
    monkeypatch.syspath_prepend(os.path.abspath("site"))


def workflow():
    return yaml.safe_load(Path("pause/.github/workflows/proofs.yml").read_text())["jobs"]["verify"]


def test_help_describes_it_and_writes_nothing():
    assert "new start an extension" in " ".join(geeg("--help")[1].split())
    code, text = geeg("new", "--help")
    assert code == 0 and text.startswith("usage: geeg new [-h] [--json] NAME")
    assert os.listdir() == []
