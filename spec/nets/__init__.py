"""Place/transition nets, as values and as PNML."""

from geeg.spec.nets.net import Net
from geeg.spec.nets.pnml import parse_pnml, read_pnml
from geeg.spec.nets.tokens import Marking, NetError

__all__ = ["Marking", "Net", "NetError", "parse_pnml", "read_pnml"]
