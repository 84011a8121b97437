"""Workers as real processes, with real signals and kills, on each store."""

import json
import signal
import subprocess
import sys
from collections import Counter

import pytest

from tests.durable import processes as p
from tests.durable.test_worker import JOB, until
from tests.postgres.server import PASSWORD, Server
from tests.support import BIN, ENV, edit, run, succeed, write

BODIES = """
import asyncio, os, signal, time
from pathlib import Path

def do(node, state):
    with open("log", "a") as log:
        log.write(f"{node} {state.name}\\n")
    if state.name == "killer":
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGKILL)
    while state.name == f"held-in-{node}" and not Path("go").exists():
        time.sleep(0.005)
    time.sleep(0.3 * state.name.startswith("slow") * (node == "prepare"))

class Sync:
    def prepare(self, state): do("prepare", state)
    def pay(self, state, key): do("pay", state)
    def ship(self, state): do("ship", state)
    def expire(self, state): do("expire", state)

class Async(Sync):
    async def prepare(self, state): await asyncio.to_thread(do, "prepare", state)
    async def pay(self, state, key): await asyncio.to_thread(do, "pay", state)
"""
START = """
import sys, bodies
from generated import job
runs = job.Runner(bodies.Sync(), sys.argv[1])
for id in sys.argv[2:]:
    is_approved = id.endswith("pay")
    runs.start(job.State(name=id), id=id, advance=False)
    if is_approved:
        nothing = type("Nothing", (bodies.Sync,), {"prepare": lambda *_: None})
        job.Runner(nothing(), sys.argv[1]).resume(id)
        runs.send(id, "approve", advance=False)
"""
PROGRAMS = {
    "sync": """
before = [signal.getsignal(x) for x in (signal.SIGTERM, signal.SIGINT)]
job.Runner(bodies.Sync(), "runs.db").work()
assert before == [signal.getsignal(x) for x in (signal.SIGTERM, signal.SIGINT)]
""",
    "async": """
asyncio.run(job.AsyncRunner(bodies.Async(), "runs.db").work())
assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
""",
    "in the background": """
async def main():
    task = asyncio.create_task(job.AsyncRunner(bodies.Async(), "runs.db").work())
    await asyncio.sleep(600)
asyncio.run(main())
""",
    "beside a server's handler": """
async def main():
    signalled = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, signalled.set)
    task = asyncio.create_task(job.AsyncRunner(bodies.Async(), "runs.db").work())
    await signalled.wait()
    task.cancel()
    await asyncio.wait([task])
asyncio.run(main())
""",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write(folder, {"specs/job.yaml": edit(JOB, "1h", "7d"), "bodies.py": BODIES})
    succeed("gen", "build", "--target", "postgres", cwd=folder)
    return folder


class Site:
    def __init__(self, folder):
        self.folder, self.db, self.processes = folder, "runs.db", []

    def start(self, *ids):
        succeed(sys.executable, "-c", START, self.db, *ids, cwd=self.folder)

    def launch(self, *command):
        with (self.folder / "errors").open("a") as errors:
            options = {"cwd": self.folder, "env": ENV, "stderr": errors}
            self.processes.append(subprocess.Popen(command, **options))
        return self.processes[-1]

    def worker(self, nodes, *options):
        words = ("--nodes", f"bodies:{nodes}", "--db", self.db, *options)
        return self.launch(BIN / "gen", "worker", *words)

    def program(self, text):
        imports = "import asyncio, signal, bodies\nfrom generated import job\n"
        return self.launch(sys.executable, "-c", imports + text)

    def reach(self, line):
        until(lambda: line in p.log(self.folder))

    def let_go(self):
        (self.folder / "go").touch()

    def errors(self):
        return (self.folder / "errors").read_text()

    def runs(self):
        words = ("gen", "runs", "list", "--json", "--db", self.db)
        listed = json.loads(succeed(*words, cwd=self.folder))
        return {x["id"]: (x["current"], x["status"]) for x in listed}


@pytest.fixture
def site(built, tmp_path):
    for name in ("specs", "generated", "bodies.py"):
        (tmp_path / name).symlink_to(built / name)
    yield (site := Site(tmp_path))
    for process in site.processes:
        process.kill()
        process.wait()


def signal_during_the_payment(site, process, number):
    site.reach("pay held-in-pay")
    process.send_signal(number)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.7)
    site.let_go()
    code = process.wait(60)
    assert site.runs() == {"held-in-pay": ("ship", "ready")}
    return code


@pytest.mark.parametrize("nodes", ["Sync", "Async"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains_the_command(site, nodes, number):
    site.start("held-in-pay")
    assert signal_during_the_payment(site, site.worker(nodes), number) == 0
    assert site.errors() == "Working on the runs of `job` in runs.db.\n"


@pytest.mark.parametrize("name", PROGRAMS)
def test_sigterm_drains_a_program(site, name):
    site.start("held-in-pay")
    code = signal_during_the_payment(site, site.program(PROGRAMS[name]), signal.SIGTERM)
    assert (code, site.errors()) == (-signal.SIGTERM * ("background" in name), "")


@pytest.mark.parametrize("nodes", ["Sync", "Async"])
def test_the_command_ends_when_the_drain_is_over(site, nodes):
    site.start("held-in-pay")
    process = site.worker(nodes, "--drain", "0.1")
    site.reach("pay held-in-pay")
    process.terminate()
    assert process.wait(60) == 0
    assert "run 'held-in-pay': its node is still under way" in site.errors()
    assert site.runs() == {"held-in-pay": ("pay", "in_doubt")}


def test_a_worker_takes_over_from_one_that_was_killed(site):
    site.start("held-in-prepare")
    first = site.worker("Sync")
    site.reach("prepare held-in-prepare")
    site.worker("Async")
    until(lambda: site.errors().count("Working") == 2)
    first.kill()
    until(lambda: len(p.log(site.folder)) == 2)
    site.let_go()
    until(lambda: site.runs() == {"held-in-prepare": ("ask", "waiting")})


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_processes_that_share_a_store_do_nothing_twice(site, store, request):
    if store == "postgres":
        site.db = request.getfixturevalue("url")
    site.start(*(f"slow{n}" for n in range(30)), *(f"{n}pay" for n in range(30)))
    workers = [site.worker(x, "--until-idle") for x in ("Sync", "Async", "Sync")]
    assert [worker.wait(120) for worker in workers] == [0, 0, 0]
    assert len(p.log(site.folder)) == len(set(p.log(site.folder))) == 90
    assert Counter(x for _, x in site.runs().values()) == {"waiting": 30, "done": 30}
    assert PASSWORD not in site.errors()


@pytest.mark.parametrize(
    "program",
    [
        'job.Runner(bodies.Sync(), "runs.db").work(until_idle=True)',
        """
async def main():  # two workers in one process
    runners = [job.AsyncRunner(bodies.Async(), "runs.db") for _ in range(2)]
    await asyncio.gather(*(runs.work(until_idle=True) for runs in runners))
asyncio.run(main())
""",
    ],
    ids=["one worker", "two workers"],
)
def test_a_run_that_kills_its_process_fails_alone(site, program):
    others = [f"slow{n}" for n in range(4)]
    site.start("killer", *others)
    codes = [site.program(program).wait(120) for _ in range(11)]
    assert codes == [-signal.SIGKILL] * 10 + [0]
    waiting = dict.fromkeys(others, ("ask", "waiting"))
    assert site.runs() == waiting | {"killer": ("failed", "failed")}
    calls = Counter(p.log(site.folder))
    assert max(calls[f"prepare {id}"] for id in others) <= 3


def test_a_worker_outlasts_a_restart_of_postgres(site):
    with Server() as server:
        site.db = server.new_url()
        site.start("held-in-prepare")
        worker = site.worker("Sync")
        site.reach("prepare held-in-prepare")
        server.stop()
        until(lambda: "waiting for its store" in site.errors())
        site.let_go()
        server.start()
        site.start("later")
        until(lambda: set(site.runs().values()) == {("ask", "waiting")})
        worker.terminate()
        assert worker.wait(60) == 0
    assert PASSWORD not in site.errors() and "Traceback" not in site.errors()


def test_the_command_finds_its_graph_or_asks_for_it(tmp_path):
    other = "{start: a, on_error: b, nodes: {a: {terminal: success}, b: {terminal: failure, body: false}}}"
    write(tmp_path, {"specs/job.yaml": JOB, "specs/other.yaml": other})
    write(tmp_path, {"specs/twin.yaml": other, "bodies.py": BODIES})
    write(tmp_path, {"small.py": "def a(state): pass"})
    succeed("gen", "build", cwd=tmp_path)

    def worker(words):
        result = run("gen", "worker", "--until-idle", *words.split(), cwd=tmp_path)
        assert "Traceback" not in result.stderr
        return result.returncode, result.stderr

    for words, code, text in [
        ("--nodes bodies:Sync", 0, "runs of `job`"),
        ("--nodes small", 2, "give --graph `other` or `twin`"),
        ("--nodes small --graph twin", 0, "runs of `twin`"),
        ("--nodes small --spec specs/job.yaml", 2, "lacks a body for `prepare`"),
        ("--graph job", 2, "give --nodes"),
        ("--nodes missing", 2, "cannot load --nodes missing"),
        ("--nodes bodies:Sync --db nowhere/runs.db", 2, "cannot be opened"),
        ("--concurrency 0", 2, "--concurrency"),
        ("--drain nan", 2, "--drain"),
    ]:
        status, said = worker(words)
        assert (status, text in said) == (code, True), said
    write(tmp_path, {"specs/job.yaml": edit(JOB, "1h", "2h")})
    assert "To mend, run: gen build" in worker("--nodes bodies:Sync")[1]
