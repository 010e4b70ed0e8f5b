"""Business processes, compiled to nets and run across members with no conductor."""

from geeg.extensions.workflows.extension import Workflows
from geeg.extensions.workflows.partners import current_call
from geeg.extensions.workflows.plan import (
    CALL,
    END,
    FAULT,
    REPLY,
    Component,
    Entry,
    Fault,
    Plan,
    Template,
    Token,
    computation,
    pack,
    unpack,
)
from geeg.extensions.workflows.running import Deployed, Instance, deploy, join

__all__ = [
    "CALL", "END", "FAULT", "REPLY", "Component", "Deployed", "Entry", "Fault", "Instance", "Plan", "Template", "Token",
    "Workflows", "computation", "current_call", "deploy", "join", "pack", "unpack",
]  # fmt: skip
