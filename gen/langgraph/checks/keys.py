"""`undeclared-key`: a key that is written and dropped, or read and never there."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from gen.diagnostics.findings import Finding
from gen.langgraph.checks.conditions import possible
from gen.langgraph.checks.missed_reads import Miss, missed_reads
from gen.langgraph.checks.reporting import Suggester, finding, is_within
from gen.langgraph.checks.state import State, is_by_command
from gen.langgraph.model import Graph, Node, Write
from gen.langgraph.python.files import File
from gen.langgraph.python.trace import Read
from gen.langgraph.python.values import Key, Mapping


def check(graph: Graph) -> Iterator[Finding]:
    state = State(graph)
    misses, passed_on, report = missed_reads(state), _passed_on(state), _Report(state)
    for key, writers in state.writers.items():
        if state.declared is None or key in state.declared or key.startswith("__"):
            continue
        lost = [
            (node, write)
            for node, write in writers
            if key in misses
            or passed_on.isdisjoint([(node.name, key), (node.name, None)])
            or is_by_command(node.body, write)
            if possible(write.when)
        ]
        if lost:
            yield report.dropped(key, lost, misses.pop(key, []))
    for key, found in misses.items():
        by_cause = defaultdict(list)
        for miss in found:
            by_cause[report.cause(key, miss)].append(miss)
        for (cause, advice), same in by_cause.items():
            yield report.missed(key, same, cause, advice)


def _passed_on(state: State) -> set[tuple[str, str | None]]:
    """Each node, with each key of its result that its own router uses. None is any key."""
    found: set[tuple[str, str | None]] = set()
    for router in filter(state.sees_result, state.graph.routers):
        body = router.body
        found |= {(router.source, read.key) for read in body.reads}
        sends_it = any(
            isinstance(x.payload, Mapping) and x.payload.rest for x in body.routes
        )
        if body.hands_on_state or sends_it or not body.followed:
            found.add((router.source, None))
    return found


def _are_alternatives(one: Read, other: Read) -> bool:
    """`get("a") or get("b")`, or `get("a", get("b"))`."""
    both = {one.place.node, other.place.node}
    return any(both <= chain for chain in _or_chains(one.place.file)) or any(
        isinstance(first.default, Key) and first.default.name == second.key
        for first, second in ((one, other), (other, one))
    )


@lru_cache(maxsize=16)
def _or_chains(file: File) -> list[set[ast.AST]]:
    """The parts of each `a or b`. A condition cannot tell that from two `if`s."""
    every = (x for x in ast.walk(file.tree) if isinstance(x, ast.BoolOp))
    return [set(ast.walk(x)) for x in every if isinstance(x.op, ast.Or)]


class _Report:
    def __init__(self, state: State) -> None:
        self.state, self.near = state, Suggester(state.fields)
        graph = state.graph
        # A node that was not read may have a schema of its own, with more keys.
        gaps = {gap.place for gap in graph.gaps}
        unread = (
            x for x in graph.nodes.values() if not (x.body.followed or x.subgraph)
        )
        self.may_declare_more = graph.may_lack_nodes or any(
            x.place in gaps for x in unread
        )

    def dropped(
        self, key: str, writers: list[tuple[Node, Write]], misses: list[Miss]
    ) -> Finding:
        (node, write), *others = writers
        message = f"`{node.name}` writes `{key}`, which no schema declares, so LangGraph drops it"
        if misses:
            message += f"; {misses[0].who} reads it, and {misses[0].outcome}"
        also = {x.place: "written here too" for _, x in others}
        also |= {x.read.place: "read here" for x in misses}
        return finding(
            "undeclared-key",
            write.place,
            message,
            self._declaring(key),
            node.name,
            also=[(remark, place) for place, remark in also.items()],
            warns=self.may_declare_more and not misses and not self.near(key),
        )

    def missed(self, key: str, misses: list[Miss], cause: str, advice: str) -> Finding:
        first, *others = sorted(misses, key=self._is_harmless)
        return finding(
            "undeclared-key",
            first.read.place,
            f"{first.who} reads `{key}`, which {cause}, so {first.outcome}",
            advice,
            first.node,
            also=[
                ("read here too", x)
                for x in dict.fromkeys(x.read.place for x in others)
            ],
            warns=self._is_harmless(first),
        )

    def cause(self, key: str, miss: Miss) -> tuple[str, str]:
        """Why the key is not there, and what to do."""
        reader = miss.inside or miss.reader
        if isinstance(reader, Node) and reader.name not in self.state.entered:
            return (
                f"no `Send` to `{reader.name}` has in its payload",
                "add it to the payload, which the node is given in place of the state",
            )
        if key in self.state.fields and (schema := self.state.schema_of(reader)):
            return (
                f"its input schema `{schema.name}` lacks",
                f"declare `{key}` there, or annotate the state with a schema that has it",
            )
        who = (
            "the parent graph does not declare" if miss.inside else "no schema declares"
        )
        return who, self._declaring(key)

    def _is_harmless(self, miss: Miss) -> bool:
        """A key that nothing sets may only be asked after, be one of two spellings that
        are tried, or be read by a helper that serves other states too."""
        read, body, state = miss.read, miss.reader.body, self.state
        if miss.raises:
            return False
        given = state.given_to(miss.reader) or ()
        if any(x.key in given and _are_alternatives(read, x) for x in body.reads):
            return True
        if read.key in state.writers or read.key in (state.input_keys or ()):
            return False
        if isinstance(read.place.node, ast.Compare):
            return True
        function = body.definition
        return isinstance(miss.reader, Node) and not is_within(read.place, function)

    def _declaring(self, key: str) -> str:
        home = self.state.graph.state
        declare = f"declare `{key}` in `{home.name}`" if home else f"declare `{key}`"
        if home and home.name == "MessagesState":
            declare = f"declare `{key}` in a subclass of `MessagesState`"
        near = self.near(key)
        return f"did you mean `{near}`? If not, {declare}" if near else declare
