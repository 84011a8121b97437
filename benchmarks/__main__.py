"""Measure everything in one run, and write the page of figures and its chart."""

import sqlite3
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from benchmarks import chart, checker, compiler, machines, mistakes, runs, scaling
from benchmarks.audit import section as audit_section
from benchmarks.building import new_folder
from benchmarks.mistakes import ours, with_burr, with_langgraph, with_statemachine
from benchmarks.profiles import profile
from benchmarks.rendering import PAGE, duration, machine, render
from benchmarks.targets import SCALING, TARGETS
from benchmarks.timing import Work
from benchmarks.workflows import ours as our_workflows

_HERE = Path(__file__).parent
_WORKS: dict[str, tuple[str, Callable[[], dict[str, float]]]] = {
    "event": ("One event on a live machine", machines.measure),
    "capstone": ("A capstone run, per node", runs.capstone),
    "dice": ("A dice run, per node", runs.dice),
    "saved": ("A saved capstone run, per node", runs.saved),
    "import": ("A new process that imports", compiler.importing),
    "build": ("A build", compiler.building),
    "large": ("5,000 nodes and 10,000 edges", compiler.large),
}
_PROFILED: dict[str, Callable[[], Work]] = {
    "event": machines.ours,
    "capstone": our_workflows.capstone,
    "dice": our_workflows.dice,
    "saved": lambda: our_workflows.saved(new_folder() / "db"),
}
_LIBRARIES = {
    "gen": ours,
    "LangGraph": with_langgraph,
    "Burr": with_burr,
    "python-statemachine": with_statemachine,
}


def _setting() -> str:
    names = [x.split("==")[0] for x in (_HERE / "requirements.txt").read_text().split()]
    peers = [f"{name} {version(name)}" for name in names if name != "matplotlib"]
    return f"{machine()}, SQLite {sqlite3.sqlite_version}; {', '.join(peers)}"


def main() -> None:
    times = {}
    for work, (title, measure) in _WORKS.items():
        print(title, flush=True)
        times[work] = measure()
    titles = {work: title for work, (title, _) in _WORKS.items()}
    missed = {target.work for target in TARGETS if not target.is_met(times)}
    print("The checker, scaling, the design mistakes and the audit", flush=True)
    page = render(
        "page.md.jinja",
        setting=_setting(),
        times=times,
        titles=titles,
        targets=TARGETS,
        profiles={k: profile(make()) for k, make in _PROFILED.items() if k in missed},
        checks=checker.measure(),
        scaling=scaling.measure(),
        most=SCALING,
        saved=scaling.saved_at_scale(),
        mistakes=mistakes,
        caught={name: mistakes.judge_all(x) for name, x in _LIBRARIES.items()},
        audit=audit_section.measure(),
    )
    PAGE.write_text(page + "\n", "utf-8")
    charted = {work: titles[work] for work in ("event", "capstone", "saved")}
    chart.draw(times, charted, duration, PAGE.with_suffix(".svg"))
    print(f"Wrote docs/benchmarks.md. Missed: {', '.join(sorted(missed)) or 'nothing'}")


if __name__ == "__main__":
    main()
