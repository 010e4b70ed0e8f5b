"""Gathers requests that write, so that they share a commit."""

import asyncio


class Muster:
    """A request takes three turns of the loop from its socket to its handler, and the store commits in every turn.
    So those that write wait for each other, for a few turns and no timer, and then share one commit."""

    TURNS = 4

    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[None]] = []

    def wait(self) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._turn, self.TURNS)
        self._waiting.append(waiter := loop.create_future())
        return waiter

    def _turn(self, left: int) -> None:
        if left > 1:
            asyncio.get_running_loop().call_soon(self._turn, left - 1)
            return
        waiting, self._waiting = self._waiting, []
        for waiter in waiting:
            if not waiter.done():
                waiter.set_result(None)
