"""Reading the user's own `rules`."""

from collections.abc import Collection
from typing import TypeVar

from gen.diagnostics.findings import Ref
from gen.diagnostics.rules import SPEC_RULES
from gen.model.graph import Graph
from gen.model.rules import (
    Always,
    Eventually,
    Moment,
    MomentKind,
    Moments,
    Never,
    UserRule,
)
from gen.names import listing
from gen.spec import limits
from gen.spec.conditions import read_condition
from gen.spec.context import Context
from gen.spec.document import Value, YamlList, YamlMapping
from gen.spec.rows import is_nothing
from gen.spec.scalars import is_null
from gen.spec.schema import RULE_KINDS
from gen.spec.sections import SHAPES, Section

Key = TypeVar("Key", bound=str)

_MOMENT_KINDS: tuple[MomentKind, ...] = ("entered", "done", "event")
_OPERATORS = frozenset("<>=")
# For a key beside a kind of rule that does not take it.
_INSTEAD = {
    ("never", "at"): "for a condition at a node, write `{always: CONDITION, at: NODE}`",
    ("eventually", "at"): "put the node under `eventually` or `after`",
    ("eventually", "until"): "for `A before C`, write `{never: C, until: A}`",
    ("always", "after"): "name the nodes where it must hold, under `at`",
    ("always", "until"): "name the nodes where it must hold, under `at`",
}


def rule_names(graph: Section) -> Collection[str] | None:
    """Those of refused rules too. None if there is no telling."""
    value = graph.get("rules")
    if isinstance(value, YamlMapping):
        span = graph.span_of("rules")
        graph.reader.check_size(len(value.entries), limits.RULES, "rules", span)
        return None if _has_no_names(value) else value.entries.keys()
    return () if is_null(value) and "rules" not in graph.reader.unread else None


def _has_no_names(rules: Value | None) -> bool:
    """Whether the keys of one rule stand directly under `rules`."""
    entries = rules.entries if isinstance(rules, YamlMapping) else {}
    return any(
        key in RULE_KINDS
        and not (isinstance(x, YamlMapping) and x.entries.keys() - _MOMENT_KINDS)
        for key, (_, x) in entries.items()
    )


class RuleReader:
    def __init__(
        self,
        spec: Section,
        context: Context,
        graph: Graph,  # as far as it has been read
        events_in_doubt: bool,  # a row that accepts another event may have been refused
    ) -> None:
        self.spec, self.reader, self.context = spec, spec.reader, context
        rows = (row for node in graph.nodes.values() for row in node.rows)
        self.events = dict.fromkeys(row.event for row in rows if row.event)
        self.events_in_doubt = events_in_doubt
        groups = graph.members.items()
        self.members = {name: tuple(x.name for x in nodes) for name, nodes in groups}

    def read(self) -> dict[str, UserRule]:
        """Those of which no part is refused."""
        reader, rules = self.reader, {}
        if _has_no_names(self.spec.get("rules")):
            help = "write it like `rules: {NAME: {never: NODE, until: NODE}}`"
            self.spec.refuse("rules", "a rule needs a name", help)
            return {}
        for ref, value in reader.entries(self.spec.get("rules"), "rules"):
            with reader.refused_as("rules") as refused:
                self._check_name(ref)
                rule = self._rule(Section(reader, value, ref.name, "rule", ref.span))
            if rule and not refused:
                rules[ref.name] = rule
        return rules

    def _check_name(self, ref: Ref) -> None:
        if not ref.name.strip():
            self.reader.report("bad-name", ref.span, "a rule has no name", "name it")
        elif ref.name in SPEC_RULES:
            message = f"`{ref.name}` is the name of one of gen's own rules"
            help = "call yours something else, so that `allow` can tell them apart"
            self.reader.report("bad-name", ref.span, message, help)

    def _rule(self, keys: Section) -> UserRule | None:
        if (kind := _one_of(keys, RULE_KINDS, "make each a rule of its own")) is None:
            return None
        for key in keys.entries:
            if help := _INSTEAD.get((kind, key)):
                keys.refuse(key, f"a rule with `{kind}` takes no `{key}`", help)
        name, span = keys.key, keys.span
        if kind == "always":
            condition = read_condition(keys, kind, self.context)
            return condition and Always(name, span, condition, self._all(keys, "at"))
        first, after = self._all(keys, kind), self._all(keys, "after")
        if kind == "eventually":
            return Eventually(name, span, first, after)
        return Never(name, span, first, after, self._all(keys, "until"))

    def _all(self, keys: Section, key: str) -> Moments:
        """A list of moments, or one alone, without repeats."""
        if (value := keys.get(key)) is None:
            return ()
        items = value.items if isinstance(value, YamlList) else [value]
        if not items or is_nothing(value, self.context):
            help = "name a node" if key in RULE_KINDS else "name a node, or remove it"
            keys.refuse(key, f"`{key}` is empty", help)
            return ()
        found: dict[tuple[str, str], Moment] = {}
        for item in items:
            if moment := self._moment(item, key):
                found.setdefault((moment.kind, moment.written.name), moment)
        return tuple(found.values())

    def _moment(self, item: Value, key: str) -> Moment | None:
        reader = self.reader
        if not isinstance(item, YamlMapping):
            bare: MomentKind = "entered" if key in ("never", "at") else "done"
            return self._of_node(bare, reader.name(item, key), key)
        keys = Section(reader, item, key, "moment", item.span)
        kind = _one_of(
            keys, _MOMENT_KINDS, "for any of several, write a list of moments"
        )
        if kind is None:
            return None
        if key == "at" and kind != "entered":
            message = f"`at` tests the condition as a node is entered, so it takes no `{kind}`"
            keys.refuse(kind, message, "name the node that the run enters next")
            return None
        if isinstance(value := keys.get(kind), YamlList):
            help = f"for any of several, write `[{{{kind}: A}}, {{{kind}: B}}]`"
            reader.report_bad_value(value, kind, "one name", help)
            return None
        if kind == "event":
            return self._of_event(keys.name(kind))
        return self._of_node(kind, keys.name(kind), key)

    def _of_node(self, kind: MomentKind, ref: Ref | None, key: str) -> Moment | None:
        reader, nodes = self.reader, self.context.nodes
        if ref and ref.name not in nodes and (hint := self._not_a_node(ref.name, key)):
            reader.report("unknown-node", ref.span, *hint)
            return None
        if (ref := reader.resolve(ref, key, "node", nodes)) is None:
            return None
        if ref.name in self.members:
            return Moment("entered", ref, self.members[ref.name])
        return Moment(kind, ref, (ref.name,))

    def _not_a_node(self, name: str, key: str) -> tuple[str, str] | None:
        """The message and the help, for a name that is plainly something else."""
        if "nodes" in self.reader.unread:
            return None
        if name in self.events:
            help = f"write `{{event: {name}}}`"
            help = "name the node that it leads to" if key == "at" else help
            return f"`{name}` is an event, not a node", help
        help = (
            "a rule about values is `{always: CONDITION}`, with `at` if it has a place"
        )
        if name in self.context.declared.fields:
            return f"`{name}` is a field, not a node", help
        if not _OPERATORS.isdisjoint(name):
            return f"`{name}` is a condition, not a node", help
        return None

    def _of_event(self, ref: Ref | None) -> Moment | None:
        if ref and ref.name in self.events:
            return Moment("event", ref, (ref.name,))
        self.reader.unread.add("event")
        if ref and not self.events_in_doubt:
            if ref.name in self.context.nodes:
                help = f"for the node, write `{{entered: {ref.name}}}` or `{{done: {ref.name}}}`"
            else:
                otherwise = "name an event under the `on` of a node that waits"
                help = self.reader.suggest(ref.name, self.events, otherwise)
            message = f"no node accepts the event `{ref.name}`"
            self.reader.report("bad-value", ref.span, message, help)
        return None


def _one_of(keys: Section, among: Collection[Key], if_several: str) -> Key | None:
    """The one of these keys that the mapping has."""
    given = sorted((key for key in among if key in keys), key=keys.span_of)
    if given[1:]:
        message = f"a {keys.definition} has one of {listing(list(among), 'or')}, and this has {listing(given)}"
        keys.refuse(given[1], message, if_several)
        return None
    if not given and keys.misspelt.isdisjoint(among):
        message = f"this {keys.definition} has no {listing(list(among), 'or')}"
        keys.reader.report("bad-value", keys.span, message, SHAPES[keys.definition])
    return given[0] if given else None
