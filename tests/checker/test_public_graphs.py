"""Public workflows, restated as specs: refused as labelled, and then built and run."""

import dataclasses
import json
import sys
import typing
from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import pytest

from gen.emit import emit
from gen.model.node import Call, Goto
from tests.support import DATA, install, passed, write
from tests.tools import assert_clean

FILES = sorted((DATA / "graphs").glob("*.yaml"))


def expected(path):
    return set(path.read_text().split("\n")[0].split()[2:]) - {"clean"}


@pytest.fixture(scope="module")
def verdicts():
    """The graphs, each with its finding waived."""
    texts = [
        path.read_text().replace(
            "allow:\n",
            "allow:\n"
            + "".join(f"  {rule}: As in the original.\n" for rule in expected(path)),
        )
        for path in FILES
    ]
    return {verdict.graph.name: verdict for verdict in passed(*texts)}


def test_each_gives_the_findings_on_its_first_line(gen):
    findings = json.loads(gen("check", DATA / "graphs", "--format", "json").out)[
        "findings"
    ]
    assert len(FILES) == 13
    for path in FILES:
        assert {
            f["rule"] for f in findings if f["file"] == path.as_posix()
        } == expected(path)


def test_their_code_is_clean(verdicts, tmp_path):
    write(tmp_path / "public", emit(list(verdicts.values())))
    assert_clean(tmp_path, "public")


def sample(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if dataclasses.is_dataclass(hint):
        return hint(**{k: sample(v) for k, v in typing.get_type_hints(hint).items()})
    if origin is Sequence:
        # A message that asks for no tool lets the agent loop end.
        return [] if arguments[0].__name__ == "ToolCall" else [sample(arguments[0])] * 2
    if origin is Mapping:
        return {"key": sample(arguments[1])}
    if origin is typing.Literal:
        return arguments[0]
    return sample(arguments[0]) if arguments else {int: 2, bool: True}.get(hint, "text")


def scripted(verdicts, package, name):
    """Bodies that write a value to every field they may, and head for the exit."""
    module, bodies = sys.modules[f"{package}.{name}"], {}
    hints = typing.get_type_hints(module.State)
    for node in verdicts[name].graph.nodes.values():
        targets = [row.to.name for row in node.rows]
        for body in node.tasks:
            result = {ref.name: sample(hints[ref.name]) for ref in body.writes}
            if isinstance(node.exit, Goto):
                result = module.Command(
                    "end" if "end" in targets else targets[0], result
                )
            bodies[body.member] = lambda *_, result=result: result
            if isinstance(body, Call):
                bodies[body.member] = scripted(verdicts, package, body.graph.name)
    return SimpleNamespace(**bodies)


@pytest.mark.parametrize("name", [path.stem for path in FILES if path.stem != "tcp"])
def test_each_runs_to_its_success_terminal(verdicts, name):
    module = install([verdicts[name], *(v for k, v in verdicts.items() if k != name)])
    graph, nodes = verdicts[name].graph, scripted(verdicts, module.__package__, name)
    hints = typing.get_type_hints(module.State)
    given = [
        k for k, f in graph.fields.items() if f.default is None or f.reducer == "const"
    ]
    run = module.advance(
        module.start(module.State(**{k: sample(hints[k]) for k in given})), nodes
    )
    for _ in range(5):
        if run.status == "waiting":
            run = module.advance(module.step(run, module.events(run)[0]), nodes)
    assert (run.status, run.error) == ("done", "")
    assert module.loads(module.dumps(run)) == run


def test_tcp_opens_and_closes(verdicts):
    tcp = install([verdicts["tcp"]])
    run = tcp.step(tcp.start(), "passive open", {"passive": True})
    for event in ("SYN", "RST", "SYN", "ACK", "close", "ACK", "FIN", "timeout"):
        run = tcp.step(run, event)
    assert " ".join(run.visited) == (
        "CLOSED LISTEN SYN-RECEIVED LISTEN SYN-RECEIVED ESTABLISHED"
        " FIN-WAIT-1 FIN-WAIT-2 TIME-WAIT CLOSED"
    )
