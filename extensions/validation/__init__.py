"""Validation: a channel carries only what a JSON Schema or an XSD allows."""

from geeg.extensions.validation.extension import InputValidation, Validation
from geeg.extensions.validation.schemas import Language, Schema

__all__ = ["InputValidation", "Language", "Schema", "Validation"]
