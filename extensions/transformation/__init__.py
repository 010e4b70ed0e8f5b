"""Transformation: subscribers get what XSLT, JMESPath or a registered function makes of each body."""

from geeg.extensions.documents import Unfit
from geeg.extensions.transformation.extension import Transformation
from geeg.extensions.transformation.functions import register
from geeg.extensions.transformation.transforms import Language, Transform

__all__ = ["Language", "Transform", "Transformation", "Unfit", "register"]
