"""`geeg serve [CONFIG]`: runs one process of a gateway until it is stopped, with the members that a TOML file names."""

import argparse
import asyncio
import gc
import logging
import resource
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from geeg.core.runtime.serve import logs, starter
from geeg.core.runtime.serve.settings import USUAL, BadSettings, Settings, read
from geeg.core.runtime.serve.setup import LOG, serve
from geeg.spec.language import ModelError, Refused

STOPS = signal.SIGINT, signal.SIGTERM


def main(arguments: list[str]) -> int:
    summary = "Run the members that a TOML file names, until Ctrl-C or SIGTERM."
    parser = argparse.ArgumentParser(prog="geeg serve", description=summary)
    keys = f"the file, whose keys are in docs/deployment.md (default: {USUAL}, which is written if it is missing)"
    parser.add_argument("config", type=Path, nargs="?", metavar="CONFIG", help=keys)
    parser.add_argument("--log-format", choices=["json", "text"], help="default: text on a terminal, and else json")
    parser.add_argument("--log-level", choices=["debug", "info", "warning", "error"], default="info")
    given = parser.parse_args(arguments)
    path = given.config or USUAL
    _prepare_process(given)
    try:
        if given.config is None and not path.exists():
            starter.write(path)
            print(f"wrote {path}")
        asyncio.run(_until_stopped(read(path), shows_how=given.config is None))
    except (BadSettings, ModelError, OSError, Refused, TypeError, ValueError) as error:
        print(f"geeg serve: {path}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    return 0


def _prepare_process(given: argparse.Namespace) -> None:
    is_text = given.log_format == "text" if given.log_format else sys.stderr.isatty()
    handler = logging.StreamHandler()
    handler.setFormatter(logs.Text() if is_text else logs.JsonLines())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("geeg").setLevel(given.log_level.upper())
    for name in ("pika", "aiohttp"):  # They quote what clients and brokers send. Ours log each fault without that.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Until the event loop runs.
    with suppress(OSError, ValueError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    gc.set_threshold(20_000)  # A batch makes many objects and no cycles.


async def _until_stopped(settings: Settings, shows_how: bool) -> None:
    serving = asyncio.create_task(serve(settings, partial(print, flush=True), shows_how=shows_how))

    def stop() -> None:
        """A second signal must not cut the stop short, which takes a few seconds at most."""
        if not serving.cancelling():
            LOG.info("stopping")
            serving.cancel()

    for number in STOPS:
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with suppress(asyncio.CancelledError):
        await serving
    LOG.info("stopped")
