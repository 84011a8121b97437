"""New processes: importing the output, and building a small project and a large spec."""

from functools import partial

from benchmarks.building import ROOT, new_folder, succeed
from benchmarks.timing import race

_ROUNDS = 9
_LANGGRAPH_GEN_SPEC = """
name: capstone
nodes: [{name: research}, {name: draft}, {name: review}, {name: approval}, {name: publish}]
edges:
  - {from: __start__, to: research}
  - {from: research, to: draft}
  - {from: draft, to: review}
  - {from: review, condition: judge, paths: [draft, approval]}
  - {from: approval, condition: decide, paths: [publish, draft]}
  - {from: publish, to: __end__}
"""


def importing() -> dict[str, float]:
    statements = {
        "gen": "import generated.capstone",
        "gen, and a first call": "import generated.capstone as c; c.start(c.State(question='q'))",
        "dataclasses and typing": "import dataclasses, typing",
        "LangGraph": "import langgraph.graph",
    }
    rivals = {k: partial(succeed, "python", "-c", x) for k, x in statements.items()}
    return race(rivals, rounds=31)


def building() -> dict[str, float]:
    folder = new_folder()
    (folder / "spec.yaml").write_text(_LANGGRAPH_GEN_SPEC)
    rivals = {
        "gen": lambda: succeed("gen", "build", "specs/", "-o", new_folder(), cwd=ROOT),
        "langgraph-gen": lambda: succeed("langgraph-gen", "spec.yaml", cwd=folder),
    }
    return race(rivals, rounds=_ROUNDS)


def machine(nodes: int) -> str:
    """Two edges from each node, and a limited loop in every ten."""
    lines = ["kind: machine", "start: n0", "nodes:"]
    for i in range(nodes):
        limit = f"limit: {{max: 3, else: n{nodes}}}, " if i % 10 == 0 else ""
        other = i - 9 if i % 10 == 9 else min(i + 2, i - i % 10 + 9, nodes)
        lines.append(f"  n{i}: {{{limit}on: {{go: n{i + 1}, skip: n{other}}}}}")
    return "\n".join([*lines, f"  n{nodes}: {{terminal: success}}", ""])


def large() -> dict[str, float]:
    folder = new_folder()
    (folder / "large.yaml").write_text(machine(5000))
    parse = "import gen.cli, yaml; yaml.load(open('large.yaml'), yaml.CSafeLoader)"
    rivals = {
        "parse and start": lambda: succeed("python", "-c", parse, cwd=folder),
        "gen check": lambda: succeed("gen", "check", "large.yaml", cwd=folder),
        "gen build": lambda: succeed(
            "gen", "build", "large.yaml", "-o", new_folder(), cwd=folder
        ),
    }
    return race(rivals, rounds=5)
