"""A process with its names resolved. A compensation handler is in it once for each place that can call it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from geeg.extensions.workflows.activities import Activity, Scope
from geeg.extensions.workflows.computations.step import Step


@dataclass(eq=False)
class Node:
    activity: Activity
    parent: "Node | None"
    index: int
    label: str
    at: str | None
    suppresses: bool
    part: str = ""
    """If it is a handler of its parent: "catch", "termination" or "compensation"."""
    children: "list[Node]" = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)
    links: "dict[str, Link]" = field(default_factory=dict)
    """Those that it declares."""
    incoming: "list[Link]" = field(default_factory=list)
    outgoing: "list[Link]" = field(default_factory=list)
    entering: "list[Link]" = field(default_factory=list)
    """The links from outside it to something inside it."""
    leaving: "list[Link]" = field(default_factory=list)
    shares: list[str] = field(default_factory=list)
    """For a flow, the slots that its branches race for."""
    is_porous: bool = False
    """Whether something inside it is an end of a link that is declared outside it."""

    @property
    def is_wired(self) -> bool:
        """Whether links must be settled even if it does not run, so that it needs a dead token."""
        return bool(self.incoming or self.outgoing or self.is_porous)

    @property
    def is_guarded(self) -> bool:
        """Whether it is a scope that has anything to do."""
        return isinstance(self.activity, Scope) and bool(self.steps.get("settle"))

    def ancestors(self) -> "Iterator[Node]":
        node = self.parent
        while node:
            yield node
            node = node.parent

    def subtree(self) -> "Iterator[Node]":
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)


@dataclass(eq=False)
class Link:
    name: str
    flow: Node
    sources: list[Node] = field(default_factory=list)
    targets: list[Node] = field(default_factory=list)

    def between(self, end: Node) -> Iterator[Node]:
        """What lies strictly between one of its ends and its flow, from the inside out."""
        for node in end.ancestors():
            if node is self.flow:
                return
            yield node
