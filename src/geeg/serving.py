"""`geeg serve CONFIG`: runs one process of a gateway until it is stopped, with the members that a TOML file names."""

import argparse
import asyncio
import gc
import logging
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from geeg.core.runtime.serve.settings import BadSettings, Settings, read
from geeg.core.runtime.serve.setup import serve
from geeg.spec.language import ModelError, Refused


def main(arguments: list[str]) -> int:
    summary = "Run the members that a TOML file names, until Ctrl-C or SIGTERM."
    parser = argparse.ArgumentParser(prog="geeg serve", description=summary)
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the file, whose keys are in docs/deployment.md")
    path = parser.parse_args(arguments).config
    _prepare_process()
    try:
        asyncio.run(_until_stopped(read(path)))
    except (BadSettings, ModelError, Refused, TypeError, ValueError) as error:
        print(f"geeg serve: {path}: {error}", file=sys.stderr)
        return 2
    return 0


def _prepare_process() -> None:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    logging.getLogger("geeg").setLevel(logging.INFO)
    gc.set_threshold(20_000)  # A batch makes many objects and no cycles.


async def _until_stopped(settings: Settings) -> None:
    serving = asyncio.create_task(serve(settings, partial(print, flush=True)))
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
