"""The user's rules, as watchers of one run. It imports nothing from gen."""

from typing import NamedTuple

from tests.checker.values import holds

BROKEN = "broken"


class Sight(NamedTuple):
    """A moment of a run, a state that it passes through, or both."""

    moment: tuple = ()  # of pairs such as ("entered", node)
    state: dict | None = None


END = Sight((("end", None),))


def entry(design, name, state):
    """A node with no work is entered and done in one moment."""
    kinds = ["entered"] if design.has_body(name) else ["entered", "done"]
    return Sight(tuple((kind, name) for kind in kinds), state)


def done(name):
    return Sight((("done", name),))


def accepted(event):
    return Sight((("event", event),))


class Monitor:
    """Its memory is whether a `never` is armed, or an `eventually` is owed."""

    def __init__(self, design, rule):
        self.rule, self.start = rule, "after" not in rule
        self.moments = {
            key: set(self._moments(design, key, rule.get(key, [])))
            for key in ("never", "eventually", "after", "until", "at")
        }

    @staticmethod
    def _moments(design, key, written):
        bare = "entered" if key in ("never", "at") else "done"
        for item in written if isinstance(written, list) else [written]:
            [(kind, name)] = item.items() if isinstance(item, dict) else [(bare, item)]
            if kind != "event" and name in design.groups:
                inside = (x for x in design.nodes if name in design.around[x])
                yield from (("entered", x) for x in inside)
            else:
                yield kind, name

    def after(self, memory, sights):
        for sight in sights:
            if (memory := self._after(memory, sight)) is BROKEN:
                break
        return memory

    def _after(self, memory, sight):
        def is_(key):
            return not self.moments[key].isdisjoint(sight.moment)

        if condition := self.rule.get("always"):
            tested = is_("at") if "at" in self.rule else sight.state is not None
            return BROKEN if tested and not holds(condition, sight.state) else memory
        if memory and (is_("never") if "never" in self.rule else sight == END):
            return BROKEN
        return is_("after") or (memory and not is_("until") and not is_("eventually"))

    def is_broken_by(self, sights):
        return self.after(self.start, sights) is BROKEN
