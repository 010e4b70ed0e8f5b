"""Results as JUnit XML, with a test case for each."""

import os
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from geeg.refine.results import Result
from geeg.report import as_text, inert
from geeg.targets import address_of

_TAGS = {0: "system-out", 1: "failure", 2: "error", 3: "error"}
"""By exit code: a claim that is false is a failure, and one that could not be judged is an error."""


def as_junit(results: Sequence[Result]) -> str:
    tags = Counter(_TAGS[result.verdict.exit_code] for result in results)
    totals = {"tests": len(results), "failures": tags["failure"], "errors": tags["error"], "skipped": 0}
    summary = {"name": "geeg", "time": f"{sum(result.seconds for result in results):.3f}"}
    summary |= {name: str(count) for name, count in totals.items()}
    root = Element("testsuites", summary)
    suite, seen = SubElement(root, "testsuite", summary), Counter[tuple[str, str]]()
    for result in results:
        group, name = key = _group(result), result.machine
        seen[key] += 1  # Some readers keep only one case of each name.
        name += f" ({seen[key]})" if seen[key] > 1 else ""
        case = SubElement(suite, "testcase", classname=inert(group), name=inert(name), time=f"{result.seconds:.3f}")
        if result.span:
            case.attrib |= {"file": inert(os.path.relpath(result.span.file)), "line": str(result.span.line)}
        about = {"type": result.verdict.value, "message": inert(result.message)} if result.verdict.exit_code else {}
        SubElement(case, _TAGS[result.verdict.exit_code], about).text = as_text(result)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}'


def _group(result: Result) -> str:
    """The machine's file in dotted form, as pytest writes it."""
    address = address_of(result.cls)
    if address is None or not os.path.isabs(address.source):
        return address.source if address else "geeg"
    return os.path.relpath(address.source).removesuffix(".py").replace(os.sep, ".").lstrip(".")
