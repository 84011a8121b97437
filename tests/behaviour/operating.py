"""What the tests of a runner's own methods share."""

import asyncio
import inspect
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

RUNNERS = ["sqlite", "sqlite-async", "postgres", "temporal"]
on_runners = pytest.mark.parametrize("drive", RUNNERS, indirect=True)


class Runs:
    """A runner whose methods are not awaited, whichever kind it is."""

    def __init__(self, driver):
        self._driver, self.State = driver, driver.module.State

    def __getattr__(self, name):
        method, wait = getattr(self._driver.runner, name), self._driver.wait
        return lambda *args, **options: wait(method(*args, **options))

    def watch(self, *args, **options):
        records = self._driver.runner.watch(*args, **options)
        if not inspect.isasyncgen(records):
            yield from records
            return

        async def following():
            return await anext(records, None)

        while record := self._driver.wait(following()):
            yield record

    def kinds(self, id):
        return [record.kind for record in self.history(id)]


class Held:
    """A body that stays under way until the test lets it go."""

    def __init__(self, result=None):
        self.began, self.go = threading.Event(), threading.Event()
        self.calls, self._result = 0, result

    def __call__(self, *args):
        self.calls += 1
        self.began.set()
        assert self.go.wait(60)
        return self._result(*args) if callable(self._result) else self._result

    @contextmanager
    def during(self, call, *args, **options):
        """Gives the call's future once the body has begun, and lets it go afterwards."""
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(call, *args, **options)
            try:
                while not self.began.wait(0.05):
                    assert not future.done(), future.result()
                yield future
            finally:
                self.go.set()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


async def forever(*args):
    await asyncio.Event().wait()
