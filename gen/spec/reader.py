"""Reading a whole spec into a `Graph`, with a finding for each part that is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from gen.diagnostics.findings import Finding, Ref, Span
from gen.diagnostics.rules import RULES, WAIVABLE
from gen.model import datatypes as t
from gen.model.graph import Default, Graph, Waiver
from gen.model.node import Node
from gen.names import did_you_mean, identifier, is_plain_identifier, listing
from gen.spec import limits
from gen.spec.document import Scalar, YamlMapping, parse
from gen.spec.exits import Context, read_events
from gen.spec.fields import ZERO_VALUES, read_declarations
from gen.spec.nodes import read_node
from gen.spec.refusals import Refusals
from gen.spec.safeguards import typed_field
from gen.spec.scalars import describe, is_null
from gen.spec.sections import Reader, Section
from gen.spec.text import Unreadable, decode

_LONGEST_NAME = 200  # in bytes; it is a file's name too


def read_spec(path: str, data: bytes) -> tuple[Graph | None, list[Finding]]:
    """As much of the graph as can be read, or None if the file is no spec at all."""
    try:
        source = decode(path, data)
        root, findings = parse(source)
        reader = Reader(source, findings)
        if findings:  # the second of two equal keys is dropped, whatever it held
            reader.unread.add("duplicate")
        if not isinstance(root, YamlMapping):
            message = f"a spec is a mapping, and this file holds {describe(root)}"
            reader.report(
                "bad-value", root.span, message, "give it `start` and `nodes`"
            )
            return None, findings
        stem = PurePath(path).stem
        return _graph(Section(reader, root, stem, "graph", root.span), stem), findings
    except Unreadable as error:
        return None, [error.finding]


def _graph(keys: Section, stem: str) -> Graph:
    reader = keys.reader
    keys.require("start", "nodes")
    name = _name(keys, stem)
    kind = keys.choice("kind") or "workflow"
    declared = read_declarations(keys)
    entries = list(reader.entries(keys.get("nodes"), "nodes"))
    _check_size(reader, len(entries), limits.NODES, "nodes", keys.span)
    if not entries and "nodes" not in reader.unread:
        keys.refuse("nodes", "the graph has no nodes", "add at least a terminal")

    names = dict.fromkeys(ref.name for ref, _ in entries)
    context = Context(declared, names, kind == "machine", {})
    context = context._replace(
        shared_events=read_events(reader, keys.get("on"), context)
    )
    start = keys.reference("start", "node", names)
    waivers = list(_waivers(keys))
    nodes, rows, refusals = {}, 0, Refusals(keys)
    for ref, value in entries:
        reader.node = ref.name
        if not ref.name:
            reader.report("bad-name", ref.span, "a node has no name", "name it")
        node_keys = Section(reader, value, ref.name, "node", ref.span)
        nodes[ref.name] = read_node(node_keys, context)
        waivers += _waivers(node_keys)
        refusals.claim(ref.name)
        rows += len(nodes[ref.name].rows)
        _check_size(reader, rows, limits.ROWS, "edges", ref.span)
    reader.node = None
    _check_methods(reader, nodes)

    graph = Graph(
        name=name.name,
        source=reader.source,
        span=name.span,
        doc=keys.doc(),
        kind=kind,
        types=declared.types,
        records=declared.records,
        fields=declared.fields,
        start=start.name if start else None,
        nodes=nodes,
        on_error=keys.reference("on_error", "node", names),
        error_field=typed_field(keys, "error_field", declared, t.STR),
        waivers=tuple(waivers),
    )
    return _with_owned_defaults(replace(graph, unread=refusals.unread()))


def _check_size(reader: Reader, count: int, most: int, what: str, span: Span) -> None:
    if count > most:
        message = f"the graph has more than {most:,} {what}"
        help = "split it into several graphs"
        raise Unreadable(Finding("too-large", reader.source, span, message, help))


def _name(keys: Section, stem: str) -> Ref:
    ref = keys.name("name") or Ref(stem, Span())
    usable = is_plain_identifier(ref.name) and not ref.name.startswith("_")
    usable = usable and len(ref.name.encode()) <= _LONGEST_NAME
    if not usable and "name" not in keys.reader.unread:
        better = identifier(ref.name[:40]).strip("_")
        better = better if is_plain_identifier(better) else f"graph_{better}"
        message = f"`{ref.name}` cannot be the name of a Python module"
        keys.reader.report("bad-name", ref.span, message, f"write `name: {better}`")
    return ref


def _waivers(keys: Section) -> Iterator[Waiver]:
    """The waivers, with those that a refused `allow` may have meant."""
    reader = keys.reader
    for rule in _meant_by_a_bad_allow(keys):
        yield Waiver(rule, "", keys.span, reader.node)
    for ref, value in reader.entries(keys.get("allow"), "allow"):
        choices = f"the rules that can be waived are {listing(WAIVABLE, most=20)}"
        if ref.name not in RULES:
            near = reader.nearest(ref.name, WAIVABLE)
            help = did_you_mean(near, choices)
            reader.report("bad-value", ref.span, f"there is no rule `{ref.name}`", help)
            reader.unread.add("allow")
            for rule in [near] if near else WAIVABLE:
                yield Waiver(rule, "", ref.span, reader.node)
        elif ref.name not in WAIVABLE:
            message = f"`{ref.name}` cannot be waived"
            reader.report("bad-value", ref.span, message, choices)
        else:
            reason = ""
            if isinstance(value, Scalar) and not value.is_null:
                reason = value.text.strip()
            if not reason:
                message = f"the waiver of `{ref.name}` gives no reason"
                reader.report("bad-value", ref.span, message, "say why it is safe here")
            yield Waiver(ref.name, reason, ref.span, reader.node)


def _meant_by_a_bad_allow(keys: Section) -> Sequence[str]:
    """The rules under a misspelt `allow`, or all of them if there is no telling."""
    if (value := keys.get("allow")) is not None:
        return () if isinstance(value, YamlMapping) or is_null(value) else WAIVABLE
    if "allow" not in keys.misspelt or "allow" not in keys.reader.unread:
        return ()
    unknown = (v for key, (_, v) in keys.entries.items() if key not in keys.allowed)
    named = {rule for v in unknown if isinstance(v, YamlMapping) for rule in v.entries}
    return [rule for rule in WAIVABLE if rule in named] or WAIVABLE


def _check_methods(reader: Reader, nodes: Mapping[str, Node]) -> None:
    """All bodies are methods of one object, so no two may share a name."""
    taken: dict[str, Ref] = {}
    for node in nodes.values():
        reader.node = node.name
        for task in node.tasks:
            ref, method = Ref(task.name, task.span), task.member
            if (first := taken.setdefault(method, ref)) is not ref:
                message = f"`{first.name}` and `{ref.name}` share the method `{method}`"
                also = Ref("the first", first.span)
                reader.report("bad-name", ref.span, message, "rename one", also)
    reader.node = None


def _with_owned_defaults(graph: Graph) -> Graph:
    """Give each owned field that has no default false, zero or empty text."""
    fields = dict(graph.fields)
    for name in graph.owned:
        field = fields[name]
        if field.default is None and isinstance(field.type, t.Basic):
            default = Default(ZERO_VALUES.get(field.type), field.span)
            fields[name] = replace(field, default=default)
    return replace(graph, fields=fields)
