"""Callers that give up: cancelled calls, abandoned streams, and a loop that is ending."""

import asyncio
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from generated import capstone
from tests.durable import processes as p
from tests.support import build, capstone_bodies

STATE = capstone.State(question="q")
SPEC = """
state: {ok: bool, paid: bool, shipped: bool, receipt: str}
start: ask
on_error: failed
nodes:
  ask: {gate: {field: ok, covers: []}, on: {approve: pay, reject: failed}}
  pay:
    irreversible: {guard: paid, approval: ok}
    retry: {attempts: 2}
    writes: [receipt]
    next: ship
  ship: {SHIP terminal: success}
  failed: {terminal: failure, body: false}
"""


@pytest.fixture(scope="module", params=["ordinary", "irreversible"])
def shop(request):
    """After `pay` comes a node of either kind."""
    step = "irreversible: {guard: shipped, approval: ok},"
    return build(SPEC.replace("SHIP", step * (request.param == "irreversible")))


class Bank:
    def __init__(self, shop, folder, form="to_thread"):
        self.inside, self.answer, self.calls = threading.Event(), threading.Event(), []
        self.error = None

        async def threaded(state, key):
            return await asyncio.to_thread(self.pay, state, key)

        self.nodes = SimpleNamespace(
            pay=self.pay if form == "def" else threaded,
            ship=lambda *_: self.calls.append("ship"),
        )
        self.runs = shop.AsyncRunner(self.nodes, folder / "runs.db")
        asyncio.run(self.runs.start(shop.State(shipped=False, receipt=""), id="1"))

    def pay(self, state, key):
        self.calls.append("pay")
        self.inside.set()
        assert self.answer.wait(60)
        if error := self.error:
            self.error = None
            raise error
        return {"receipt": "r"}

    async def paying(self, sending=None):
        task = asyncio.create_task(sending or self.runs.send("1", "approve"))
        while not self.inside.is_set():
            await asyncio.sleep(0.001)
        return task

    def has_paid_and_stopped(self):
        run = asyncio.run(self.runs.get("1"))
        assert (run.status, run.current, run.state.receipt) == ("ready", "ship", "r")
        assert self.calls == ["pay"]
        assert asyncio.run(self.runs.resume("1")).status == "done"
        records = asyncio.run(self.runs.history("1"))
        assert "interrupted" not in [record.kind for record in records]
        return self.calls == ["pay", "ship"]


@pytest.mark.parametrize("form", ["def", "to_thread"])
def test_a_cancelled_step_finishes_under_its_lock_and_is_saved(shop, tmp_path, form):
    bank = Bank(shop, tmp_path, form)

    async def main():
        sending = await bank.paying()
        for _ in range(3):
            sending.cancel("enough")
            with pytest.raises(shop.Busy):
                await bank.runs.resolve("1", happened=False, retry=True)
        assert (await bank.runs.get("1")).status == "running" and not sending.done()
        bank.answer.set()
        with pytest.raises(asyncio.CancelledError, match="enough"):
            await sending

    asyncio.run(main())
    assert bank.has_paid_and_stopped()


def test_a_timeout_is_raised_once_the_step_is_saved(shop, tmp_path):
    bank, timeouts = Bank(shop, tmp_path), []

    async def send():
        async with asyncio.timeout(None) as timeout:
            timeouts.append(timeout)
            await bank.runs.send("1", "approve")

    async def main():
        sending = await bank.paying(send())
        timeouts[0].reschedule(0)
        await asyncio.sleep(0.01)
        bank.answer.set()
        with pytest.raises(TimeoutError):
            await sending

    asyncio.run(main())
    assert bank.has_paid_and_stopped()


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_loop_that_cancels_every_task_waits_for_the_step(shop, tmp_path, by_hand):
    bank = Bank(shop, tmp_path)

    async def main():
        await bank.paying()
        for task in asyncio.all_tasks() - {asyncio.current_task()} if by_hand else ():
            task.cancel()
        asyncio.get_running_loop().call_later(0.05, bank.answer.set)

    asyncio.run(main())
    assert bank.has_paid_and_stopped()


def test_a_cancellation_during_the_attempt_s_save_leaves_no_doubt(
    shop, tmp_path, monkeypatch
):
    bank = Bank(shop, tmp_path)
    bank.answer.set()
    store = sys.modules[type(bank.runs._archive.store).__module__]

    async def main():
        sending = asyncio.create_task(bank.runs.send("1", "approve"))
        loop, seen = asyncio.get_running_loop(), threading.Event()

        def saving(lock, change):
            if change.status == "in_doubt" and not seen.is_set():
                loop.call_soon_threadsafe(lambda: (sending.cancel(), seen.set()))
                seen.wait(60)
            return update(lock, change)

        update = store._Lock.update
        monkeypatch.setattr(store._Lock, "update", saving)
        with pytest.raises(asyncio.CancelledError):
            await sending

    asyncio.run(main())
    assert bank.has_paid_and_stopped()


@pytest.mark.parametrize("harmless", [True, False])
def test_a_cancelled_step_that_fails_is_saved_and_not_retried(shop, tmp_path, harmless):
    bank = Bank(shop, tmp_path)
    bank.error = shop.DidNotHappen("no") if harmless else OSError("lost")

    async def main():
        (sending := await bank.paying()).cancel()
        await asyncio.sleep(0)
        bank.answer.set()
        with pytest.raises(asyncio.CancelledError):
            await sending
        return await bank.runs.get("1")

    run = asyncio.run(main())
    assert (run.status, bank.calls) == ("ready" if harmless else "in_doubt", ["pay"])
    assert harmless or "lost" in run.error


def test_a_step_s_own_timeout_and_task_group_still_work(shop, tmp_path):
    bank = Bank(shop, tmp_path)

    async def broken():
        raise ValueError

    async def pay(state, key):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.001):
                await asyncio.sleep(60)
        with pytest.raises(ExceptionGroup):
            async with asyncio.TaskGroup() as group:
                group.create_task(broken())
                await asyncio.sleep(60)
                bank.calls.append("slept")

    bank.nodes.pay = pay
    assert asyncio.run(bank.runs.send("1", "approve")).status == "done"
    assert bank.calls == ["ship"]


def test_an_ordinary_body_is_cancelled_at_once(tmp_path):
    async def main():
        async def research(state):
            starting.cancel()
            await asyncio.Event().wait()

        nodes = capstone_bodies(capstone)
        nodes.research = research
        runs = capstone.AsyncRunner(nodes, tmp_path / "runs.db")
        starting = asyncio.create_task(runs.start(STATE, id="1"))
        with pytest.raises(asyncio.CancelledError):
            await starting
        return await runs.get("1")

    assert asyncio.run(main()).status == "ready"


def test_a_stream_that_is_left_holds_nothing_and_repeats_nothing(tmp_path):
    runs = capstone.Runner(p.bodies(tmp_path), tmp_path / "runs.db")
    runs.start(STATE, id="1", advance=False)
    left, other = runs.stream("1"), runs.stream("1")
    assert [next(each).current for each in (left, other, left)] == [
        "draft",
        "review",
        "draft",
    ]
    assert runs.resume("1").status == "waiting" and not [*left, *other]
    called = [line.split()[0] for line in p.log(tmp_path)]
    assert called == ["research", *["draft", "review"] * 2]


def test_a_break_out_of_an_async_stream_then_resume(tmp_path):
    async def main():
        runs = capstone.AsyncRunner(p.bodies(tmp_path), tmp_path / "runs.db")
        await runs.start(STATE, id="1", advance=False)
        async for _ in (left := runs.stream("1")):
            break
        return await runs.resume("1"), [run async for run in left]

    run, rest = asyncio.run(main())
    assert (run.status, rest, len(p.log(tmp_path))) == ("waiting", [], 5)


def test_bodies_that_fill_the_default_pool_do_not_stall_the_runner(tmp_path):
    done, inside = threading.Event(), threading.Semaphore(0)

    async def research(state):
        await asyncio.to_thread(lambda: inside.release() or done.wait(60))

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(6))
        nodes = capstone_bodies(capstone)
        nodes.research = research
        runs = capstone.AsyncRunner(nodes, tmp_path / "runs.db")
        slow = asyncio.gather(*(runs.start(STATE, id=id) for id in "abcdef"))
        for _ in range(6):
            while not inside.acquire(blocking=False):
                await asyncio.sleep(0.001)
        await runs.start(STATE, id="other", advance=False)
        statuses = [run.status for run in await runs.list()]
        done.set()
        await slow
        return statuses

    assert asyncio.run(main()) == [*["running"] * 6, "ready"]
