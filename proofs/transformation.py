"""Transformation answers as its spec does, whatever transforms it has been switched between."""

from geeg.extensions.transformation.extension import Transformation, program_for
from geeg.extensions.transformation.spec import ExactlyTheTransform
from geeg.spec.language import Refinement, invariant


class TransformationIsExact(Refinement[ExactlyTheTransform, Transformation]):
    example_values = (b"{}",)

    @invariant
    def the_program_is_never_stale(self) -> bool:
        return self.concrete.program == program_for(self.abstract.config)
