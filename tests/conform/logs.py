"""Logs written by hand, as another implementation would from docs/conform.md."""

import json

from geeg import conform


def line(step, **fields):
    return {"step": step, **fields}


def start(**fields):
    return line("start", version=1, **fields)


def send(n, member="a", channel="c", **more):
    return line("send", member=member, channel=channel, id=f"{member}-{n}", **more)


def distribute(n, sender="a", channel="c", **more):
    return line("distribute", sender=sender, channel=channel, id=f"{sender}-{n}", **more)


def bounce(n, **more):
    return line("bounce", sender="a", channel="c", id=f"a-{n}", **more)


def receive(n, member="b", sender="a", channel="c", **more):
    return line("receive", member=member, channel=channel, id=f"{sender}-{n}", sender=sender, **more)


def on(step, member, channel="c"):
    return line(step, member=member, channel=channel)


SETUP = [start(), *(line("register", member=name) for name in "abdx"), on("create", "a")]
SETUP += [on("subscribe", name) for name in "abd"]
"""`a` owns `c`, to which all but `x` subscribe."""


def text(lines):
    return "".join(f"{json.dumps(each)}\n" for each in lines)


def checked(folder, *logs):
    for number, lines in enumerate(logs):
        (folder / f"{number}.log").write_text(text(lines), encoding="utf-8")
    return conform(*(folder / f"{number}.log" for number in range(len(logs))))


def lines_in(path):
    return [json.loads(each) for each in path.read_bytes().splitlines()]
