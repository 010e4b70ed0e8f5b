"""Counterexamples as files, which replay as regression tests and export to the Informal Recording Format."""

from geeg.traces.files import save_trace
from geeg.traces.itf import as_itf
from geeg.traces.replaying import replay

__all__ = ["as_itf", "replay", "save_trace"]
