"""Measure everything in one run, and write the page of figures and its chart.

`python -m benchmarks NAME...` measures and prints only those parts, and writes nothing.
A new workload gets a line here, its targets in targets.py, and its method in
page.md.jinja.
"""

import argparse
import sqlite3
from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    chart,
    checker,
    compiler,
    each,
    machines,
    mistakes,
    runs,
    scaling,
    throughput,
)
from benchmarks.audit import section as audit_section
from benchmarks.building import new_folder
from benchmarks.chat import turns
from benchmarks.mistakes import ours, with_burr, with_langgraph, with_statemachine
from benchmarks.profiles import profile
from benchmarks.rendering import PAGE, duration, machine, render
from benchmarks.targets import TARGETS, Costs
from benchmarks.workflows import ours as our_workflows
from benchmarks.workload import NotMeasured, Workload

_WORKLOADS = {
    "event": Workload("One event on a live machine", machines.measure, machines.ours),
    "capstone": Workload(
        "A capstone run, per node", runs.capstone, our_workflows.capstone
    ),
    "dice": Workload("A dice run, per node", runs.dice, our_workflows.dice),
    "saved": Workload(
        "A saved capstone run, per node",
        runs.saved,
        lambda: our_workflows.saved(new_folder() / "db"),
    ),
    **turns.WORKLOADS,
    "each": Workload(
        "A saved `each` of 10,000 items",
        partial(each.measure, is_async=False),
        partial(each.saved, is_async=False),
    ),
    "each-async": Workload(
        "The same `each` on `AsyncRunner`",
        partial(each.measure, is_async=True),
        partial(each.saved, is_async=True),
    ),
    "postgres": Workload(
        "Four processes on Postgres",
        throughput.direct,
        throughput.profiled,
        throughput.rate,
    ),
    "queued": Workload(
        "Four workers of a queue on Postgres",
        throughput.queued,
        throughput.profiled,
        throughput.rate,
    ),
    "import": Workload("A new process that imports", compiler.importing),
    "build": Workload("A build", compiler.building),
    "large": Workload("5,000 nodes and 10,000 edges", compiler.large),
}
_TOOLS = ("matplotlib", "pytest")  # in requirements.txt, and no peers
_CHARTED = ("event", "capstone", "saved")
_LIBRARIES = {
    "gen": ours,
    "LangGraph": with_langgraph,
    "Burr": with_burr,
    "python-statemachine": with_statemachine,
}


def _mistakes() -> str:
    caught = {name: mistakes.judge_all(x) for name, x in _LIBRARIES.items()}
    return render("mistakes/section.md.jinja", mistakes=mistakes, caught=caught)


# The parts of the page that have a table of their own. Each returns its Markdown.
_SECTIONS: dict[str, Callable[[], str]] = {
    "mistakes": _mistakes,
    "audit": audit_section.measure,
    "checker": lambda: render("checker.md.jinja", checks=checker.measure()),
    "scale": scaling.section,
}


def _measure(names: Iterable[str]) -> tuple[Costs, dict[str, str]]:
    """The costs, and the Markdown of each part of the page."""
    costs, sections, left_out = {}, {}, {}
    for name in names:
        print(f"Measuring {name}", flush=True)
        if name in _SECTIONS:
            sections[name] = _SECTIONS[name]()
            continue
        try:
            costs[name] = _WORKLOADS[name].measure()
        except NotMeasured as reason:
            print(f"Not measured: {reason}", flush=True)
            left_out[name] = str(reason)
    if costs:
        sections["speed"] = _speed(costs, left_out)
    return costs, sections


def _speed(costs: Costs, left_out: dict[str, str]) -> str:
    """The figures, the targets, and a profile of each workload that missed one."""
    targets = [target for target in TARGETS if target.work in costs]
    missed = {target.work for target in targets if not target.is_met(costs)}
    profiles = {
        name: profile(workload.profiled())
        for name, workload in _WORKLOADS.items()
        if name in missed and workload.profiled
    }
    return render(
        "speed.md.jinja",
        workloads=_WORKLOADS,
        costs=costs,
        targets=targets,
        left_out=left_out,
        profiles=profiles,
    )


def _setting() -> str:
    pins = Path(__file__).with_name("requirements.txt").read_text().split()
    names = [pin.split("==")[0].split("[")[0] for pin in pins]
    peers = [f"{name} {version(name)}" for name in names if name not in _TOOLS]
    return f"{machine()}, SQLite {sqlite3.sqlite_version}; {', '.join(peers)}"


def _write_page(costs: Costs, sections: dict[str, str]) -> None:
    page = render("page.md.jinja", setting=_setting(), **sections)
    PAGE.write_text(page + "\n", "utf-8")
    titles = {name: _WORKLOADS[name].title for name in _CHARTED}
    chart.draw(costs, titles, duration, PAGE.with_suffix(".svg"))
    print("Wrote docs/benchmarks.md.")


def main() -> None:
    known = [*_WORKLOADS, *_SECTIONS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no benchmark is named {unknown[0]}; try {', '.join(known)}")
    costs, sections = _measure(names or known)
    if not names:
        _write_page(costs, sections)
        return
    for text in sections.values():
        print(f"\n{text}")


if __name__ == "__main__":
    main()
