"""An exhaustive search of a spec's runs, from the contract alone.

It imports nothing from gen, and walks concrete states where the checker reasons on
components, so that the two are unlikely to share a mistake.
"""

from functools import cache
from typing import NamedTuple


class World(NamedTuple):
    node: str
    counts: tuple = ()  # a node's name for each of its entries since its reset
    facts: frozenset = (
        frozenset()
    )  # ("yes"|"stale", gate), ("done", step), ("used", step, gate)


class Oracle:
    def __init__(self, spec):
        self.spec, self.nodes = spec, spec["nodes"]
        self.faults, self.after = set(), {}
        self.first = self.enter(spec["start"], World(""))
        todo = [self.first] if self.first else []
        while todo:
            world = todo.pop()
            if world not in self.after:
                self.after[world] = [later for later in self.moves(world) if later]
                todo += self.after[world]
        alive = set(self.after)
        while stuck := {w for w in alive if alive.isdisjoint(self.after[w])}:
            alive -= stuck
        if alive:
            self.faults.add(("endless", None))

    def most(self, node=None):
        """The most entries in one run, of one node or of all."""

        @cache
        def count(world):
            return (node in (None, world.node)) + max(
                map(count, self.after[world]), default=0
            )

        return count(self.first)

    def enter(self, name, world):
        tried = set()
        while (limit := self.nodes[name].get("limit")) and world.counts.count(
            name
        ) >= limit["max"]:
            if name in tried:
                self.faults.add(("endless", None))
                return None
            tried.add(name)
            name = limit["else"]
        counts = [
            n for n in world.counts if name not in self.nodes[n]["limit"]["reset"]
        ]
        facts = set(world.facts)
        for other, node in self.nodes.items():
            if name in node.get("irreversible", {}).get("reset", ()):
                facts.discard(("done", other))
        if gate := self.nodes[name].get("gate"):
            facts = {fact for fact in facts if fact[-1] != gate["field"]}
        return World(
            name, tuple(sorted(counts + [name] * bool(limit))), frozenset(facts)
        )

    def written(self, facts, fields):
        for gate in filter(None, (node.get("gate") for node in self.nodes.values())):
            covered = gate.get("covers", ["a", "b"])
            if ("yes", gate["field"]) in facts and set(covered) & set(fields):
                facts = facts | {("stale", gate["field"])}
        return facts

    def moves(self, world):
        name, node, facts = world.node, self.nodes[world.node], world.facts
        for event, row in node.get("on", {}).items():
            later = self.written(facts, row["writes"])
            if event == "approve" and "gate" in node:
                later |= {("yes", node["gate"]["field"])}
            yield self.enter(row["to"], world._replace(facts=later))
        if "on" in node:
            return
        if step := node.get("irreversible"):
            if ("done", name) in facts:
                self.faults.add(("repeated-effect", name))
                yield self.enter(node["next"], world)
                return
            for gate in step["approval"]:
                if ("yes", gate) not in facts or ("used", name, gate) in facts:
                    self.faults.add(("gate-bypass", name))
                elif ("stale", gate) in facts:
                    self.faults.add(("stale-approval", name))
            facts = (
                facts | {("done", name)} | {("used", name, g) for g in step["approval"]}
            )
        onward = node.get("goto") or node.get("next") or []
        facts = self.written(facts, node.get("writes", ()))
        for row in [onward] if isinstance(onward, str) else onward:
            yield self.enter(
                row if isinstance(row, str) else row["to"], world._replace(facts=facts)
            )
        handler = self.spec.get("on_error")
        if name == handler or node.get("terminal") == "failure":
            handler = None
        if (node.get("body", True) or "next" in node) and (
            handler := node.get("on_error", handler)
        ):
            yield self.enter(handler, world)
