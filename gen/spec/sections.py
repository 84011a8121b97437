"""Reading the keys of one mapping, with a finding for each that is wrong."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from gen.diagnostics.findings import Finding, Ref, Source, Span
from gen.names import did_you_mean, listing, nearest
from gen.spec.document import Scalar, Value, YamlList, YamlMapping
from gen.spec.scalars import as_flag, describe, is_null, scalar_data
from gen.spec.schema import DEFINITIONS
from gen.spec.text import Unreadable
from gen.spec.unknown_keys import known_mistake, unsupported

# A suggestion compares a name with every known one. After this many, a file gets no more.
_MOST_COMPARISONS = 100_000
# The mappings that people most often write as a bare value or a list.
_EXAMPLES = {
    "limit": "{max: 3, else: NODE}",
    "retry": "{attempts: 3}",
    "gate": "{field: FIELD}",
    "irreversible": "{guard: FIELD, approval: FIELD}",
    "each": "{in: FIELD}",
    "call": "{graph: NAME}",
    "parallel": "{BRANCH: {writes: [FIELD]}}",
    "on": "{EVENT: NODE}",
    "events": "{EVENT: {NAME: TYPE}}",
    "after": "{delay: 30m, to: NODE}",
    "set": "{FIELD: EXPRESSION}",
    "on_enter": "{FIELD: EXPRESSION}",
    "on_exit": "{FIELD: EXPRESSION}",
    "allow": "{RULE: REASON}",
    "rules": "{NAME: {never: NODE, until: NODE}}",
}
# The help for the mappings that stand under no key of their own name.
SHAPES = {
    "rule": "write `{never: NODE}`, `{eventually: NODE}` or `{always: CONDITION}`",
    "moment": "write `{entered: NODE}`, `{done: NODE}` or `{event: NAME}`",
}
_END_NAMES = ("END", "__end__")  # other libraries' names for the end of a run


def _example(key: str, otherwise: str) -> str:
    return f"write it like `{key}: {_EXAMPLES[key]}`" if key in _EXAMPLES else otherwise


class Reader:
    """The findings of one file so far, and the node that they are about."""

    def __init__(self, source: Source, findings: list[Finding]) -> None:
        self.source, self.findings = source, findings
        self.node: str | None = None
        self.unread: set[str] = set()
        self._comparisons_left = _MOST_COMPARISONS

    def report(
        self, rule: str, span: Span, message: str, help: str, *also: Ref
    ) -> None:
        finding = Finding(rule, self.source, span, message, help, self.node, (), also)
        self.findings.append(finding)

    def warn(self, rule: str, span: Span, message: str, help: str) -> None:
        self.findings.append(
            Finding(rule, self.source, span, message, help, self.node, only_warns=True)
        )

    @contextmanager
    def refused_as(self, key: str) -> Iterator[list[str]]:
        """Count any mistake that is found meanwhile as one in `key`, and in no other.

        Afterwards the list is empty if there was none.
        """
        refused: list[str] = []
        known, unread = len(self.findings), self.unread
        # Only these bear on what is reported; the rest would hide a repeat of a key.
        self.unread = (shared := unread & {"nodes", "state"}).copy()
        yield refused
        refused += self.unread - shared
        refused += (x.rule for x in self.findings[known:] if x.is_error)
        self.unread = unread
        if refused:
            unread.add(key)

    def check_size(self, count: int, most: int, what: str, span: Span) -> None:
        if count > most:
            message = f"the graph has more than {most:,} {what}"
            help = "split it into several graphs"
            raise Unreadable(Finding("too-large", self.source, span, message, help))

    def nearest(self, name: str, choices: Collection[str]) -> str | None:
        self._comparisons_left -= len(choices)
        return nearest(name, choices) if self._comparisons_left > 0 else None

    def suggest(self, name: str, choices: Collection[str], otherwise: str) -> str:
        return did_you_mean(self.nearest(name, choices), otherwise)

    def report_bad_value(
        self, value: Value, key: str, expected: str, help: str = ""
    ) -> None:
        message = f"`{key}` must be {expected}, not {describe(value)}"
        self.report("bad-value", value.span, message, help or f"write {expected}")
        self.unread.add(key)

    def entries(self, value: Value | None, key: str) -> Iterator[tuple[Ref, Value]]:
        """The entries of a mapping whose keys are the user's own names."""
        if isinstance(value, YamlMapping):
            for name, item in value.entries.values():
                yield Ref(name.text, name.span), item
        elif value is not None and not is_null(value):
            help = _example(key, "write one `name: value` on each line")
            self.report_bad_value(value, key, "a mapping", help)

    def name(self, value: Value, key: str) -> Ref | None:
        if isinstance(value, Scalar) and value.text:
            return Ref(value.text, value.span)
        self.report_bad_value(value, key, "a name")
        return None

    def resolve(
        self, ref: Ref | None, key: str, what: str, among: Collection[str]
    ) -> Ref | None:
        """The name, if it is among the nodes or the fields."""
        if ref is None or ref.name in among:
            return ref
        self.unread.add(key)
        section = "nodes" if what == "node" else "state"
        if section not in self.unread:
            help = self.suggest(ref.name, among, f"add it under `{section}`")
            if what == "node" and ref.name in _END_NAMES:
                help = "a run ends at a node with `terminal: success` or `failure`"
            message = f"there is no {what} `{ref.name}`"
            self.report(f"unknown-{what}", ref.span, message, help)
        return None


class Section:
    """A mapping with the keys of one of the schema's definitions.

    A key that is wrong is reported, joins `reader.unread`, and reads as if absent.
    """

    def __init__(
        self, reader: Reader, value: Value, key: str, definition: str, span: Span
    ) -> None:
        self.reader, self.key, self.span = reader, key, span
        self.value, self.definition = value, definition
        self.allowed = DEFINITIONS[definition]["properties"]
        self.entries: Mapping[str, tuple[Scalar, Value]] = {}
        self.misspelt: set[str] = set()  # keys that an unknown one may have meant
        if isinstance(value, YamlMapping):
            self.entries = value.entries
            if not self.entries.keys() <= self.allowed.keys():
                self._report_unknown_keys()
        elif not is_null(value):
            help = SHAPES.get(definition, f"its keys are {listing(list(self.allowed))}")
            reader.report_bad_value(value, key, "a mapping", _example(definition, help))
            self._mark_unread(self.allowed)

    def _mark_unread(self, keys: Collection[str]) -> None:
        self.misspelt.update(keys)
        self.reader.unread.update(keys)

    def _report_unknown_keys(self) -> None:
        unknown = {
            key: entry
            for key, entry in self.entries.items()
            if key not in self.allowed
            and not (self.definition == "graph" and key.startswith("x-"))
        }
        if found := unsupported(self.definition, unknown):
            # Its other unknown keys are likely part of the same thing.
            self.reader.report("unsupported", found.key.span, found.message, found.help)
            self._mark_unread([*(self.allowed.keys() - self.entries), "to", "nodes"])
            return
        for name, value in unknown.values():
            self._unknown(name, value)

    def _unknown(self, name: Scalar, value: Value) -> None:
        absent = [key for key in self.allowed if key not in self.entries]
        hint = known_mistake(self.definition, name.text, value)
        near = (
            None
            if hint and hint.meant not in self
            else self.reader.nearest(name.text, absent)
        )
        if name.text.lower() == "true" and "on" in absent:
            near = "on"
            help = "did you mean `on`? A YAML 1.1 tool rewrites `on:` as `true:`"
        elif hint and near is None:
            near, help = hint
        else:
            keys = f"the keys here are {listing(list(self.allowed), most=20)}"
            help = did_you_mean(near, keys)
        message = f"`{name.text}` is not a key of `{self.key}`"
        self.reader.report("unknown-key", name.span, message, help)
        self._mark_unread([] if near is None else [near])
        if near is None:
            self.misspelt.update(absent)

    def __contains__(self, key: str | None) -> bool:
        return key in self.entries

    def get(self, key: str) -> Value | None:
        entry = self.entries.get(key)
        return entry[1] if entry else None

    def span_of(self, key: str) -> Span:
        return self.entries[key][0].span

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.entries:
                self.reader.unread.add(key)
                if key not in self.misspelt:
                    about = self.allowed[key]["description"]
                    help = f"add `{key}`: {about[0].lower()}{about[1:-1]}"
                    message = f"`{self.key}` has no `{key}`"
                    self.reader.report("bad-value", self.span, message, help)

    def refuse(
        self, key: str, message: str, help: str, rule: str = "bad-value"
    ) -> None:
        self.reader.report(rule, self.span_of(key), message, help)
        self.reader.unread.add(key)

    def section(self, key: str) -> "Section | None":
        if (value := self.get(key)) is None:
            return None
        return Section(self.reader, value, key, key, self.span_of(key))

    def doc(self) -> str:
        value = self.get("doc")
        if value is None or is_null(value):
            return ""
        if isinstance(value, Scalar):
            return value.text.strip()
        self.reader.report_bad_value(value, "doc", "text", "quote it")
        return ""

    def name(self, key: str) -> Ref | None:
        value = self.get(key)
        return None if value is None else self.reader.name(value, key)

    def reference(self, key: str, what: str, among: Collection[str]) -> Ref | None:
        """A node's or a field's name."""
        return self.reader.resolve(self.name(key), key, what, among)

    def references(
        self, key: str, what: str, among: Collection[str]
    ) -> tuple[Ref, ...]:
        """A list of names, or one name alone, without repeats."""
        value = self.get(key)
        if value is None or (is_null(value) and not _is_known_name(value, among)):
            return ()
        refs: dict[str, Ref] = {}
        for item in value.items if isinstance(value, YamlList) else [value]:
            if ref := self.reader.resolve(
                self.reader.name(item, key), key, what, among
            ):
                refs.setdefault(ref.name, ref)
        return tuple(refs.values())

    def choice(self, key: str) -> str | None:
        value, choices = self.get(key), self.allowed[key]["enum"]
        if isinstance(value, Scalar) and value.text in choices:
            return value.text
        if value is not None:
            written = value.text if isinstance(value, Scalar) else ""
            help = self.reader.suggest(written, choices, "")
            self.reader.report_bad_value(value, key, listing(choices, "or"), help)
        return None

    def flag(self, key: str) -> bool | None:
        value = self.get(key)
        if (flag := as_flag(value)) is None and value is not None:
            self.reader.report_bad_value(value, key, "`true` or `false`")
        return flag

    def number(self, key: str, whole: bool, least: int, most: float) -> float | None:
        value = self.get(key)
        data = scalar_data(value) if isinstance(value, Scalar) else None
        if isinstance(data, (int, float)) and not isinstance(data, bool):
            fits = not whole or data % 1 == 0  # `3.0` is whole, as to JSON Schema
            if fits and least <= data <= most:
                return data
        if value is not None:
            kind = "a whole number" if whole else "a number"
            self.reader.report_bad_value(value, key, f"{kind} from {least} to {most:,}")
        return None


def _is_known_name(value: Value, among: Collection[str]) -> bool:
    return isinstance(value, Scalar) and value.text in among
