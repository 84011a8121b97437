"""What each moment of a run does to a `never` or an `eventually` rule.

The checker's search and the walk of `gen run` both follow a rule with these.
"""

from gen.model.node import Node
from gen.model.rules import Eventually, MomentKind, Moments, Never

# All that is so at one moment, such as {("entered", "pay"), ("done", "pay")}.
Now = frozenset[tuple[MomentKind, str]]


def entering(node: Node) -> Now:
    """A node with no work is done as it is entered."""
    entered: Now = frozenset([("entered", node.name)])
    return entered if node.has_body else entered | finishing(node)


def finishing(node: Node) -> Now:
    return frozenset([("done", node.name)])


def accepting(event: str) -> Now:
    return frozenset([("event", event)])


def matching(moments: Moments) -> Now:
    return frozenset((x.kind, name) for x in moments for name in x.names)


class Monitor:
    """A rule is open while its `never` is forbidden, or its `eventually` is owed."""

    def __init__(self, rule: Never | Eventually) -> None:
        self.starts_open = not rule.after
        self.must_close = isinstance(rule, Eventually)  # before the run ends
        self._opens = matching(rule.after)
        if isinstance(rule, Never):
            self._forbids, self._closes = matching(rule.never), matching(rule.until)
        else:
            self._forbids, self._closes = frozenset(), matching(rule.eventually)

    def is_broken(self, is_open: bool, now: Now) -> bool:
        return is_open and not self._forbids.isdisjoint(now)

    def is_open_after(self, is_open: bool, now: Now) -> bool:
        stays_open = is_open and self._closes.isdisjoint(now)
        return stays_open or not self._opens.isdisjoint(now)
