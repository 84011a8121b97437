"""`undeclared-key`: a key that is written and dropped, or read and never there."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.langgraph.checks.conditions import possible, terms
from gen.langgraph.checks.reporting import finding
from gen.langgraph.checks.state import State, is_by_command
from gen.langgraph.model import Body, Graph, Node, Router, Schema, Write
from gen.langgraph.python.statements import RAISED
from gen.langgraph.python.trace import Read
from gen.langgraph.python.values import Class, Key, Unknown, text_of
from gen.names import nearest

_MODEL_METHODS = ("json", "schema", "schema_json", "construct", "validate", "get")
_LIKENESS = 0.8


class Miss(NamedTuple):
    """A read of a key that the reader is never given."""

    reader: Node | Router
    read: Read
    raises: bool

    @property
    def node(self) -> str:
        return self.reader.name if isinstance(self.reader, Node) else self.reader.source

    @property
    def who(self) -> str:
        is_node = isinstance(self.reader, Node)
        return f"`{self.node}`" if is_node else f"the router after `{self.node}`"

    @property
    def outcome(self) -> str:
        return "the read fails" if self.raises else "it never finds a value"


def check(graph: Graph) -> Iterator[Finding]:
    state = State(graph)
    misses = _misses(state)
    for key, writers in _dropped(state, misses).items():
        yield _of_dropped(state, key, writers, misses.pop(key, []))
    for key, found in misses.items():
        by_cause = defaultdict(list)
        for miss in found:
            by_cause[_cause(state, key, miss)].append(miss)
        for (cause, advice), same in by_cause.items():
            yield _of_missed(state, key, same, cause, advice)


def _misses(state: State) -> dict[str, list[Miss]]:
    """Those that raise come first."""
    found = defaultdict(list)
    readers: list[Node | Router] = [*state.graph.nodes.values(), *state.graph.routers]
    for reader in readers:
        body = reader.body
        given = (
            state.given_to_node(reader.name)
            if isinstance(reader, Node)
            else state.given_to(reader)
        )
        for read in body.reads:
            if given is None or read.key is None or read.key in given:
                continue
            schema = _schema(state, reader)
            if possible(read.when) and not _is_other_attribute(schema, read.key):
                found[read.key].append(Miss(reader, read, _raises(body, read)))
    return {
        key: sorted(x, key=lambda miss: not miss.raises) for key, x in found.items()
    }


def _schema(state: State, reader: Node | Router) -> Schema | None:
    if isinstance(reader, Node):
        return state.schema_of(reader.name)
    return reader.body.schema or state.schema_of(reader.source)


def _is_other_attribute(schema: Schema | None, name: str) -> bool:
    """Such as a class's constant, or something that pydantic gives every model."""
    if not (schema and schema.has_attributes and isinstance(schema.value, Class)):
        return name.startswith("__")
    if name.startswith(("_", "model_")) or name in _MODEL_METHODS:
        return True
    return name not in schema.fields and any(
        name in x.scope.names
        or "__getattr__" in x.scope.names
        or f"self.{name}" in x.scope.file.source.text
        for x in schema.value.lineage
        if isinstance(x, Class)
    )


def _raises(body: Body, read: Read) -> bool:
    """Not if the code first asks for the key, sets it itself, or catches the error."""
    if read.default is not None or any(x.key == read.key for x in body.unreturned):
        return False
    return not any(
        (isinstance(x, Key) and x.name == read.key and _asked(body, read))
        or (isinstance(x, Unknown) and x.name == RAISED)
        or text_of(x) == read.key
        for x in terms(read.when)
    )


def _asked(body: Body, read: Read) -> bool:
    return any(x.key == read.key and x.default is not None for x in body.reads)


def _dropped(
    state: State, misses: dict[str, list[Miss]]
) -> dict[str, list[tuple[Node, Write]]]:
    if (declared := state.declared) is None:
        return {}
    passed_on = _passed_on(state)
    found = {}
    for key, writers in state.writers.items():
        if key in declared or key.startswith("__"):
            continue
        lost = [
            (node, write)
            for node, write in writers
            if possible(write.when)
            and (
                key in misses
                or is_by_command(node.body, write)
                or not {(node.name, key), (node.name, None)} & passed_on
            )
        ]
        if lost:
            found[key] = lost
    return found


def _passed_on(state: State) -> set[tuple[str, str | None]]:
    """Each node, with each key of its result that its own router uses. None is any key."""
    found: set[tuple[str, str | None]] = set()
    for router in filter(state.sees_result, state.graph.routers):
        body = router.body
        found |= {(router.source, read.key) for read in body.reads}
        sends = any(x.payload is not None for x in body.routes)
        if body.hands_on_state or sends or not body.followed:
            found.add((router.source, None))
    return found


def _near(state: State, key: str) -> str | None:
    return nearest(key, (x for x in state.fields if x != key))


def _declaring(state: State, key: str) -> str:
    home = state.graph.state
    declare = f"declare `{key}` in `{home.name if home else 'the state'}`"
    near = _near(state, key)
    return f"did you mean `{near}`? If not, {declare}" if near else declare


def _of_dropped(
    state: State, key: str, writers: list[tuple[Node, Write]], misses: list[Miss]
) -> Finding:
    (node, write), *others = writers
    message = (
        f"`{node.name}` writes `{key}`, which no schema declares, so LangGraph drops it"
    )
    if misses:
        message += f"; {misses[0].who} reads it, and {misses[0].outcome}"
    also = {x.place: "written here too" for _, x in others}
    also |= {x.read.place: "read here" for x in misses}
    return finding(
        "undeclared-key",
        write.place,
        message,
        _declaring(state, key),
        node.name,
        also=[(remark, place) for place, remark in also.items()],
    )


def _cause(state: State, key: str, miss: Miss) -> tuple[str, str]:
    """Why the key is not there, and what to do."""
    if isinstance(miss.reader, Node) and miss.node not in state.entered:
        cause = f"no `Send` to `{miss.node}` has in its payload"
        return (
            cause,
            "add it to the payload, which the node is given in place of the state",
        )
    schema = _schema(state, miss.reader)
    if key in state.fields and schema:
        return f"its input schema `{schema.name}` lacks", (
            f"declare `{key}` in `{schema.name}`, or annotate the state parameter "
            "with a schema that has it"
        )
    return "no schema declares", _declaring(state, key)


def _of_missed(
    state: State, key: str, misses: list[Miss], cause: str, advice: str
) -> Finding:
    first, *others = misses
    matters = (
        first.raises
        or key in state.writers
        or any(isinstance(x.reader, Router) for x in misses)
    )
    return finding(
        "undeclared-key",
        first.read.place,
        f"{first.who} reads `{key}`, which {cause}, so {first.outcome}",
        advice,
        first.node,
        also=[
            ("read here too", x) for x in dict.fromkeys(x.read.place for x in others)
        ],
        warns=not matters,
    )
