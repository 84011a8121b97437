"""gebra and Agentproof, called through their public functions, with annotations and without."""

from dataclasses import replace
from typing import Any

import agentproof
import gebra
from agentproof.graph import extract_langgraph
from agentproof.graph.model import NodeKind
from gebra.verify import to_data, verify

from benchmarks.building import new_folder


def _variant(key: str, measure: str) -> str:
    return f'variant = {{ key = "{key}", measure = "{measure}" }}'


_IRREVERSIBLE = 'effects = ["irreversible"]'

# For each program, the nodes' entries in gebra's sidecar file. gebra trusts them, so only
# true ones are given. It infers the other reads and writes.
_CONTRACTS = {
    "cap_avoided": {"rewrite": _variant("rewrites", "3 - rewrites")},
    "counted_loop": {"write": _variant("revisions", "max_revisions - revisions")},
    "shrinking_list": {"execute": _variant("steps", "len(steps)")},
    "step_budget": {"agent": _variant("messages", "the steps that remain")},
    "person_in_loop": {"human_review": _variant("request", "the answers to come")},
    "email_before_interrupt": {"human_approval": _IRREVERSIBLE},
    "email_after_interrupt": {"human_approval": _IRREVERSIBLE},
    "tool_between_interrupts": {"human_approved_tools": _IRREVERSIBLE},
    "retried_payment": {"pay": _IRREVERSIBLE},
    "path_round_approval": {"pay": _IRREVERSIBLE},
    "parallel_sends": {"joke": "reads = []"},  # Its input comes from the `Send`.
}

# For each program, the nodes that Agentproof is told use a sensitive tool. It knows a
# person's node by "human" in its name. A node has one kind, so those that both ask and
# act are left as a person's.
_SENSITIVE = {"path_round_approval": {"pay": "transfer"}}


def with_gebra(name: str, graph: Any, annotated: bool) -> list[str]:
    contracts = _CONTRACTS.get(name, {}) if annotated else {}
    tables = [f"[nodes.{node}]\n{entry}\n" for node, entry in contracts.items()]
    sidecar = new_folder() / "gebra.toml"
    sidecar.write_text('schema = "gebra-sidecar-v1"\n' + "".join(tables))
    extracted = gebra.extract(graph, sidecar=sidecar)
    if refused := [x for x in extracted.warnings if "annotation" in x.code.value]:
        raise AssertionError(f"{name}: gebra did not take an annotation: {refused}")
    report = to_data(verify(extracted.ir))
    if report["gate"]["exit_code"] > 1:
        raise AssertionError(f"{name}: gebra reached no verdict: {report}")
    failures = [x["failure"] for x in report["properties"] if "failure" in x]
    others = [other for x in failures for other in x.get("co_failures", ())]
    return [x["property_condition"] for x in failures + others]


def with_agentproof(name: str, graph: Any, annotated: bool) -> list[str]:
    tools = _SENSITIVE.get(name, {}) if annotated else {}
    extracted = extract_langgraph(graph)
    nodes = tuple(
        replace(x, kind=NodeKind.TOOL, tools=(tools[x.id],)) if x.id in tools else x
        for x in extracted.nodes
    )
    report = agentproof.verify(
        replace(extracted, nodes=nodes),
        require_human=bool(tools),
        sensitive_tools=set(tools.values()),
    )
    return [x["check_id"] for x in report["structural"]["checks"] if not x["passed"]]
