"""Transformation answers as its spec does, whatever transforms it has been switched between."""

from geeg.extensions.transformation.extension import Transformation
from geeg.extensions.transformation.spec import ExactlyTheTransform
from geeg.spec.language import Refinement


class TransformationIsExact(Refinement[ExactlyTheTransform, Transformation]):
    """It needs only the extension's own invariant, that its program is never stale."""
