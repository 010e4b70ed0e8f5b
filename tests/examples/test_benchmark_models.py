"""Each benchmark model has the states that Spin finds in its twin. `benchmarks/explore.py --small` asks Spin again."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CATALOGUE = runpy.run_path(str(BENCHMARKS / "catalogue.py"))["CATALOGUE"]


def test_every_twin_is_in_the_catalogue():
    assert {twin.stem for twin in BENCHMARKS.glob("models/*.pml")} == set(CATALOGUE)


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_model_has_as_many_states_as_its_twin(name):
    model = CATALOGUE[name]
    command = [sys.executable, "-m", "geeg", "explore", "--json", model.target, *model.small.options()]
    [result] = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)["results"]
    assert (result["verdict"], result.get("states")) == ("exhausted", model.small.states), result["message"]
    assert not result.get("unwitnessed")
