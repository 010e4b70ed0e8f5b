"""The HTTP spoke's request rate, beside aiohttp's empty handlers, with 256-byte bodies.

The target is set against the faster one, on the low-level server that the spoke uses too. The other is an
`Application`'s.

Each server is a process of its own on loopback. A client that costs far less than either keeps 64 connections busy,
with one request on each at a time. The contenders take turns, and each is given its best round, by the clock and by the
server's processor time. Run it with `python benchmarks/spokes.py`; it exits with 1 if a target is missed by the clock.
"""

import argparse
import json
import re
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

import psutil

BODY, TARGET = b"x" * 256, 0.5

EMPTY = """
import asyncio, socket, sys
from aiohttp import web

async def empty(request):
    return web.Response()

async def low_level():
    server = await asyncio.get_running_loop().create_server(web.Server(empty, access_log=None), sock=listener)
    await server.serve_forever()

listener = socket.create_server(("127.0.0.1", 0))
print(f"it is at http://127.0.0.1:{listener.getsockname()[1]}", "serving", sep="\\n", flush=True)
if sys.argv[1] == "low-level":
    asyncio.run(low_level())
application = web.Application()
application.router.add_post("/", empty)
web.run_app(application, sock=listener, access_log=None, print=None)
"""
SETTINGS = """
address = "{address}"
limits.max_inbox = 10_000_000
members.tax = {{ owns = ["c"], subscribes = ["c"], spoke = {{ kind = "http", listen = 0 }} }}
members.firm = {{ subscribes = ["c"], spoke = {{ kind = "http", listen = 0 }} }}
"""


class Server:
    def __init__(self, process: subprocess.Popen[str], connections: int) -> None:
        assert process.stdout
        lines = [line.split() for line in takewhile(lambda line: not line.startswith("serving"), process.stdout)]
        self.port, self.process, self.connections = urlsplit(lines[0][3]).port, psutil.Process(process.pid), connections

    def load(self, requests: list[bytes]) -> tuple[list[bytes], float, float]:
        """Gives the answers' bodies, and the requests for each second of the clock and of the server's time."""
        left, answers = iter(requests), []
        with selectors.DefaultSelector() as selector, ExitStack() as stack:
            lines = [
                stack.enter_context(socket.create_connection(("127.0.0.1", self.port))) for _ in range(self.connections)
            ]
            began, used = time.perf_counter(), sum(self.process.cpu_times()[:2])
            for line in lines:
                selector.register(line, selectors.EVENT_READ, (line, bytearray()))
                line.sendall(next(left, b""))
            while len(answers) < len(requests):
                for key, _ in selector.select():
                    line, so_far = key.data
                    so_far += line.recv(65536) or sys.exit("the server hung up")
                    head, is_whole, body = so_far.partition(b"\r\n\r\n")
                    length = re.search(rb"Content-Length: (\d+)", head)
                    if is_whole and len(body) == (int(length[1]) if length else 0):
                        assert head.startswith(b"HTTP/1.1 20"), so_far
                        answers.append(bytes(body))
                        so_far.clear()
                        if request := next(left, None):
                            line.sendall(request)
            seconds, used = time.perf_counter() - began, sum(self.process.cpu_times()[:2]) - used
        return answers, len(requests) / seconds, len(requests) / used


@contextmanager
def started(folder: Path, connections: int, *arguments: str) -> Iterator[Server]:
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process, connections)
        finally:
            process.kill()


def request(method: str, path: str, token: str, body: bytes = b"", more: str = "") -> bytes:
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n{more}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=10_000, help="in each round; at most 10,000")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--connections", type=int, default=64)
    given = parser.parse_args()
    count, best = given.requests, dict[str, tuple[float, ...]]()

    def measure(name: str, server: Server, requests: list[bytes]) -> list[bytes]:
        answers, *rates = server.load(requests)
        best[name] = tuple(map(max, rates, best.get(name, rates)))
        return answers

    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        folder, gateways = Path(temporary), {}
        empties = {
            kind: stack.enter_context(started(folder, given.connections, "-c", EMPTY, kind))
            for kind in ("low-level", "Application")
        }
        for place, address in ("in memory", ":memory:"), ("on SQLite", "gateway.db"):
            (folder / f"{place}.toml").write_text(SETTINGS.format(address=address))
            gateways[place] = stack.enter_context(
                started(folder, given.connections, "-m", "geeg", "serve", f"{place}.toml")
            )
        tax, firm = ((folder / f"{name}.token").read_text().strip() for name in ("tax", "firm"))
        for _ in range(given.rounds):
            for kind, empty in empties.items():
                measure(f"empty, {kind}", empty, count * [request("POST", "/", firm, BODY)])
            for place, server in gateways.items():
                sends = count * [request("POST", "/members/firm/channels/c/messages", firm, BODY)]
                sent = {json.loads(answer)["id"] for answer in measure(f"send, {place}", server, sends)}
                polls = count * [request("GET", "/members/tax/messages", tax)]
                ids = [
                    json.loads(answer)["messages"][0]["id"] for answer in measure(f"receive, {place}", server, polls)
                ]
                assert set(ids) == sent and len(sent) == count
                measure(
                    f"ack, {place}", server, [request("POST", f"/members/tax/messages/{id}/ack", tax) for id in ids]
                )

    print(f"{'':20}{'requests/s':>12}{'ratio':>7}{'per processor s':>17}{'ratio':>7}")
    clock, processor = best["empty, low-level"]
    for name, rates in best.items():
        print(f"{name:20}{rates[0]:12,.0f}{rates[0] / clock:7.2f}{rates[1]:17,.0f}{rates[1] / processor:7.2f}")
    return int(any(rates[0] / clock < TARGET for rates in best.values()))


if __name__ == "__main__":
    sys.exit(main())
