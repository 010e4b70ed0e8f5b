"""Place/transition nets, as values and as PNML."""

from geeg.spec.nets.net import Net
from geeg.spec.nets.pnml.document import parse_pnml, read_nets, read_pnml
from geeg.spec.nets.pnml.writing import as_pnml, write_pnml
from geeg.spec.nets.tokens import Marking, NetError

__all__ = ["Marking", "Net", "NetError", "as_pnml", "parse_pnml", "read_nets", "read_pnml", "write_pnml"]
