"""A container may move from one place to another, if the place that it left is given up before anything uses it.

Until then Python has one container in both places and the IR has two, and nothing can tell the difference.
"""

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr, Var
from geeg.refine.ir.places import Path, Read, read_by, written_by
from geeg.refine.ir.statements import Block, Check, For, Gather, If, Let, Statement, Write, operands, walk
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.memory import COPY, TWO_PLACES
from geeg.spec.language.errors import ModelError


def check_moves(b: Builder, result: Expr) -> None:
    """Refuse a finished routine in which a move leaves a container shared."""
    roots = [result, *(operand for statement in walk(b.block) for operand in operands(statement))]
    used = {expr for root in roots for expr in e.subexpressions(root) if isinstance(expr, Var)}
    for moved, (source, span) in b.moves.items():
        hint = f"{COPY} To move it, give its old place a new value before anything uses that place."
        error = ModelError(TWO_PLACES, span or b.origin(), hint)
        if _Move(moved, source, used, b.replacements, error).is_shared_after(b.block, False):
            raise error


class _Move:
    def __init__(self, moved: Var, source: Path, used: set[Var], replacements: list[Write], error: ModelError) -> None:
        self.moved, self.source, self.used, self.replacements, self.error = moved, source, used, replacements, error

    def is_shared_after(self, block: Block, shared: bool) -> bool:
        for statement in block:
            if shared and self._uses(statement):
                raise self.error
            match statement:
                case Let() if statement.var is self.moved:
                    shared = True
                case Write() if self._gives_up(statement):
                    shared = False
                case Check() if statement.condition is e.FALSE:
                    return False
                case If():
                    shared = self.is_shared_after(statement.then, shared) | self.is_shared_after(
                        statement.otherwise, shared
                    )
                case For() | Gather():  # Its body may not run at all.
                    shared |= self.is_shared_after(statement.body, shared)
        return shared

    def _gives_up(self, write: Write) -> bool:
        return any(write is other for other in self.replacements) and written_by(write).covers(self.source)

    def _uses(self, statement: Statement) -> bool:
        if isinstance(statement, Let) and statement.var not in self.used:
            return False
        if any(map(self._sees, read_by(statement))):
            return True
        return (
            isinstance(statement, Write)
            and written_by(statement).overlaps(self.source)
            and not self._gives_up(statement)
        )

    def _sees(self, read: Read) -> bool:
        return read.path.overlaps(self.source) and not (read.shallow and len(read.path.steps) <= len(self.source.steps))
