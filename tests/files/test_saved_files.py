"""Each kind of file gives the same result, and the same error, however it was saved and wherever it is."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import pytest
from users import BROKEN, geeg, python, write
from workflows import bpel_files

from files import readers, samples
from geeg import Refused, replay
from geeg.core.runtime import manifest
from geeg.core.runtime.amqp.address import Address
from geeg.core.runtime.serve import settings
from geeg.core.runtime.spokes.running import built
from geeg.extensions import audit
from geeg.extensions.events import Filter
from geeg.extensions.transformation import expressions, xslt
from geeg.extensions.validation import json_schema, xsd
from geeg.extensions.workflows import ProcessError, read_bpel
from geeg.spec.nets import NetError, as_pnml, read_pnml

DECLARATION = '<?xml version="1.0" encoding="%s"?>'

ANY = {
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
}
TABS = {"tabs": lambda text: re.sub("(?m)^(    )+", lambda found: "\t" * (len(found[0]) // 4), text).encode()}
WIDE = {
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}
DECLARED = {
    "Latin-1": lambda text: (DECLARATION % "ISO-8859-1" + text).encode("latin-1"),
    "declared UTF-16": lambda text: (DECLARATION % "UTF-16" + text).encode("utf-16"),
}
RECODED = {
    "UTF-16 that still says UTF-8": lambda text: (DECLARATION % "UTF-8" + text).encode("utf-16"),
    "UTF-8 that still says Latin-1": lambda text: (DECLARATION % "ISO-8859-1" + text).encode("utf-8-sig"),
}
PYTHON = {
    "Latin-1": lambda text: text.replace("# A model", "# coding: latin-1").encode("latin-1"),
    "form feeds": lambda text: text.replace("\n\n", "\n\f\n").replace("\nclass", "\n\fclass").encode(),
    "what only splitlines ends a line at": lambda text: text.replace("\n\n", "\n# \u2028 \x85 \v\n").encode(),
}
XML = ANY | TABS | WIDE | DECLARED


class Kind(NamedTuple):
    name: str
    text: str
    read: object
    forms: dict
    fault: tuple
    """A replacement that breaks it."""
    place: str
    """What the error then has."""


def command(*words):
    return lambda path: re.sub(r"[\d.]+ s\b", "", "%d %s" % geeg(*words, str(path)))  # noqa: UP031


def process(path):
    for name, text in {"p.bpel": BPEL, "t.wsdl": WSDL, "my types/t.xsd": bpel_files.SCHEMA}.items():
        if not (other := path.parent / name).exists():
            other.parent.mkdir(exist_ok=True)
            other.write_text(text, encoding="utf-8")
    return readers.Game(read_bpel(path.parent / "p.bpel")).call(1)


def served(text=None):
    def read(path):
        if text:
            (path := path.parent / "geeg.toml").write_text(text, encoding="utf-8")
        found = settings.read(path)
        return repr((found.address, found.members, [list(spoke.shared) for _, spoke in built(found)][:1]))

    return read


def replayed(path):
    (path.parent / "office.py").write_bytes((readers.TRACES / "office.py").read_bytes())
    return f"{(result := replay(path)).verdict}: {result.message} {result.span}"


def program(module, body):
    return lambda path: module.compiled(path.read_bytes())(body.encode())


def body(module, source):
    return lambda path: module.compiled(source)(path.read_bytes())


MODEL = "# A model\n" + BROKEN.replace("lit", "allumé").replace("Room", "Pièce")
BPEL = bpel_files.PROCESS % bpel_files.answering(bpel_files.say("'é\nè'")) + "\n"
WSDL = bpel_files.WSDL.replace('name="none"/>', 'name="none"/><!-- é -->') + "\n"
TRACE = json.dumps(json.loads((readers.TRACES / "run.geeg-trace.json").read_bytes()), indent=4, ensure_ascii=False)
TOKEN = 'address = ":memory:"\n[members.a]\nspoke = { kind = "http", listen = 0, token_file = "a.token" }'

KINDS = {
    "model": Kind("m.py", MODEL, command("explore"), ANY | TABS | PYTHON, ("(room)", "(room room)"), "m.py:12"),
    "PNML": Kind(
        "a.pnml", samples.PNML, lambda path: as_pnml(read_pnml(path)), XML | RECODED, ('ref="b"', 'ref="c"'), "pnml:9"
    ),
    "BPEL": Kind("p.bpel", BPEL, process, XML | RECODED, ("<reply ", "<replay "), "p.bpel:15"),
    "WSDL": Kind("t.wsdl", WSDL, process, XML | RECODED, ('message name="text"', "message"), "t.wsdl:7"),
    "TOML": Kind("geeg.toml", samples.TOML, served(), ANY | TABS | WIDE, ("owns =", "owns"), "line 11, column"),
    "address": Kind(
        "a.address",
        "amqp://é:p@127.0.0.1/v\n",
        served('address_file = "a.address"'),
        ANY | WIDE,
        ("amqp://é:p@", ""),
        "hold",
    ),
    "token": Kind("a.token", "0123456789abcdef\n", served(TOKEN), ANY | WIDE, ("0", "é"), "a.token must hold"),
    "log": Kind("a.log", samples.LOG, command("conform"), ANY | WIDE, ('"a-2"', "2"), "a.log:14"),
    "trace": Kind("a.json", TRACE + "\n", replayed, ANY | TABS | WIDE, ('"seed": 0', '"seed": 0,'), "a.json:"),
    "manifest": Kind("a.json", readers.MANIFEST, manifest.read, ANY | TABS | WIDE, ('"A"', "1"), "extensions[0].name"),
    "history": Kind(
        "a.jsonl", readers.HISTORY, lambda path: list(audit.read(path, None)), ANY | WIDE, ("a-1", "a-2"), "line 2"
    ),
    "JSON Schema": Kind(
        "a", samples.JSON_SCHEMA, program(json_schema, samples.JSON_BODY), ANY | WIDE, ('"urn:s"', ""), "line 3, col"
    ),
    "JSON body": Kind("a", samples.JSON_BODY, body(expressions, "@"), ANY | WIDE, ('"a"]', '"a"'), "line 4, column"),
    "XSD": Kind("a", samples.XSD, program(xsd, samples.XML_BODY), XML, ("x:date", "x:day"), "line 3"),
    "XSLT": Kind("a", samples.XSLT, program(xslt, samples.XML_BODY), XML, ("count(", "counts("), "line 3"),
    "XML body": Kind("a", samples.XML_BODY, body(xslt, samples.XSLT), XML, ("</day", "</dy"), "line 2"),
    "JMESPath": Kind(
        "a", samples.JMESPATH, program(expressions, samples.JSON_BODY), ANY | WIDE, ("?@", "?&&"), "character"
    ),
    "filter": Kind(
        "a", samples.FILTER, lambda path: Filter(path.read_bytes().decode()), ANY, ("< n", "< <"), "line 2, column 12"
    ),
}


def outcome(kind, data, folder):
    """What comes of it, less the folder's name."""
    (path := Path(folder, kind.name).absolute()).parent.mkdir()
    path.write_bytes(data)
    try:
        found = kind.read(path)
    except (NetError, ProcessError, Refused, ValueError, settings.BadSettings) as error:
        found = f"refused: {error}"
    return found.replace(f"{folder}/", "") if isinstance(found, str) else found


@pytest.mark.parametrize("name", KINDS)
def test_however_it_is_saved(name):
    kind = KINDS[name]
    for number, text in enumerate((kind.text, kind.text.replace(*kind.fault, 1))):
        clean = outcome(kind, text.encode(), f"clean{number}")
        assert ("refused" in str(clean)) == number and (not number or kind.place in clean), clean
        for form, save in kind.forms.items():
            found = outcome(kind, save(text), f"{form}{number}")
            if form == "tabs" and number:  # A tab is one column.
                found, clean_ = (re.sub(r"column \d+|\bbyte \d+", "", each) for each in (found, clean))
                assert found == clean_
            else:
                assert found == clean, form


@pytest.mark.parametrize("name", [name for name, kind in KINDS.items() if kind.name != "a"])
def test_wherever_it_is(name):
    kind = KINDS[name]
    assert outcome(kind, kind.text.encode(), "é 日 #1 ?a=%41 [b]; c::d") == outcome(kind, kind.text.encode(), "clean")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        *{"model": 4, "PNML": 2, "BPEL": 14, "WSDL": 9, "TOML": 9, "address": 1, "log": 10, "manifest": 5}.items(),
        *{"JSON Schema": 5, "JSON body": 2, "XSD": 2, "XSLT": 4, "XML body": 1, "JMESPath": 2, "trace": 13}.items(),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r"])
def test_latin_1_that_does_not_say_so_is_refused_at_its_line(name, line, end):
    found = outcome(KINDS[name], KINDS[name].text.replace("\n", end).encode("latin-1"), "saved")
    assert "not UTF-8 text" in found and re.search(rf"(line |:){line}\b", found), found


def test_a_model_in_utf_16_is_refused_as_python_refuses_it():
    found = outcome(KINDS["model"], MODEL.encode("utf-16"), "saved")
    assert "not UTF-8 text\n  m.py:1\n" in found and "Python cannot import it" in found, found
    assert "SyntaxError" in python("saved/m.py").stderr


@pytest.mark.parametrize("name", ["TOML", "log"])
def test_damaged_utf_16_is_refused_at_its_line(name):
    before, after = re.split("[çé]", KINDS[name].text, maxsplit=1)
    found = outcome(KINDS[name], f"{before}\ud800{after}".encode("utf-16", "surrogatepass"), "saved")
    line = before.count("\n") + 1
    assert "not UTF-16 text" in found and re.search(rf"(line |:){line}\b", found), found


def test_a_log_whose_last_line_is_latin_1_does_not_pass_for_one_that_was_cut_off():
    text = samples.LOG.partition('"é"}\n')[0] + '"é"}\n'
    assert "not UTF-8 text" in outcome(KINDS["log"], text.encode("latin-1"), "recoded")
    assert "tested" in outcome(KINDS["log"], text.encode()[:-4], "cut within a character")
    assert "tested" in outcome(KINDS["log"], text.encode("utf-16")[:-7], "cut within a wide character")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("before", ["", "\n"])
def test_a_syntax_error_is_marked_where_it_is(codec, before):
    found = outcome(KINDS["model"], f"{before}été = (1 1)\n".encode(codec), "saved")
    assert "\n    été = (1 1)\n           ^^^\n" in found


def test_a_model_in_an_unknown_encoding_is_told_so():
    assert "unknown encoding: ansi-9" in outcome(KINDS["model"], b"# coding: ansi-9\n", "saved")


@pytest.mark.parametrize("target", ["a::b/c::d.py::Lamp", "a::b/c::d.py", "a::b"])
def test_a_target_may_have_colons_in_its_path(target):
    write({"a::b/c::d.py": BROKEN})
    assert geeg("explore", target, "--traces", "e::f")[0] == geeg("replay", "e::f")[0] == 1


def test_an_address_with_a_stray_byte_is_refused():
    with pytest.raises(Refused, match="not UTF-8 text"):
        Address.parse("amqp://tax:caf\udce9@127.0.0.1/v")


CELLS = """
import sys, geeg
from IPython.core.interactiveshell import InteractiveShell

for cell in sys.argv[1:]:
    InteractiveShell.instance().run_cell(cell, store_history=True)
    print(geeg.explore(InteractiveShell.instance().user_ns["Lamp"]).message)
"""


def test_a_notebooks_cell(folder, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(folder))
    forms = [ANY["CRLF"], ANY["CR"], TABS["tabs"], PYTHON["form feeds"]]
    *usual, miscounted = python("-c", CELLS, *(save(BROKEN) for save in forms)).stdout.splitlines()
    assert usual == ["`few` does not hold"] * 3 and "is not what its file now says" in miscounted
