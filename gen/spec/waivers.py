"""Reading `allow`."""

from collections.abc import Collection, Iterator, Sequence

from gen.diagnostics.findings import Ref
from gen.diagnostics.rules import AUDITED, SPEC_RULES
from gen.model.graph import Waiver
from gen.names import did_you_mean, listing
from gen.spec.document import Scalar, YamlMapping
from gen.spec.scalars import is_null
from gen.spec.schema import ALLOWABLE, OF_USER_RULES
from gen.spec.sections import Section


def read_waivers(keys: Section, user_rules: Collection[str] | None) -> Iterator[Waiver]:
    """The waivers, with those that a refused `allow` may have meant.

    `user_rules` is None if their names could not be read.
    """
    reader = keys.reader
    for rule in _meant_by_a_bad_allow(keys):
        yield Waiver(rule, "", keys.span, reader.node)
    for ref, value in reader.entries(keys.get("allow"), "allow"):
        is_users = ref.name not in SPEC_RULES and ref.name in (user_rules or ())
        if ref.name in ALLOWABLE or (is_users and reader.node is None):
            reason = ""
            if isinstance(value, Scalar) and not value.is_null:
                reason = value.text.strip()
            if not reason:
                message = f"the waiver of `{ref.name}` gives no reason"
                reader.report("bad-value", ref.span, message, "say why it is safe here")
            yield Waiver(ref.name, reason, ref.span, reader.node)
        elif is_users:
            message = (
                f"`{ref.name}` is a rule of the whole graph, so a node cannot waive it"
            )
            help = "move the waiver to the `allow` at the top of the spec"
            reader.report("bad-value", ref.span, message, help)
            reader.unread.add("allow")
        elif ref.name in OF_USER_RULES:
            message = f"`{ref.name}` is waived by the name of the rule that it is about"
            help = "at the top of the spec, write `allow: {RULE_NAME: REASON}`"
            reader.report("bad-value", ref.span, message, help)
            reader.unread.add("allow")
        elif ref.name in SPEC_RULES:
            if ref.name not in (user_rules or ()):  # else the rule's name is refused
                message = f"`{ref.name}` cannot be waived"
                reader.report(
                    "bad-value", ref.span, message, _choices(keys, user_rules)
                )
        elif ref.name in AUDITED:
            message = f"`{ref.name}` is a rule of `gen audit`, which no spec can break"
            reader.report("bad-value", ref.span, message, "remove the waiver")
        else:
            yield from _unknown(keys, ref, user_rules)


def _choices(keys: Section, user_rules: Collection[str] | None) -> str:
    names = [*ALLOWABLE, *(user_rules or () if keys.reader.node is None else ())]
    return f"the rules that can be waived are {listing(names, most=20)}"


def _unknown(
    keys: Section, ref: Ref, user_rules: Collection[str] | None
) -> Iterator[Waiver]:
    reader = keys.reader
    near = reader.nearest(ref.name, [*ALLOWABLE, *(user_rules or ())])
    if near or user_rules is not None:
        help = did_you_mean(near, _choices(keys, user_rules))
        reader.report("bad-value", ref.span, f"there is no rule `{ref.name}`", help)
    reader.unread.add("allow")
    for rule in [near] if near else ALLOWABLE:
        yield Waiver(rule, "", ref.span, reader.node)


def _meant_by_a_bad_allow(keys: Section) -> Sequence[str]:
    """The rules under a misspelt `allow`, or all of them if there is no telling."""
    if (value := keys.get("allow")) is not None:
        return () if isinstance(value, YamlMapping) or is_null(value) else ALLOWABLE
    if "allow" not in keys.misspelt or "allow" not in keys.reader.unread:
        return ()
    unknown = (v for key, (_, v) in keys.entries.items() if key not in keys.allowed)
    named = {rule for v in unknown if isinstance(v, YamlMapping) for rule in v.entries}
    return [rule for rule in ALLOWABLE if rule in named] or ALLOWABLE
