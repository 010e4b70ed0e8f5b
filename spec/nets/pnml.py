"""Reads PNML."""

import os
from collections import Counter
from pathlib import Path

from lxml import etree

from geeg.spec.nets.net import Net


def read_pnml(path: str | os.PathLike[str]) -> Net:
    return parse_pnml(Path(path).read_bytes())


def parse_pnml(data: bytes) -> Net:
    root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
    places = {each.attrib["id"]: each for each in root.iter("{*}place") if "id" in each.attrib}
    sides: dict[str, tuple[Counter[str], Counter[str]]]
    sides = {each.attrib["id"]: (Counter(), Counter()) for each in root.iter("{*}transition")}
    for arc in root.iter("{*}arc"):
        source, target = arc.attrib["source"], arc.attrib["target"]
        tokens, place = (sides[target][0], source) if source in places else (sides[source][1], target)
        tokens[place] += int(arc.findtext("{*}inscription/{*}text", "1"))
    return Net(
        sides,
        {place: int(each.findtext("{*}initialMarking/{*}text", "0")) for place, each in places.items()},
        places=list(places),
        finals=[
            {each.attrib["idref"]: int(each.findtext("{*}text", "0")) for each in marking}
            for marking in root.iterfind(".//{*}finalmarkings/{*}marking")
        ],
    )
