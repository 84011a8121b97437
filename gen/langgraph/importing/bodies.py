"""The module of bodies for a graph and its subgraphs."""

from typing import NamedTuple

from gen.emit.python.layout import lay_out
from gen.emit.python.quoting import call, comment, string
from gen.emit.templating import render
from gen.langgraph.importing.layout import INTERRUPT, PARENT, Method
from gen.langgraph.importing.notes import Names, Note
from gen.langgraph.importing.problems import expected
from gen.langgraph.importing.specs import Spec
from gen.langgraph.model import END
from gen.names import class_stem, identifier, is_plain_identifier

_CONSTANTS = {END: "END", INTERRUPT: "INTERRUPT", PARENT: "PARENT"}
_AT_ONCE = ("prepare", "hand_back")  # these call none of the user's functions


class Imports(NamedTuple):
    """The dotted names of the modules that the bodies need."""

    generated: str
    bridge: str
    source: str


class _Class(NamedTuple):
    name: str
    module: str
    bridge: str  # the call that makes it
    children: list[tuple[str, str, str]]  # an attribute, its class and its node
    methods: list[tuple[str, str, str, bool]]  # a name, more parameters, a call, async


def alias(spec_name: str) -> str:
    """Not the bare name, since a graph often has a node that is named like it."""
    return f"{spec_name}_spec"


def bodies_text(
    specs: list[Spec], imports: Imports, way: str | Note, is_async: bool
) -> str:
    """The last spec is the whole graph's. `way` leads to it, or says why none does."""
    names = Names(["Nodes"])
    classes = {x.layout.graph: names.new(f"{class_stem(x.name)}Nodes") for x in specs}
    classes[specs[-1].layout.graph] = "Nodes"
    bridge = "AsyncBridge" if is_async else "Bridge"
    made = [
        _Class(
            classes[spec.layout.graph],
            alias(spec.name),
            _bridge(spec, bridge),
            [
                (identifier(name), classes[node.subgraph], string(node.name))
                for name, node in spec.layout.children
                if node.subgraph
            ],
            [_method(method, is_async) for method in spec.layout.methods],
        )
        for spec in specs
    ]
    options = [x for spec in specs for y in spec.layout.methods for _, x in y.options]
    used = {_CONSTANTS.get(x) for y in options if isinstance(y, dict) for x in y}
    used |= {_CONSTANTS.get(x) for x in options if isinstance(x, str)}
    lines = [
        f"from {imports.generated} import {x.name} as {alias(x.name)}" for x in specs
    ]
    wanted = [*sorted(filter(None, used)), bridge]
    lines.append(f"from {imports.bridge} import {', '.join(wanted)}")
    # `import a.b as source` would give what `a` calls `b`, which is often the graph.
    can_name = is_plain_identifier(imports.source)
    if isinstance(way, str) and can_name:
        lines.append(f"import {imports.source} as source")
    text = render(
        "import/bodies.py",
        name=specs[-1].name,
        imports=sorted(lines, key=lambda x: (x.startswith("from "), x.lower().split())),
        classes=made,
        way=way if isinstance(way, str) else None,
        by_text=(
            string(imports.source) if isinstance(way, str) and not can_name else None
        ),
        decision=[x.replace("#:", "#", 1) for x in comment(f"DECIDE: {way}.", 4)],
    )
    return lay_out(text)


def _bridge(spec: Spec, kind: str) -> str:
    keys = spec.layout.state.keys
    settings = {
        "reduced": [name for name, key in keys.items() if "reducer" in key.entry],
        "renamed": {name: key.field for name, key in keys.items() if key.field != name},
        "expects": expected(spec.layout.graph),
    }
    named = [f"{name}={_literal(value)}" for name, value in settings.items() if value]
    return call(kind, "graph", alias(spec.name), *named, "**settings")


def _method(method: Method, is_async: bool) -> tuple[str, str, str, bool]:
    arguments = [string(method.node)] if method.node is not None else []
    arguments += ["state", *["item"] * method.takes_item, *map(string, method.others)]
    arguments += (f"{name}={_literal(value)}" for name, value in method.options)
    arguments += ["key=key"] * method.takes_key
    return (
        identifier(method.name),
        ", item: object" * method.takes_item + ', key: str = ""' * method.takes_key,
        call(f"self.bridge.{method.action}", *arguments),
        is_async and method.action not in _AT_ONCE,
    )


def _literal(value: object) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{_CONSTANTS.get(x) or string(x)}: {string(y)}" for x, y in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(string, value))}]"
    if isinstance(value, str):
        return _CONSTANTS.get(value) or string(value)
    return repr(value)
