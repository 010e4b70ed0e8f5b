"""Business processes, compiled to nets and run across members with no conductor."""

from geeg.extensions.workflows.activities import (  # noqa: I001
    Activity, Assign, Catch, Compensate, Correlation, Empty, Exit, Flow, If, Invoke, OnAlarm, OnMessage, Pick,
    ProcessError, Receive, RepeatUntil, Reply, Rethrow, Scope, Sequence, Throw, Wait, While,
)  # fmt: skip
from geeg.extensions.workflows.bpel import read_bpel
from geeg.extensions.workflows.expressions import constant, step_function
from geeg.extensions.workflows.extension import Workflows
from geeg.extensions.workflows.partners import current_call
from geeg.extensions.workflows.plan import (
    CALL, END, FAULT, REPLY, Component, Entry, Fault, Plan, Template, Token, computation, pack, unpack,
)  # fmt: skip
from geeg.extensions.workflows.process import Process
from geeg.extensions.workflows.running import Deployed, Instance, deploy, join

__all__ = [
    "CALL", "END", "FAULT", "REPLY", "Activity", "Assign", "Catch", "Compensate", "Component", "Correlation",
    "Deployed", "Empty", "Entry", "Exit", "Fault", "Flow", "If", "Instance", "Invoke", "OnAlarm", "OnMessage", "Pick",
    "Plan", "Process", "ProcessError", "Receive", "RepeatUntil", "Reply", "Rethrow", "Scope", "Sequence", "Template",
    "Throw", "Token", "Wait", "While", "Workflows", "computation", "constant", "current_call", "deploy", "join", "pack",
    "read_bpel", "step_function", "unpack",
]  # fmt: skip
