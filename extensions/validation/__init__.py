"""Validation: a channel carries only what a JSON Schema or an XSD allows."""

from geeg.extensions.validation.extension import Validation
from geeg.extensions.validation.schemas import Language, Schema

__all__ = ["Language", "Schema", "Validation"]
