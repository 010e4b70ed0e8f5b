"""geeg: one model in plain Python, which is run, tested, explored and proved."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geeg.spec.language import *  # noqa: F403

if TYPE_CHECKING:
    from geeg.refine.engines.explore import explore as explore
    from geeg.refine.engines.prove import prove as prove
    from geeg.refine.engines.stateful import state_machine as state_machine
    from geeg.refine.engines.testing import test as test
    from geeg.refine.engines.verify import verify as verify
    from geeg.refine.results import Result as Result
    from geeg.refine.results import Verdict as Verdict
    from geeg.report import as_json as as_json
    from geeg.report import as_text as as_text

_HOMES = {
    "test": "geeg.refine.engines.testing",
    "explore": "geeg.refine.engines.explore",
    "prove": "geeg.refine.engines.prove",
    "verify": "geeg.refine.engines.verify",
    "state_machine": "geeg.refine.engines.stateful",
    "Result": "geeg.refine.results",
    "Verdict": "geeg.refine.results",
    "as_text": "geeg.report",
    "as_json": "geeg.report",
}
"""What is imported on first use, so that a model, or a process that serves messages, loads no verifier."""

if not TYPE_CHECKING:  # Type checkers would take any name for an export.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'geeg' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
