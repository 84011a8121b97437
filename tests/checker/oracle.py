"""An exhaustive search of a spec's runs, from the contract alone.

It imports nothing from gen, and walks concrete states where the checker reasons on
components and formulas, so that the two are unlikely to share a mistake.
"""

from collections import deque
from functools import cache
from itertools import product
from math import inf
from typing import NamedTuple

from tests.checker.design import Design
from tests.checker.monitor import BROKEN, END, Monitor, Sight, accepted, done, entry
from tests.checker.values import Record, Refused, evaluate, holds

ENDLESS, UNATTENDED = ("endless", None), ("unattended", None)
CANCELLED = ("cancelled",)


class TooLarge(Exception):
    pass


class World(NamedTuple):
    node: str | None
    state: Record  # the fields, and under "#NODE" the entries of a limited node
    # ("stale", gate), ("used", step, gate), and ("off", level) for a timer, and CANCELLED
    facts: frozenset = frozenset()
    turned_to: str | None = None  # the `else` of a limit that has just been reached


class Move(NamedTuple):
    """One edge with the attempt to enter its target, or the start, or an end."""

    to: World | None
    needs: str | None  # "body", "event", "timer" or "cancel"
    sights: tuple
    enters: str | None = None
    stays: bool = False


class Oracle:
    """`domains` has the fields to follow, and as `event.NAME` the values of events.

    `faults` has ENDLESS if a run can go on for ever, and UNATTENDED if it can do so with
    no event. `taken` has the `id` of each row that some run takes.
    """

    def __init__(self, spec, domains, child=None, most_worlds=None):
        self.design = design = Design(spec)
        self.nodes, self.domains = design.nodes, domains
        self.child = child and type(self)(child, domains)
        gates = filter(None, (node.get("gate") for node in self.nodes.values()))
        self.covers = {gate["field"]: set(design.covers(gate)) for gate in gates}
        self.faults, self.taken = set(), set()
        self.enter, self.finish = cache(self.enter), cache(self.finish)
        # Worlds go by number, and 0 is before the start.
        self.worlds, self.moves, numbers = [None], [], {None: None}
        for world in self.worlds:
            moves = dict.fromkeys(self.moves_from(world) if world else self.starts())
            for move in moves:
                if numbers.setdefault(move.to, len(self.worlds)) == len(self.worlds):
                    self.worlds.append(move.to)
            self.moves.append([(numbers[move.to], move) for move in moves])
            if most_worlds and len(self.worlds) > most_worlds:
                raise TooLarge
        if self.loops("body", "timer", "event"):
            self.faults |= {ENDLESS, *[UNATTENDED] * self.loops("body", "timer")}

    # Questions

    def successors(self, *needs):
        return [
            {to for to, move in moves if to and move.needs in (None, *needs)}
            for moves in self.moves
        ]

    def loops(self, *needs):
        """Whether a run can move for ever, given only these. A stay is no move."""
        part = components(self.successors(*needs))
        return any(
            to and part[to] == part[at] and not move.stays
            for at, moves in enumerate(self.moves)
            for to, move in moves
            if move.needs in (None, *needs)
        )

    def most(self):
        """The most entries in one run, of each node and under None of all."""
        part = components(self.successors("body", "timer", "event", "cancel"))
        names = [None, *self.nodes]
        best = {x: [0] * len(names) for x in part}
        for at in sorted(range(len(part)), key=part.__getitem__, reverse=True):
            for to, enters in {(part[t], m.enters) for t, m in self.moves[at] if t}:
                gain = inf if to == part[at] else 1
                best[part[at]] = [
                    max(old, later + (gain if enters and name in (None, enters) else 0))
                    for name, old, later in zip(names, best[part[at]], best[to])
                ]
        return dict(zip(names, best[part[0]]))

    def shortest_break(self, rule):
        """How many moves, the start included, it takes to break it. None if none can."""
        monitor = Monitor(self.design, rule)
        lengths = {(0, monitor.start): 0}
        todo = deque(lengths)
        while todo:
            at, memory = place = todo.popleft()
            for to, move in self.moves[at]:
                later = monitor.after(memory, move.sights)
                if later is BROKEN:
                    return lengths[place] + 1
                if to and (to, later) not in lengths:
                    lengths[to, later] = lengths[place] + 1
                    todo.append((to, later))
        return None

    def succeeds_unattended(self):
        after, found = self.successors("body", "timer"), [0]
        for at in found:
            found += after[at].difference(found)
        nodes = (self.nodes.get(self.worlds[at].node, {}) for at in found[1:])
        return any(node.get("terminal") == "success" for node in nodes)

    def endless_waits(self):
        """The nodes at which some run has no timer that is sure to fire."""
        return {
            world.node
            for world in self.worlds[1:]
            if not world.turned_to and self.design.waits(world.node)
            if not any(
                timer.get("delay") != "pause" and "until" not in timer
                for _, timer in self.running(world)
            )
        }

    # Values

    def outcomes(self, row, state, event=None):
        """What its `when` can give. None stands for raising."""
        try:
            return [bool(evaluate(row.get("when", "True"), state, event))]
        except Refused:
            return [None]

    def assigned(self, state, mapping, event=None):
        """The states that the mapping can give. None stands for raising."""
        try:
            values = {
                field: self.domains[field].simplify(evaluate(text, state, event))
                for field, text in mapping.items()
                if field in self.domains
            }
        except Refused:
            return [None]
        return [Record(state | values)]

    def is_needed(self, when, state):
        return holds(when, state, if_it_raises=True)

    def keeps_rules(self, state, writes=None):
        return all(holds(text, state) for text in self.design.enforced(writes))

    def updates(self, fields):
        """Every way to write some of these fields."""
        updates = [{}]
        for field in self.domains.keys() & fields:
            values = self.domains[field].values
            updates += [update | {field: x} for update in updates for x in values]
        return updates

    def written(self, world, fields):
        stale = {
            ("stale", gate)
            for gate, covered in self.covers.items()
            if world.state[gate] and not covered.isdisjoint(fields)
        }
        return world._replace(facts=world.facts | stale) if stale else world

    # Entering

    def starts(self):
        design = self.design
        kept = {*self.domains, *design.owned()}
        state = {k: x for k, x in design.defaults().items() if k in kept}
        state |= {f"#{k}": 0 for k, node in self.nodes.items() if "limit" in node}
        preset = [field for field in design.presettable() if field in self.domains]
        for values in product(*(self.domains[field].values for field in preset)):
            given = Record(state | dict(zip(preset, values)))
            if self.keeps_rules(given):
                yield self.go(design.spec["start"], World(None, given), None)

    def go(self, name, world, needs, *sights):
        to, enters, more = self.enter(self.design.leaf(name), world)
        return Move(to, needs, (*sights, *more), enters)

    def enter(self, name, world):
        design, limit = self.design, self.nodes[name].get("limit")
        sights = []
        if limit and world.state[f"#{name}"] >= evaluate(limit["max"], world.state):
            # The node is left wherever the limit leads, so its `on_exit` is certain now.
            self.hook(world, world.node, "on_exit", sights)
            return world._replace(turned_to=limit["else"]), None, tuple(sights)
        left, entered = design.crossing(world.node, name)
        for level in left:
            world = self.hook(world, level, "on_exit", sights)
        gate = self.nodes[name].get("gate", {}).get("field")
        over = {("off", level) for level in left}
        facts = frozenset(x for x in world.facts - over if x[-1] != gate)
        world = World(name, self.counted(name, world.state), facts)
        sights.append(Sight(state=world.state))
        for level in entered:
            world = self.hook(world, level, "on_enter", sights)
        for level in entered:
            timer = design.parts[level].get("after", {})
            field = str(timer.get("until") or timer.get("delay"))
            if world.state.get(field, True) is None:
                world = world._replace(facts=world.facts | {("off", level)})
        return world, name, (*sights, entry(design, name, world.state))

    def hook(self, world, level, key, sights):
        if not (mapping := self.design.parts[level].get(key)):
            return world
        [state] = self.assigned(world.state, mapping)
        sights.append(Sight(state=state))
        return self.written(world._replace(state=state), mapping)

    def counted(self, name, state):
        """The state after the resets, count and gate of the node."""
        state = Record(state)
        for other, node in self.nodes.items():
            if limit := node.get("limit"):
                kept = 0 if name in limit["reset"] else state[f"#{other}"]
                for key in (f"#{other}", limit.get("counter", f"#{other}")):
                    state[key] = kept + (other == name)
            if name in node.get("irreversible", {}).get("reset", ()):
                state[node["irreversible"]["guard"]] = False
        if gate := self.nodes[name].get("gate"):
            state[gate["field"]] = False
        return state

    # Leaving

    def moves_from(self, world):
        if world.turned_to:
            return [self.go(world.turned_to, world._replace(turned_to=None), None)]
        if self.design.waits(world.node):
            return [*self.events(world), *self.timers(world), *self.cancels(world)]
        return [*self.work(world), *self.cancels(world)]

    def cancels(self, world):
        to = self.design.spec.get("on_cancel")
        if not to or CANCELLED in world.facts or not self.design.rests(world.node):
            return []
        world = world._replace(facts=world.facts | {CANCELLED})
        if world.node == self.design.leaf(to):
            return [Move(world, "cancel", (), stays=True)]
        return [self.go(to, world, "cancel")]

    def follow(self, row, world, state, needs, *sights, approves=None):
        """`state` is as the row's `set` left it."""
        self.taken.add(id(row))
        fields = [*row.get("writes", ()), *row.get("set", ())]
        world = self.written(world._replace(state=state), fields)
        sights = (*sights, Sight(state=state))
        if "to" not in row:
            return Move(world, needs, sights, stays=True)
        if approves:
            world = world._replace(state=Record(state | {approves: True}))
            sights = (*sights, Sight(state=world.state))
        return self.go(row["to"], world, needs, *sights)

    def failures(self, world, needs, classes=False):
        routes = self.design.routes(world.node)
        chosen = [to for error, to in routes.items() if classes or error == "else"]
        return [self.go(to, world, needs) for to in chosen] or [
            Move(None, needs, (END,))
        ]

    def events(self, world):
        gate = self.nodes[world.node].get("gate", {}).get("field")
        for name, rows in self.design.events(world.node).items():
            declared = self.design.declared(name)
            known = [x for x in declared if f"event.{x}" in self.domains]
            listed = {field for row in rows for field in row.get("writes", ())}
            approves = gate if name == "approve" else None
            domains = (self.domains[f"event.{x}"].values for x in known)
            for values in product(*domains):
                event = Record(zip(known, values))
                for others in self.updates(listed - declared.keys()):
                    for row, state in self.accepting(rows, world.state, event, others):
                        yield self.follow(
                            row,
                            world,
                            state,
                            "event",
                            accepted(name),
                            approves=approves,
                        )

    def accepting(self, rows, before, event, others):
        """The row that takes the event, and the state after its `set`."""
        for row in rows:
            writes = row.get("writes", ())
            values = {k: event[k] for k in writes if k in event}
            state = self.design.reduced(before | others, values)
            outcomes = self.outcomes(row, state, event)
            allowed = True in outcomes and not others.keys() - writes
            if allowed and self.keeps_rules(state, writes):
                states = self.assigned(state, row.get("set", {}), event)
                yield from ((row, later) for later in states if later is not None)
            if False not in outcomes:
                return

    def running(self, world):
        timers = self.design.timers(world.node).items()
        return [pair for pair in timers if ("off", pair[0]) not in world.facts]

    def timers(self, world):
        for level, timer in self.running(world):
            fired = world._replace(facts=world.facts | {("off", level)})
            for state in self.assigned(world.state, timer.get("set", {})):
                if state is None:
                    yield from self.failures(fired, "timer")
                else:
                    yield self.follow(timer, fired, state, "timer")

    def work(self, world):
        name, node, design = world.node, self.nodes[world.node], self.design
        step = node.get("irreversible")
        if step and world.state[step["guard"]]:
            self.faults.add(("repeated-effect", name))
        if not design.has_body(name) or (step and world.state[step["guard"]]):
            moves = self.finish(world, None)
            return [x for x in moves if x] + (
                self.failures(world, None) if None in moves else []
            )
        calls = "parallel" in node or ("call" in node and "each" not in node)
        needs = "event" if calls and not self.child.succeeds_unattended() else "body"
        writes = [*node.get("writes", ()), *node.get("call", {}).get("output", ())]
        after = self.written(self.acted(world) if step else world, writes)
        moves = self.failures(world, "body", classes=True)
        for update in self.updates(writes):
            state = Record(after.state | update)
            if self.keeps_rules(state, writes):
                later = after._replace(state=state)
                moves += self.finish(later, needs, done(name), Sight(state=state))
        return filter(None, moves)

    def acted(self, world):
        """The world once an irreversible step has run, approved or not."""
        name, facts = world.node, world.facts
        for gate, when in self.design.approvals(name).items():
            if self.is_needed(when, world.state):
                if not world.state[gate] or ("used", name, gate) in world.facts:
                    self.faults.add(("gate-bypass", name))
                elif ("stale", gate) in facts:
                    self.faults.add(("stale-approval", name))
            facts |= {("used", name, gate)}
        guard = self.nodes[name]["irreversible"]["guard"]
        return World(name, Record(world.state | {guard: True}), facts)

    def finish(self, world, needs, *sights):
        """The moves once a node's work is over. None stands for a row that raises."""
        node, moves = self.nodes[world.node], []
        if "terminal" in node:
            return [Move(None, needs, (*sights, END))]
        for row in self.design.onward(world.node):
            outcomes = self.outcomes(row, world.state)
            moves += [None] * (None in outcomes)
            if True in outcomes:
                moves += [
                    state and self.follow(row, world, state, needs, *sights)
                    for state in self.assigned(world.state, row.get("set", {}))
                ]
            if False not in outcomes and "goto" not in node:
                break
        return moves


class Blind(Oracle):
    """The same search with no values, so that any condition may go either way.

    In the random specs, only a division or an index can raise.
    """

    def __init__(self, spec, domains=None, child=None):
        super().__init__(spec, {}, child)

    def can_raise(self, text):
        return any(part in text for part in ("//", "% (", "]["))

    def outcomes(self, row, state, event=None):
        if "when" not in row:
            return [True]
        return [True, False] + [None] * self.can_raise(row["when"])

    def assigned(self, state, mapping, event=None):
        return [Record(state)] + [None] * any(map(self.can_raise, mapping.values()))

    def hook(self, world, level, key, sights):
        return self.written(world, self.design.parts[level].get(key, ()))

    def is_needed(self, when, state):
        return True

    def keeps_rules(self, state, writes=None):
        return True

    def enter(self, name, world):
        limit = self.nodes[name].get("limit", {})
        if isinstance(field := limit.get("max"), str):
            world = world._replace(state=Record(world.state | {field: 2}))
        return super().enter(name, world)


def components(after):
    """For each vertex, the number of its strongly connected part. No arc leads to a lower."""
    before, order, seen = [[] for _ in after], [], set()
    for at, targets in enumerate(after):
        for to in targets:
            before[to].append(at)
    stack = [(None, iter(range(len(after))))]
    while stack:
        to = next((x for x in stack[-1][1] if x not in seen), None)
        if to is None:
            order.append(stack.pop()[0])
        else:
            seen.add(to)
            stack.append((to, iter(after[to])))
    part = [None] * len(after)
    for number, first in enumerate(order[-2::-1]):
        todo = [first]
        while todo:
            if part[at := todo.pop()] is None:
                part[at] = number
                todo += before[at]
    return part
