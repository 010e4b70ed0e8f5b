"""Tuple spaces: each member has one, which it and those that it names write, read and take from."""

from geeg.extensions.spaces.extension import Sharing, Spaces
from geeg.extensions.spaces.space import Space, open_space

__all__ = ["Sharing", "Space", "Spaces", "open_space"]
