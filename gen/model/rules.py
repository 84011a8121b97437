"""The user's own rules: what must never happen, what must follow, and what must hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gen.diagnostics.findings import Ref, Span
from gen.model.node import Expression

MomentKind = Literal["entered", "done", "event"]


class Moment(NamedTuple):
    kind: MomentKind  # `entered` for a group, however it is written
    written: Ref  # a node, a group or an event
    names: tuple[str, ...]  # its own name, or for a group those of the nodes in it


Moments = tuple[Moment, ...]  # any one of them


@dataclass(frozen=True, eq=False)
class Never:
    name: str
    span: Span
    never: Moments
    after: Moments = ()  # none: the start
    until: Moments = ()  # none: the end


@dataclass(frozen=True, eq=False)
class Eventually:
    name: str
    span: Span
    eventually: Moments
    after: Moments = ()  # none: the start


@dataclass(frozen=True, eq=False)
class Always:
    name: str
    span: Span
    condition: Expression  # one that raises does not hold
    at: Moments = ()  # all of them `entered`. None: in every state

    @property
    def reads(self) -> frozenset[str]:
        return self.condition.reads


UserRule = Never | Eventually | Always


def enforced(rules: Iterable[UserRule], writes: Iterable[Ref]) -> list[Always]:
    """The rules that the generated code tests after work or an event with these `writes`."""
    names = {ref.name for ref in writes}
    return [rule for rule in invariants(rules) if not rule.reads.isdisjoint(names)]


def invariants(rules: Iterable[UserRule]) -> list[Always]:
    """Those that hold in every state. The generated code tests them all at the start."""
    return [rule for rule in rules if isinstance(rule, Always) and not rule.at]
