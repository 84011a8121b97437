"""An exhaustive search of a spec's runs, from the contract alone.

It imports nothing from gen, and walks concrete states where the checker reasons on
components, so that the two are unlikely to share a mistake.
"""

from functools import cache
from typing import NamedTuple

from tests.checker.design import Design


class World(NamedTuple):
    node: str | None
    counts: tuple = ()  # a node's name for each of its entries since its reset
    # ("yes"|"stale", gate), ("done", step), ("used", step, gate), ("fired", group)
    facts: frozenset = frozenset()


def can_raise(row):
    """In the random specs, only a division can."""
    return any(
        "//" in text for text in (row.get("when", ""), *row.get("set", {}).values())
    )


class Oracle:
    """`faults` has ("endless", None) if a run can go on for ever, and ("unattended", None)
    if it can do so with no event."""

    def __init__(self, spec, child=None):
        self.design = design = Design(spec)
        self.nodes, self.child = design.nodes, child and Oracle(child)
        gates = filter(None, (node.get("gate") for node in self.nodes.values()))
        self.covers = {gate["field"]: set(design.covers(gate)) for gate in gates}
        self.faults, self.after, self.unattended = set(), {}, {}
        self.first = self.enter(spec["start"], World(None))
        todo = [self.first] if self.first else []
        while todo:
            world = todo.pop()
            if world not in self.after:
                moves = [move for move in self.moves(world) if move[0]]
                self.after[world] = [later for later, _ in moves]
                self.unattended[world] = [later for later, event in moves if not event]
                todo += self.after[world]
        for fault, after in (("endless", self.after), ("unattended", self.unattended)):
            alive = set(after)
            while stuck := {w for w in alive if alive.isdisjoint(after[w])}:
                alive -= stuck
            if alive:
                self.faults.add((fault, None))

    def most(self, node=None):
        """The most entries in one run, of one node or of all."""

        @cache
        def count(world):
            return (node in (None, world.node)) + max(
                map(count, self.after[world]), default=0
            )

        return count(self.first)

    def succeeds_unattended(self):
        found, todo = set(), [self.first] if self.first else []
        while todo:
            if (world := todo.pop()) not in found:
                found.add(world)
                todo += self.unattended[world]
        return any(self.nodes[w.node].get("terminal") == "success" for w in found)

    def endless_waits(self):
        """The nodes at which some run has no timer that is sure to fire."""
        return {
            world.node
            for world in self.after
            if self.design.waits(world.node)
            if not any(
                timer.get("delay") != "pause" and "until" not in timer
                for _, timer in self.running(world)
            )
        }

    def running(self, world):
        timers = self.design.timers(world.node).items()
        return [pair for pair in timers if ("fired", pair[0]) not in world.facts]

    def enter(self, name, world):
        design, tried = self.design, set()
        name = design.leaf(name)
        while (limit := self.nodes[name].get("limit")) and (
            world.counts.count(name) >= limit["max"]
        ):
            if name in tried:
                self.faults |= {("endless", None), ("unattended", None)}
                return None
            tried.add(name)
            name = design.leaf(limit["else"])
        counts = [
            n for n in world.counts if name not in self.nodes[n]["limit"]["reset"]
        ]
        left, entered = design.crossing(world.node, name)
        hooks = [design.parts[level].get("on_exit", {}) for level in left]
        hooks += [design.parts[level].get("on_enter", {}) for level in entered]
        facts = set(self.written(world.facts, {x for hook in hooks for x in hook}))
        facts -= {("fired", level) for level in left}
        for other, node in self.nodes.items():
            if name in node.get("irreversible", {}).get("reset", ()):
                facts.discard(("done", other))
        if gate := self.nodes[name].get("gate"):
            facts = {fact for fact in facts if fact[-1] != gate["field"]}
        return World(
            name, tuple(sorted(counts + [name] * bool(limit))), frozenset(facts)
        )

    def written(self, facts, fields):
        return facts | {
            ("stale", gate)
            for gate, covered in self.covers.items()
            if ("yes", gate) in facts and not covered.isdisjoint(fields)
        }

    def follow(self, row, world, facts, approves=None):
        facts = self.written(facts, [*row.get("writes", ()), *row.get("set", ())])
        facts |= {("yes", approves)} if approves else set()
        return self.enter(row["to"], world._replace(facts=facts))

    def failures(self, world, classes=False):
        for error, to in self.design.routes(world.node).items():
            if classes or error == "else":
                yield self.enter(to, world), False

    def moves(self, world):
        """Each world that can follow, and whether it takes an event."""
        waits = self.design.waits(world.node)
        return self.from_wait(world) if waits else self.from_work(world)

    def from_wait(self, world):
        gate = self.nodes[world.node].get("gate", {}).get("field")
        events = self.design.events(world.node)
        rows = [(event, row) for event, rows in events.items() for row in rows]
        for _, row in rows:
            if "to" not in row:  # the worst is that every stay has come
                fields = [*row.get("writes", ()), *row.get("set", ())]
                world = world._replace(facts=self.written(world.facts, fields))
        for event, row in rows:
            if "to" in row:
                approves = gate if event == "approve" else None
                yield self.follow(row, world, world.facts, approves), True
        for level, timer in self.running(world):
            fired = world.facts | {("fired", level)}
            yield self.follow(timer, world, fired), False
            if can_raise(timer):
                yield from self.failures(world._replace(facts=fired))

    def from_work(self, world):
        name, node, facts = world.node, self.nodes[world.node], world.facts
        rows = self.design.onward(name)
        if step := node.get("irreversible"):
            if ("done", name) in facts:
                self.faults.add(("repeated-effect", name))
                yield self.follow(rows[0], world, facts), False
                return
            for gate in step["approval"]:
                if ("yes", gate) not in facts or ("used", name, gate) in facts:
                    self.faults.add(("gate-bypass", name))
                elif ("stale", gate) in facts:
                    self.faults.add(("stale-approval", name))
            facts |= {("done", name), *(("used", name, g) for g in step["approval"])}
        outputs = node.get("call", {}).get("output", ())
        facts = self.written(facts, [*node.get("writes", ()), *outputs])
        calls = "parallel" in node or ("call" in node and "each" not in node)
        attended = calls and not self.child.succeeds_unattended()
        for row in rows:
            yield self.follow(row, world, facts), attended
        has_body = self.design.has_body(name)
        if has_body or any(map(can_raise, rows)):
            yield from self.failures(world, classes=has_body)
