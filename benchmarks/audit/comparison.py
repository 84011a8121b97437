"""What each tool says of each program."""

import json
from typing import NamedTuple

from benchmarks.audit.cases import BEYOND, FAULTY, SOUND, Case
from benchmarks.audit.peers import with_agentproof, with_gebra
from benchmarks.audit.running import load
from benchmarks.building import command

_PEERS = {
    "gebra": (with_gebra, False),
    "gebra, annotated": (with_gebra, True),
    "Agentproof": (with_agentproof, False),
    "Agentproof, annotated": (with_agentproof, True),
}
TOOLS = ("gen audit", *_PEERS)

_IMPORT_FAILS = "import fails"
# Any finding in a faulty program counts as finding its fault, but for these.
_UNRELATED = {("parallel_sends", "read-key-never-written-on-path")}


class Verdict(NamedTuple):
    words: str
    is_right: bool


class Row(NamedTuple):
    case: Case
    verdicts: list[Verdict]  # in the order of `TOOLS`


class Group(NamedTuple):
    title: str
    rows: list[Row]

    @property
    def scores(self) -> list[int]:
        """How many programs each tool is right about."""
        columns = zip(*(row.verdicts for row in self.rows))
        return [sum(x.is_right for x in column) for column in columns]


def _with_gen(case: Case) -> list[str]:
    result = command("gen", "audit", "--format", "json", case.path)
    if result.returncode > 1:
        raise AssertionError(result.stdout + result.stderr)
    return [x["rule"] for x in json.loads(result.stdout)["findings"]]


def _with_peers(case: Case) -> list[list[str]]:
    try:
        graph = load(case.name)
    except NameError:
        return [[_IMPORT_FAILS]] * len(_PEERS)
    return [peer(case.name, graph, annotated) for peer, annotated in _PEERS.values()]


def _verdict(case: Case, findings: list[str]) -> Verdict:
    if findings == [_IMPORT_FAILS]:
        return Verdict(_IMPORT_FAILS, case not in SOUND)
    if any((case.name, x) not in _UNRELATED for x in findings) and case not in SOUND:
        return Verdict("found", True)
    if findings:
        return Verdict("false alarm", False)
    return Verdict("quiet", True) if case in SOUND else Verdict("missed", False)


def _row(case: Case) -> Row:
    if not case.outcome.is_seen_in(seen := case.run()):
        raise AssertionError(f"{case.name}: not '{case.outcome.words}', but {seen}")
    findings = [_with_gen(case), *_with_peers(case)]
    print(f"  {case.name}:", {k: x for k, x in zip(TOOLS, findings) if x}, flush=True)
    return Row(case, [_verdict(case, x) for x in findings])


def compare() -> list[Group]:
    groups = {
        "faults that gen has a rule for": FAULTY,
        "faults chosen for the peers": BEYOND,
        "sound programs": SOUND,
    }
    return [Group(title, list(map(_row, cases))) for title, cases in groups.items()]
