"""The models on which `geeg explore` is timed. Each has a Promela twin, `models/NAME.pml`, and counts from Spin."""

from pathlib import Path
from typing import NamedTuple

MODELS = Path(__file__).resolve().parent / "models"
TWO_PHASE = f"{MODELS.parents[1]}/tests/models/two_phase.py::TwoPhase"


class Size(NamedTuple):
    parameters: dict[str, int]
    """The size of each sort, and perhaps a `bound`. The twin takes macros of the same names."""
    states: int
    depth: int = 100_000
    """A little over the depth that Spin's search reaches."""

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.parameters.items())

    def options(self) -> list[str]:
        """How geeg is given this size."""
        return [f"--bound={n}" if name == "bound" else f"--size={name}={n}" for name, n in self.parameters.items()]


class Model(NamedTuple):
    feature: str
    target: str
    small: Size
    large: Size


CATALOGUE = {
    "two_phase": Model(
        "one word",
        TWO_PHASE,
        Size({"Manager": 4}, 1_568),
        Size({"Manager": 8}, 1_745_408, depth=100),
    ),
    "go_back_n": Model(
        "queues",
        f"{MODELS}/go_back_n.py::GoBackN",
        Size({"Item": 2, "bound": 2}, 5_572),
        Size({"Item": 2, "bound": 4}, 1_848_740, depth=400_000),
    ),
    "synod": Model(
        "several words",
        f"{MODELS}/synod.py::Synod",
        Size({"Acceptor": 3, "Ballot": 2, "Value": 2}, 3_921),
        Size({"Acceptor": 4, "Ballot": 3, "Value": 2}, 2_135_473, depth=100),
    ),
    "bank": Model(
        "1,000 ground actions",
        f"{MODELS}/bank.py::Bank",
        Size({"Account": 3}, 136),
        Size({"Account": 10}, 1_307_504, depth=4_000_000),
    ),
    "caches": Model(
        "a refinement",
        f"{MODELS}/caches.py::CachesAreCoherent",
        Size({"Core": 3, "Address": 2, "Word": 2}, 784),
        Size({"Core": 4, "Address": 3, "Word": 4}, 2_097_152, depth=2_100_000),
    ),
    "mutex": Model(
        "a network",
        f"{MODELS}/mutex.py::Mutex",
        Size({"Id": 3, "bound": 2}, 1_814),
        Size({"Id": 4, "bound": 3}, 2_030_090, depth=100),
    ),
    "shop": Model(
        "plain integers",
        f"{MODELS}/shop.py::Shop",
        Size({"Customer": 2, "Product": 2}, 2_376),
        Size({"Customer": 4, "Product": 3}, 1_474_528, depth=1_400_000),
    ),
}
