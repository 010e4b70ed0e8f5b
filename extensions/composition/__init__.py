"""Composite channels: a member carries messages between existing channels, once per path and in order."""

from geeg.extensions.composition.calls import compose, dissolve
from geeg.extensions.composition.channel import Composition
from geeg.extensions.composition.composite import Composite, Failure, Layout
from geeg.extensions.composition.routes import Hop, Route, path_of
from geeg.extensions.composition.shapes import Shape, chain, merge, split, unless, where

__all__ = [
    "Composite", "Composition", "Failure", "Hop", "Layout", "Route", "Shape", "chain", "compose",
    "dissolve", "merge", "path_of", "split", "unless", "where",
]  # fmt: skip
