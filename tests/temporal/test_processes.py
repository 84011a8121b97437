"""Workers and a server that really die."""

import asyncio
import subprocess
import sys
import uuid
from contextlib import ExitStack

import pytest
from temporalio.client import Client

from generated import capstone, capstone_temporal
from tests.behaviour.test_waits import A, B, C, places
from tests.durable import processes as p
from tests.durable.test_crashes import CALLS, VISITED, calls
from tests.support import ENV, ROOT, build, need
from tests.temporal import tool_worker
from tests.temporal.server import Server
from tests.temporal.serving import remote

STATE = capstone.State(question="q")


class Fleet:
    def __init__(self, server, folder, program="worker"):
        self.server, self.folder, self.queue = server, folder, uuid.uuid4().hex
        self.program, self.workers = f"tests.temporal.{program}", {}

    def add(self, count):
        command = [
            sys.executable,
            "-m",
            self.program,
            self.server.address,
            self.queue,
            self.folder,
        ]
        for _ in range(count):
            worker = subprocess.Popen(
                command, cwd=ROOT, env=ENV | {"TMPDIR": str(self.folder)}
            )
            self.workers[worker.pid] = worker

    def kill(self, *pids):
        for pid in pids or list(self.workers):
            self.workers[pid].kill()
            self.workers.pop(pid).wait()

    async def runner(self, target=capstone_temporal):
        client = await Client.connect(self.server.address)
        return target.Runner(client, task_queue=self.queue)

    async def killing_in(self, line, call):
        """The result of the call, whose worker is killed once it has logged the line."""
        (self.folder / "hang").write_text(line)
        task = asyncio.create_task(call)
        async with asyncio.timeout(120):
            while not (
                hanging := [x for x in p.log(self.folder) if x.startswith("hanging")]
            ):
                await asyncio.sleep(0.05)
            self.kill(int(hanging[0].split()[1]))
            return await task


@pytest.fixture
def fleet(temporal_server, tmp_path):
    fleet = Fleet(temporal_server, tmp_path)
    fleet.add(2)
    yield fleet
    fleet.kill()


def test_an_ordinary_body_lost_with_its_worker_runs_again_on_the_other(fleet, tmp_path):
    async def main():
        runs = await fleet.runner()
        await fleet.killing_in("draft 2", runs.start(STATE, id="1"))
        return await runs.send("1", "approve")

    run = asyncio.run(main())
    assert (run.status, run.visited, run.error) == ("done", VISITED, "")
    assert calls(p.log(tmp_path)) == [*CALLS[:4], *CALLS[3:]]


def test_a_worker_killed_after_the_effect_never_publishes_twice(fleet, tmp_path):
    async def main():
        runs = await fleet.runner()
        await runs.start(STATE, id="1")
        run = await fleet.killing_in("effect", runs.send("1", "approve"))
        assert run.status == "in_doubt" and "lost with its worker" in run.error
        return await runs.resolve("1", happened=True)

    assert asyncio.run(main()).status == "done" and len(p.effects(tmp_path)) == 1


@pytest.fixture
def tool_fleet(temporal_server, tmp_path):
    fleet = Fleet(temporal_server, tmp_path, "tool_worker")
    fleet.add(2)
    yield fleet
    fleet.kill()


def test_a_worker_killed_in_one_of_three_steps_leaves_only_that_in_doubt(
    tool_fleet, tmp_path
):
    module = build(*tool_worker.SPECS)
    state = module.State(calls=[f"trusted-{name}" for name in "abc"])

    async def main():
        runs = await tool_fleet.runner(remote(module))
        run = await tool_fleet.killing_in("effect trusted-b", runs.start(state, id="1"))
        assert places(run) == [("review[1]/act", "in_doubt")]
        assert "lost with its worker" in run.error
        return await runs.resolve("1", happened=True, update={"results": ["found"]})

    assert asyncio.run(main()).state.results == [
        "did trusted-a",
        "found",
        "did trusted-c",
    ]
    keys = [line.split()[-1] for line in p.effects(tmp_path)]
    assert len(keys) == len(set(keys)) == 3


def test_three_people_answer_around_a_worker_that_is_killed(tool_fleet, tmp_path):
    module = build(*tool_worker.SPECS)

    async def main():
        runs = await tool_fleet.runner(remote(module))
        seen = (await runs.start(module.State(), id="1")).version
        sending = runs.send("1", "approve", {"text": "B"}, at=B, version=seen)
        run = await tool_fleet.killing_in("call B", sending)
        doubt = ("review[1]/act", "in_doubt")
        assert places(run) == [(A, "waiting"), doubt, (C, "waiting")]
        await runs.send("1", "reject", at=C, version=seen)
        await runs.send("1", "approve", at=A, version=seen)
        return await runs.resolve("1", happened=False, retry=True)

    assert asyncio.run(main()).state.results == ["did a", "did B", "no c"]
    assert [line.split()[1] for line in p.effects(tmp_path)] == ["a", "B"]


def test_a_waiting_run_survives_a_restart_of_the_server_and_all_workers(tmp_path):
    async def start():
        return await (await fleet.runner()).start(STATE, id="1")

    async def approve(before):
        runs = await fleet.runner()
        assert await runs.get("1") == before
        return await runs.send("1", "approve", version=before.version)

    with Server(need("temporal"), tmp_path) as server, ExitStack() as stack:
        fleet = Fleet(server, tmp_path)
        stack.callback(fleet.kill)
        fleet.add(1)
        before = asyncio.run(start())
        fleet.kill()
        server.stop()
        server.start()
        fleet.add(1)
        assert asyncio.run(approve(before)).status == "done"
    assert calls(p.log(tmp_path)) == CALLS


@pytest.mark.soak
def test_200_runs_across_two_workers_have_one_effect_each(fleet, tmp_path):
    async def one(runs, id):
        await runs.start(STATE, id=id)
        return (await runs.send(id, "approve")).status

    async def main():
        runs = await fleet.runner()
        return await asyncio.gather(*(one(runs, str(number)) for number in range(200)))

    assert asyncio.run(main()) == ["done"] * 200
    assert len(set(p.effects(tmp_path))) == len(p.effects(tmp_path)) == 200
