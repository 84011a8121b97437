"""`gen audit` as a new process, on a made repository of 1,000 files."""

import json
import shutil
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.audit.cases import CASES
from benchmarks.audit.running import PROGRAMS
from benchmarks.building import ROOT, command, new_folder
from benchmarks.timing import race

FILES = 1000
_COPIES = (4, 35)  # of the programs' package. The larger nearly fills the repository.
_ROUNDS = 3


class Result(NamedTuple):
    lines: int
    graphs: int
    findings: int
    seconds: float


def _make(copies: int) -> Path:
    """Copies of the programs, and then of gen's runtime as ordinary code."""
    folder = new_folder()
    for number in range(copies):
        shutil.copytree(PROGRAMS, folder / f"agents{number}")
    missing = FILES - len(list(folder.rglob("*.py")))
    ordinary = sorted((ROOT / "gen" / "runtime").rglob("*.py"))
    for number, path in enumerate(islice(cycle(ordinary), missing)):
        package = folder / f"library{number // 50}"
        package.mkdir(exist_ok=True)
        shutil.copy(path, package / f"module{number}.py")
    return folder


def _measure(copies: int) -> Result:
    folder = _make(copies)
    graphs, findings = copies * len(CASES), copies * sum(len(x.marks) for x in CASES)

    def audit() -> None:
        report = json.loads(command("gen", "audit", "--format", "json", folder).stdout)
        if (len(report["graphs"]), len(report["findings"])) != (graphs, findings):
            raise AssertionError(f"not {graphs} graphs and {findings} findings")

    lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))
    return Result(lines, graphs, findings, race({"": audit}, rounds=_ROUNDS)[""])


def measure() -> list[Result]:
    return [_measure(copies) for copies in _COPIES]
