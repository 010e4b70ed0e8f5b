"""A served gateway for tests: in their own event loop, or as a process."""

import asyncio
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from urllib.parse import quote

import aiohttp

from geeg.core.runtime.serve import health
from geeg.core.runtime.serve.settings import read
from geeg.core.runtime.serve.setup import serve

HTTP = '{ kind = "http", listen = 0 }'


def settings(tax=HTTP, firm=HTTP, top="", more=""):
    """`tax` owns `filings`, and both subscribe. `more` goes on from the table of `tax`."""
    return f"""
        address = "gateway.db"
        {top}
        [members.firm]
        subscribes = ["filings"]
        {firm and f"spoke = {firm}"}
        [members.tax]
        owns = ["filings"]
        subscribes = ["filings"]
        {tax and f"spoke = {tax}"}
        {more}
    """


VALIDATED = """
    [[members.tax.extensions]]
    name = "validation"
    on = "filings"
    config = { language = "JSON_SCHEMA", source = '{"required": ["year"]}' }
"""


class Served:
    def __init__(self, folder):
        self.folder, self.lines = folder, []

    def at(self, name):
        return next(line for line in self.lines if line.startswith(f"{name} is at ")).rpartition(" ")[2]

    def token(self, name):
        return (self.folder / f"{quote(name, safe='')}.token").read_text().strip()

    def authorization(self, name):
        return {"Authorization": f"Bearer {self.token(name)}"}

    async def call(self, name, method, path="", headers=None, **options):
        """Gives the status, and the answer if there is one."""
        headers = self.authorization(name) | (headers or {})
        async with self.session.request(method, self.at(name) + path, headers=headers, **options) as response:
            return response.status, await response.json() if await response.read() else None

    async def send(self, name, body, headers=None):
        status, answer = await self.call(name, "POST", "/channels/filings/messages", headers, data=body)
        assert status == 200, answer
        return answer["id"]

    async def receive(self, name, query=""):
        status, answer = await self.call(name, "GET", f"/messages?{query}")
        assert status == 200, answer
        return answer["messages"]


@asynccontextmanager
async def serving(folder, text):
    (path := folder / "geeg.toml").write_text(text, encoding="utf-8")
    served, before = Served(folder), list(health._served.values())
    served.task = task = asyncio.create_task(serve(read(path), served.lines.append))
    try:
        while not any(line.startswith("serving") for line in served.lines):
            if task.done():
                task.result()
            await asyncio.sleep(0.005)
        [served.health] = [each for each in health._served.values() if each not in before]
        served.gateway = served.health.gateway
        async with aiohttp.ClientSession() as served.session:
            yield served
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@contextmanager
def process(folder, *arguments, until="serving"):
    served, command = Served(folder), [sys.executable, "-m", "geeg", "serve", *arguments]
    with (
        open(folder / "log", "a") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as served.process,
    ):
        try:
            while not served.lines or not re.search(until, served.lines[-1]):
                line = served.process.stdout.readline()
                assert line, (folder / "log").read_text()
                served.lines.append(line.rstrip("\n"))
            yield served
        finally:
            served.process.kill()


async def eventually(condition):
    while not (result := condition()):
        await asyncio.sleep(0.01)
    return result


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def visible(folder):
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def amqp_spoke(folder, broker):
    """Its table, and the names of its inbox and its outbox, which no other test has."""
    (folder / "broker.address").write_text(broker.at.replace("//", f"//operator:{broker.operator_password}@"))
    inbox, outbox = f"{folder.name}.in", f"{folder.name}.out"
    table = f'address_file = "broker.address", inbox = "{inbox}", outboxes = {{ filings = "{outbox}" }}'
    return f'{{ kind = "amqp", {table} }}', inbox, outbox
