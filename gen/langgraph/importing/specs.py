"""One graph's spec: its decisions, and its text."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

from gen.analysis.search import cycles
from gen.emit.templating import render
from gen.langgraph.importing.choices import TooMany, open_bodies
from gen.langgraph.importing.datatypes import ANYTHING
from gen.langgraph.importing.layout import Layout
from gen.langgraph.importing.notes import Note
from gen.langgraph.importing.problems import problems, unread_nodes
from gen.langgraph.importing.state import OWN_FIELDS
from gen.langgraph.importing.steps import Steps
from gen.names import listing, printable, quoted

_WIDTH = 100
_PLAIN = re.compile(r"[A-Za-z_]\w*(\.\w+)*", re.ASCII)
_WORDS = ("null", "true", "false", "yes", "no", "on", "off", "y", "n", "nan", "inf")


class Spec:
    def __init__(self, name: str, layout: Layout, is_called: bool) -> None:
        self.name, self.layout, self._is_called = name, layout, is_called
        graph = layout.graph
        found = list(problems(graph, layout.state, is_called))
        self.general = [
            Note(
                f"`{node.name}` could not be read, so it may write any field, and fails "
                "if it pauses or goes elsewhere. Narrow its `writes`",
                node.place,
            )
            for node in unread_nodes(graph)
        ]
        self.general += (
            Note(
                f"{gap.why}, so its `goto` lists every node. Give the function a "
                "`Literal` hint and import it again, or remove those that it never takes",
                gap.place,
            )
            for gap in open_bodies(graph).values()
        )
        try:
            steps = Steps(graph)
        except TooMany:
            why = "too many different sets of nodes can run at once to write them out"
            found.append(Note(why, graph.place))
        else:
            layout.lay_out(steps)
            reached = {name for step in steps.moves for name in step.members}
            self.general += (
                Note(f"nothing reaches `{name}`, so it is left out", node.place)
                for name, node in graph.nodes.items()
                if name not in reached
            )
        layout.end()
        self.problems = list(dict.fromkeys(found + layout.problems))
        self._mark_loops()

    @property
    def decisions(self) -> list[Note]:
        nodes = self.layout.nodes.values()
        return self.general + [note for node in nodes for note in node.decisions]

    def _mark_loops(self) -> None:
        nodes = self.layout.nodes
        for loop in cycles(nodes, lambda name: nodes[name].targets):
            names = [name for name in nodes if name in loop]
            text = (
                f"{listing(names)} can repeat. Add each `limit` that `gen check` asks "
                f"for, as in `limit: {{max: N, else: {self.layout.failed}}}`"
            )
            nodes[names[0]].decisions.append(Note(text, nodes[names[0]].place))

    def _own_fields(self) -> dict[str, dict[str, Any]]:
        used = {"holds_none", *(("task", "result") * self._is_called)}
        for node in self.layout.nodes.values():
            used.update(node.keys.get("writes", ()))
        if "interrupt_value" in used:
            used.add("resume_value")
        return {name: entry for name, entry in OWN_FIELDS.items() if name in used}

    def text(self) -> str:
        layout, own = self.layout, self._own_fields()
        fields = {key.field: key.entry for key in layout.state.keys.values()}
        kinds = (entry["type"] for entry in (fields | own).values())
        events = {"resume": {"value": {"type": ANYTHING, "default": None}}}
        nodes = [
            (_comments(node.decisions, 2), _scalar(name), list(_block(node.keys)))
            for name, node in layout.nodes.items()
        ]
        return render(
            "import/spec.yaml",
            name=_scalar(self.name),
            source=printable(repr(layout.graph.place)),
            decisions=_comments(self.general, 0),
            problems=[_scalar(str(note)) for note in self.problems],
            types=_lines(layout.state.types.imports(kinds)),
            events=_lines(events) if "resume_value" in own else [],
            fields=_lines(fields),
            own_fields=_lines(own),
            start=_scalar(layout.start),
            failed=_scalar(layout.failed),
            nodes=nodes,
        )


def _comments(decisions: list[Note], indent: int) -> list[str]:
    return [
        line
        for note in decisions
        for line in textwrap.wrap(
            f"DECIDE: {printable(note.text)}.",
            _WIDTH - indent - 2,
            break_long_words=False,
            break_on_hyphens=False,
        )
    ]


def _block(keys: dict[str, Any]) -> Iterator[str]:
    for key, value in keys.items():
        if key in ("parallel", "call"):
            yield f"{key}:"
            yield from (f"  {line}" for line in _lines(value))
        else:
            yield f"{key}: {_flow(value)}"


def _lines(mapping: dict[str, Any]) -> list[str]:
    return [f"{_scalar(key)}: {_flow(value)}" for key, value in mapping.items()]


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_lines(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    return _scalar(value)


def _scalar(value: object) -> str:
    """Text stays text, in gen's reading of YAML and in an editor's."""
    if isinstance(value, str):
        is_plain = _PLAIN.fullmatch(value) and value.lower() not in _WORDS
        return value if is_plain else quoted(value, '"')
    if isinstance(value, float) and "." not in repr(value):
        return repr(value).replace("e", ".0e")
    return "null" if value is None else repr(value).lower()
