"""Carries out a command line: runs an engine on each machine of its targets, and reports."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from geeg.checking import check
from geeg.cli import INTERRUPTED
from geeg.refine.engines.guard import Interrupted
from geeg.refine.results import Result, Verdict
from geeg.report import as_json, as_text, summary
from geeg.spec.language import ModelError


def run(arguments: Sequence[str], out: TextIO) -> int:
    """Carry out a command line, and give its exit code."""
    if sys.stderr is None:  # The process was started with it closed.
        with open(os.devnull, "w", errors="ignore") as nowhere, redirect_stderr(nowhere):
            return run(arguments, out)
    wants_json = "--json" in arguments
    words = [argument for argument in arguments if argument != "--json"]
    results: list[Result] = []
    interrupted = False
    try:
        if words[:1] == ["new"]:
            return _new(words, wants_json, out)
        for result in _results(words, out):
            results.append(result)
            if not wants_json:
                _write(out, as_text(result))
    except SystemExit:  # After --help or --version.
        return 0
    except KeyboardInterrupt as stop:
        interrupted = True
        results.append(stop.result if isinstance(stop, Interrupted) else Result("geeg", Verdict.UNKNOWN, "interrupted"))
        if isinstance(stop, Interrupted) and not wants_json:
            _write(out, as_text(stop.result))
        print("geeg: interrupted", file=sys.stderr)
    if wants_json:
        _write_json(out, {"results": [as_json(result) for result in results]})
    elif len(results) > 1:
        _write(out, f"\n{summary(results)}")
    codes = {result.verdict.exit_code for result in results}
    return INTERRUPTED if interrupted else next(code for code in (2, 1, 3, 0) if code in codes)


def _write(out: TextIO, text: str) -> None:
    with suppress(BrokenPipeError):  # The exit code still counts when the reader has left.
        print(text, file=out, flush=True)


def _write_json(out: TextIO, data: dict[str, Any]) -> None:
    import json

    _write(out, json.dumps(data, indent=2))


def _new(words: list[str], wants_json: bool, out: TextIO) -> int:
    from geeg.scaffold import create

    try:
        _, [path], _ = _parsed(words, out)
        made = create(path)
    except ModelError as error:
        refusal = Result.refusal("geeg", error)
        data, text, code = {"results": [as_json(refusal)]}, as_text(refusal), refusal.verdict.exit_code
    else:
        data, text, code = made.as_json(), made.as_text(), 0
    if wants_json:
        _write_json(out, data)
    else:
        _write(out, text)
    return code


def _results(words: list[str], out: TextIO) -> Iterator[Result]:
    try:
        command, targets, options = _parsed(words, out)
    except ModelError as error:
        yield Result.refusal("geeg", error)
    else:
        yield from check(command, targets, options)


def _parsed(words: list[str], out: TextIO) -> tuple[str, list[str], dict[str, Any]]:
    if len(words) > 1 and words[0] == "prove" and not any(word.startswith("-") for word in words):
        return words[0], words[1:], {}  # A small proof would notice the time that argparse takes.

    from geeg.options import parse

    with redirect_stdout(out):
        return parse(words)
