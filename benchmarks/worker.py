"""A worker among 100,000 waiting runs: its CPU when idle, and how late its timers fire."""

import asyncio
import re
import sqlite3
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from importlib import import_module
from typing import Any

from benchmarks.building import ROOT, new_folder, succeed
from benchmarks.rendering import machine
from benchmarks.servers import postgres_server
from benchmarks.workload import NotMeasured

_RUNS, _TIMERS, _IDLE = 100_000, 50, 30  # the last is in seconds
_PAGE = ROOT / "docs/worker.md"
_SPEC = """
state: {patience: timedelta}
start: ask
nodes:
  ask: {on: {approve: done}, after: {delay: patience, to: expired}}
  done: {terminal: success, body: false}
  expired: {terminal: failure, body: false}
"""
_COPY = """
    WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
    INSERT INTO {runs} (graph, id, status, records, node, due, document)
    SELECT graph, %s, status, records, node, due + n, document FROM {runs}, numbers
"""
_HEADING = """\
| store | runner | idle, of one core | a timer is late by: median | at most | CPU at start-up |
| --- | --- | ---: | ---: | ---: | ---: |
"""


def _fill(module: Any, where: Any) -> None:
    """One real run that waits for a month, and copies of its row."""
    module.Runner(None, where).start(module.State(patience=timedelta(30)))
    id = "CAST(n AS TEXT)" + "::bytea" * isinstance(where, str)
    import_module("tests.postgres.admin").execute(where, _COPY % (_RUNS, id))


def _measure(module: Any, kind: str, where: Any) -> str:
    fired: dict[str, float] = {}

    def work(**options: object) -> None:
        runs = getattr(module, kind)(None, where, observe=observe)
        if (working := runs.work(**options)) is not None:
            asyncio.run(working)

    def observe(record: Any) -> None:
        fired[record.run_id] = time.time()

    began, cpu = time.monotonic(), time.process_time()
    work(until_idle=True)
    sweep, start_up = time.monotonic() - began, time.process_time() - cpu

    runs, stop = module.Runner(None, where), threading.Event()
    with ThreadPoolExecutor() as pool:
        worker = pool.submit(work, stop=stop)
        try:
            delays = [timedelta(seconds=0.5 + 0.21 * n) for n in range(_TIMERS)]
            timed = [runs.start(module.State(patience=x)) for x in delays]
            time.sleep(max(delays[-1].total_seconds(), sweep * 2) + 3)
            late = [fired[run.id] - run.due_at.timestamp() for run in timed]
            cpu = time.process_time()
            time.sleep(_IDLE)
            idle = (time.process_time() - cpu) / _IDLE
        finally:
            stop.set()
        worker.result()
    times = statistics.median(late), max(late), start_up
    return f"`{kind}` | {idle:.2%} | " + " | ".join(f"{x:.2f} s" for x in times)


def main() -> None:
    folder, table = new_folder(), _HEADING
    (folder / "waiting.yaml").write_text(_SPEC)
    succeed("gen", "build", ".", "-o", ".", "--target", "postgres", cwd=folder)
    module = import_module(f"{folder.name}.waiting")
    with postgres_server() as server:
        query = import_module("tests.postgres.admin").query
        [(postgres,)] = query(server.url, "SHOW server_version")
        stores = {
            f"SQLite {sqlite3.sqlite_version}": folder / "runs.db",
            f"Postgres {postgres.split()[0]}": server.new_url(),
        }
        for name, where in stores.items():
            _fill(module, where)
            for kind in ("Runner", "AsyncRunner"):
                print(
                    row := f"| {name} | {_measure(module, kind, where)} |", flush=True
                )
                table += f"{row}\n"
    table += f"\nMeasured with {machine()}.\n"
    old = re.compile(
        r"^\| store \| runner .*?^Measured with .*?\n", re.MULTILINE | re.DOTALL
    )
    _PAGE.write_text(old.sub(table, _PAGE.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    try:
        main()
    except NotMeasured as reason:
        print(f"The worker is not measured: {reason}")
