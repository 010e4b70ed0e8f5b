"""After each message on a channel, its sender must pause."""

from geeg_starter.implementation import Starter
from geeg_starter.spec import Config

__all__ = ["Config", "Starter"]
