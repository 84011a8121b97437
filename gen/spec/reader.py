"""Reading a whole spec into a `Graph`, with a finding for each part that is wrong."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from gen.diagnostics.findings import Finding, Ref, Span
from gen.model import datatypes as t
from gen.model.graph import Default, Graph, Waiver
from gen.model.node import Group, Node
from gen.names import did_you_mean, identifier, is_plain_identifier
from gen.spec import limits
from gen.spec.context import Context
from gen.spec.document import YamlMapping, parse
from gen.spec.failures import read_on_error
from gen.spec.fields import ZERO_VALUES, read_declarations
from gen.spec.groups import groups_that_wait, read_group, warn_of_keys_for_waiting
from gen.spec.nodes import read_node
from gen.spec.outline import Outline
from gen.spec.refusals import Refusals
from gen.spec.rows import read_events
from gen.spec.rules import RuleReader, rule_names
from gen.spec.safeguards import typed_field
from gen.spec.scalars import describe
from gen.spec.schema import ALLOWABLE
from gen.spec.sections import Reader, Section
from gen.spec.text import Unreadable, decode
from gen.spec.timers import check_until_defaults
from gen.spec.versions import check_old_names, read_migrations, read_version
from gen.spec.waivers import read_waivers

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
    version = read_version(keys)
    declared = read_declarations(keys)
    refusals = Refusals(keys)
    outline = Outline(keys, refusals)
    # Each declared event that no `on` accepts, with the event that it may have meant.
    undeclared = outline.events() - declared.events.keys()
    unused_events = {
        name: reader.nearest(name, sorted(undeclared))
        for name in sorted(declared.events.keys() - outline.events())
    }
    error_field = typed_field(keys, "error_field", declared, t.STR)
    context = Context(
        declared,
        machine=kind == "machine",
        nodes=outline.entries,
        starts=outline.starts,
        until_fields=outline.until_fields(),
        events_in_doubt=any(unused_events.values()) or "events" in reader.unread,
        error_field=error_field.name if error_field else None,
        rule_names=rule_names(keys),
    )
    context = context._replace(inherited_events=read_events(keys, context))
    start = context.target(keys, "start")
    waivers = list(read_waivers(keys, context.rule_names))
    nodes, groups = _nodes_and_groups(outline, refusals, context, waivers)
    _check_methods(reader, nodes)
    on_error, catches = read_on_error(keys, context)
    accepted = {row.event for node in nodes.values() for row in node.rows}

    graph = Graph(
        name=name.name,
        source=reader.source,
        span=name.span,
        doc=keys.doc(),
        kind=kind,
        version=version,
        migrations=read_migrations(keys, version),
        types=declared.types,
        records=declared.records,
        fields=declared.fields,
        start=start.name if start else None,
        nodes=nodes,
        groups=groups,
        events={k: v for k, v in declared.events.items() if k in accepted},
        inherited=tuple(context.inherited_events),
        on_error=on_error,
        catches=catches,
        on_cancel=context.target(keys, "on_cancel"),
        error_field=error_field,
    )
    check_until_defaults(reader, graph)
    check_old_names(reader, graph)
    unread = refusals.unread()
    if unused_events and unread.isdisjoint(("on", "nodes", "events", "gate")):
        _report_unused_events(keys, unused_events)
    rules = {}
    if "rules" in keys:
        in_doubt = not unread.isdisjoint(("on", "to", "nodes", "gate"))
        rules = RuleReader(keys, context, graph, in_doubt).read()
        unread = refusals.unread()
    # The waiver of a refused rule would only seem to excuse nothing.
    kept = tuple(x for x in waivers if x.rule in ALLOWABLE or x.rule in rules)
    return _with_owned_defaults(
        replace(graph, rules=rules, waivers=kept, unread=unread)
    )


def _nodes_and_groups(
    outline: Outline, refusals: Refusals, top: Context, waivers: list[Waiver]
) -> tuple[dict[str, Node], dict[str, Group]]:
    """Adds the nodes' waivers to `waivers`."""
    nodes: dict[str, Node] = {}
    groups: dict[str, Group] = {}
    inside: dict[str, Context] = {}
    rows = 0
    for name, entry in outline.entries.items():
        keys = entry.keys
        context = inside[entry.groups[-1]] if entry.groups else top
        with refusals.at(name, entry.groups, is_node=not entry.is_group):
            if entry.is_group:
                groups[name], inside[name] = read_group(keys, context)
                rows += len(inside[name].inherited_events) if "on" in keys else 0
                # A group's `allow` was refused, and what it excuses would echo that.
                if "allow" in keys:
                    waivers += (Waiver(x, "", keys.span, None) for x in ALLOWABLE)
            else:
                nodes[name] = read_node(keys, context)
                waivers += read_waivers(keys, context.rule_names)
                rows += len(nodes[name].rows)
        keys.reader.check_size(rows, limits.ROWS, "edges", keys.span)
    waiting = groups_that_wait(nodes.values())
    for name, group in groups.items():
        if name not in waiting:
            with refusals.at(name, group.groups):
                warn_of_keys_for_waiting(outline.entries[name].keys)
    return nodes, groups


def _report_unused_events(keys: Section, unused: Mapping[str, str | None]) -> None:
    """A misspelt one is an error: the event that it meant would need no values."""
    reader = keys.reader
    for ref, _ in reader.entries(keys.get("events"), "events"):
        if ref.name in unused:
            message = f"`{ref.name}` is declared, and no `on` accepts it"
            help = did_you_mean(unused[ref.name], "add a row for it, or remove it")
            report = reader.report if unused[ref.name] else reader.warn
            report("bad-value", ref.span, message, help)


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
