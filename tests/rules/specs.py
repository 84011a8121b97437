"""Random specs whose safety turns on their values. They are well formed, and may be unsafe."""

from math import prod

from tests.checker.design import Design
from tests.checker.features import CLASSES
from tests.rules.expressions import (
    COUNTER,
    KINDS,
    MAXIMUM,
    OWNED_FLAG,
    PAUSE,
    TYPES,
    UNMODELLED,
    Expressions,
)

WAIVED = ["unreachable", "no-way-out", "no-failure-path", "missing-approval"]
SHAPES = ["body", "body", "branch", "branch", "goto", "wait", "wait", "gate", "step"]


class RandomSpec:
    """`spec`, and the `domains` that make a search of it exhaustive."""

    def __init__(self, random, cancels=False):
        self.random = random
        self.spec = {"types": TYPES, "state": {"why": "str"}, "error_field": "why"}
        self.spec |= {"events": {}, "rules": {}, "start": "n0"}
        self.spec["allow"] = dict.fromkeys([*WAIVED, "never-fires"], "not under test")
        self.kinds, self.domains, self.writable, self.assignable = {}, {}, [], []
        self.expressions = Expressions(random, self.kinds)
        self.busy, self.loopy = random.choice([0.1, 0.35]), random.choice(
            [0, 0, 0.05, 0.25]
        )
        self.add_fields()
        self.plan_nodes()
        # Conditions come back, as they do in real specs, so that one decides another.
        self.favourites = [self.expressions.condition() for _ in range(2)]
        self.add_unmodelled()
        for index, name in enumerate(self.names):
            self.fill_node(index, self.nodes[name])
        self.add_terminals()
        self.add_approval_checks()
        self.add_groups()
        if cancels:
            self.add_cancel()
        self.finish()

    def chance(self, share):
        return self.random.random() < share

    def some(self, choices, share=0.3):
        return [choice for choice in choices if self.chance(share)]

    # Fields

    def add_fields(self):
        random, names = self.random, [*KINDS, "flag", "small", "small"]
        name = random.choice(names)
        for index in range(random.randint(1, 3)):
            sizes = (len(domain.values) for domain in self.domains.values())
            if prod(sizes) * len(KINDS[name].domain.values) <= 40:
                role = random.choice(["const", "assigned", "assigned", "written"])
                self.add_field(f"{name}{index}", KINDS[name], role)
            name = name if self.chance(0.25) else random.choice(names)
        if self.chance(0.1):
            self.add_field("pause", PAUSE, random.choice(["const", "written"]))

    def add_field(self, name, kind, role):
        field = self.spec["state"][name] = {"type": kind.type}
        if self.chance(0.85 if role == "assigned" else 0.4):
            field["default"] = self.random.choice(kind.defaults)
        if role == "const":
            field["reducer"] = "const"
        elif role == "written" and kind is KINDS["small"] and self.chance(0.3):
            field |= {"reducer": "add", "default": 0}
        self.kinds[name], self.domains[name] = kind, kind.domain
        self.writable += [name] * (role == "written")
        self.assignable += [name] * (role != "const")

    def own(self, name, kind):
        self.spec["state"][name], self.kinds[name] = kind.type, kind
        return name

    def add_unmodelled(self):
        ways = [(text, k) for k in self.kinds for text in UNMODELLED.get(k[:-1], ())]
        self.is_modelled = not (ways and self.chance(0.05))
        if not self.is_modelled:
            self.favourites[0] = self.expressions.fill(*self.random.choice(ways))

    # Parts of a node

    def condition(self, expressions=None):
        if expressions and self.chance(0.7):
            return expressions.condition()
        if self.chance(0.35):
            return self.expressions.condition()
        text = self.random.choice(self.favourites)
        return f"not ({text})" if self.chance(0.4) else text

    def assignments(self, key, expressions=None, raises=False, share=None):
        value_for = (expressions or self.expressions).value_for
        fields = self.some(self.assignable, share or self.busy)
        return {key: {x: value_for(x, raises) for x in fields}} if fields else {}

    def target(self, index):
        everything = [*self.names, "won", "lost"]
        if self.chance(self.loopy):
            return self.random.choice(everything[: index + 1])
        return self.random.choice(everything[index + 1 :])

    def row_back(self, index):
        """A row that loops for as long as a value allows."""
        ways = [(k, *way) for k in self.assignable for way in self.kinds[k].progress]
        row = {
            "when": self.condition(),
            "to": self.random.choice(self.names[: index + 1]),
        }
        if guards := [
            x for x in self.kinds if x.endswith("_done") and self.chance(0.7)
        ]:
            return row | {"when": f"not {guards[0]}"}
        if not ways:
            return row
        name, when, value = self.random.choice(ways)
        when, value = (text.replace("@", name) for text in (when, value))
        return row | {"when": when, "set": {name: value}}

    def rows(self, index, count, expressions=None):
        """The last has no `when`, and one leads to the next node."""
        rows = [{"when": self.condition(expressions)} for _ in range(count - 1)] + [{}]
        for row in rows:
            row["to"] = self.target(index)
            share = expressions and 0.5
            row |= self.assignments("set", expressions, raises=True, share=share)
        self.random.choice(rows)["to"] = [*self.names, "won"][index + 1]
        return [self.row_back(index)] * self.chance(0.15) + rows

    def event_rows(self, index, event, may_stay=True):
        declared = self.spec["events"][event]
        kinds = {f"event.{x}": self.event_kinds[x] for x in declared}
        expressions = Expressions(self.random, self.kinds | kinds) if kinds else None
        rows = self.rows(index, self.random.choice([1, 1, 2, 3]), expressions)
        if len(rows) > 1 and self.chance(0.3):
            rows[-1] = {"when": self.condition(expressions)} | rows[-1]
        if may_stay and self.chance(0.3):
            stay = {"when": self.condition(expressions)}
            rows.insert(0, stay | self.assignments("set", expressions, True, 0.7))
        for row in rows:
            row["writes"] = self.some(self.writable, 0.35)
        return [self.within_bounds(row, kinds) for row in rows]

    def within_bounds(self, row, kinds):
        """The row, with a `when` that bounds each value of the event that it uses."""
        for name, kind in kinds.items():
            uses = name in str(row) or name.removeprefix("event.") in row["writes"]
            if kind.bound and uses:
                when = f"{kind.bound.replace('@', name)} and ({row.get('when', True)})"
                row = {"when": when} | row | {"when": when}
        return row

    def timer(self, index, delay, optional):
        delay = "pause" if optional and "pause" in self.kinds else delay
        timer = {"delay": delay, "to": self.target(index)}
        return timer | self.assignments("set", raises=True)

    def routes(self, index):
        classes = self.some(CLASSES, 0.15)
        routes = {name: self.target(index) for name in (*classes, "else")}
        return routes if classes else routes["else"]

    def hooks(self):
        share = self.busy / 2
        return self.assignments("on_enter", share=share) | self.assignments(
            "on_exit", share=share
        )

    # Nodes

    def plan_nodes(self):
        random = self.random
        self.shapes = [random.choice(SHAPES) for _ in range(random.randint(2, 5))]
        if self.chance(0.3):
            at = random.randrange(len(self.shapes))
            between = self.some(["branch", "body"])
            self.shapes[at:] = ["branch"] * self.chance(0.6) + [
                "gate",
                *between,
                "step",
            ]
            self.shapes += ["branch"] * self.chance(0.4)
        self.names = [f"n{index}" for index in range(len(self.shapes))]
        self.nodes = {name: {} for name in self.names}
        for index, (name, node) in enumerate(self.nodes.items()):
            if self.shapes[index] == "gate":
                node["gate"] = {"field": self.own(f"{name}_ok", OWNED_FLAG)}
            if self.shapes[index] == "step":
                node["irreversible"] = {"guard": self.own(f"{name}_done", OWNED_FLAG)}
            if self.chance(0.08 + 1.5 * self.loopy):
                node["limit"] = self.limit(index, name)
        self.event_kinds = {}
        for event in ("approve", "other", "poke"):
            self.spec["events"][event] = self.event_values() if self.chance(0.5) else {}

    def limit(self, index, name):
        others = [other for other in self.names if other != name]
        limit = {"max": self.random.randint(1, 3), "else": self.target(index)}
        limit["reset"] = self.some(others, 0.15)
        if self.chance(0.6):
            limit["counter"] = self.own(f"{name}_count", COUNTER)
        if self.chance(0.15):
            self.add_field("most", MAXIMUM, "const")
            limit["max"] = "most"
        return limit

    def event_values(self):
        """A value of the type of some field. With that field's name, a row can write it."""
        field = self.random.choice([x for x in self.kinds if x in self.domains])
        name = field if self.chance(0.5) else f"new_{field}"
        kind = self.event_kinds[name] = self.kinds[field]
        self.domains[f"event.{name}"] = kind.domain
        default = {"default": kind.defaults[0]} if self.chance(0.3) else {}
        return {name: {"type": kind.type} | default}

    def fill_node(self, index, node):
        shape, onward = self.shapes[index], [*self.names, "won"][index + 1]
        node |= self.hooks()
        if shape in ("body", "goto", "step"):
            node["writes"] = self.some(self.writable, 0.5)
        if shape in ("body", "branch"):
            count = self.random.randint(1, 2) + (shape == "branch")
            node |= {"body": shape == "body", "next": self.rows(index, count)}
        elif shape == "goto":
            node["goto"] = sorted({onward, self.target(index)})
        elif shape == "step":
            node["next"] = [{"to": onward} | self.assignments("set")]
            node["irreversible"] |= self.safeguards(index)
        else:
            self.fill_wait(index, node, onward)
        if self.chance(0.25) and "gate" not in node:
            has_body = "writes" in node
            node["on_error"] = self.routes(index) if has_body else self.target(index)

    def fill_wait(self, index, node, onward):
        if "gate" not in node and self.chance(0.15):
            node["after"] = self.timer(index, "2s", False) | {"to": onward}
            return
        events = ["approve", *self.some(["other"], 0.6)]
        node["on"] = {event: self.event_rows(index, event) for event in events}
        if "gate" in node and self.chance(0.6):
            node["gate"]["covers"] = self.some(self.assignable, 0.6)
        if self.chance(0.25):
            node["after"] = self.timer(index, "2s", True)

    def safeguards(self, index):
        gates = [
            x["gate"]["field"] for x in [*self.nodes.values()][:index] if "gate" in x
        ]
        approval = [
            {"field": gate, "when": self.condition()} if self.chance(0.4) else gate
            for gate in self.some(gates[:-1]) + gates[-1:]
        ]
        reset = self.some(self.names, 0.1)
        return {"approval": approval, "idempotent": self.chance(0.3), "reset": reset}

    def add_terminals(self):
        for name, outcome in (("won", "success"), ("lost", "failure")):
            node = self.nodes[name] = {"terminal": outcome, "body": self.chance(0.3)}
            node |= self.assignments("on_enter", share=self.busy / 2)
            if node["body"]:
                node["writes"] = self.some(self.writable)
        if self.chance(0.8):
            self.spec["on_error"] = self.random.choice(["lost"] * 9 + self.names[-1:])

    def add_approval_checks(self):
        """Let most rows into a step test for what it needs, as a careful author would."""
        design, steps = Design(self.spec | {"nodes": self.nodes}), {}
        for name, node in self.nodes.items():
            if "irreversible" in node and self.chance(0.7):
                needs = design.approvals(name).items()
                tests = [k if x == "True" else f"({k} or not ({x}))" for k, x in needs]
                tests += self.some([f"not {name}_done"], 0.5)
                steps[name] = " and ".join(tests)
        for name, node in self.nodes.items():
            for rows in [node.get("next", []), *node.get("on", {}).values()]:
                last = rows and rows[-1]
                if "irreversible" in node or rows is node.get("on", {}).get("approve"):
                    continue
                for index, row in enumerate(rows):
                    if test := steps.get(row.get("to")):
                        when = f"({row['when']}) and {test}" if "when" in row else test
                        rows[index] = {"when": when} | row | {"when": when}
                if "next" in node and rows and rows[-1] is not last:
                    rows.append({"to": "lost"})

    def add_groups(self):
        nodes, names = dict(self.nodes), self.names
        self.spec["nodes"] = nodes
        for name in self.some(["outer"], 0.4) and ["outer", *self.some(["inner"])]:
            first = self.random.randrange(len(names))
            names = names[first : self.random.randint(first + 1, len(names))]
            group = {"nodes": {x: nodes.pop(x) for x in names}} | self.hooks()
            nodes[name], nodes = group, group["nodes"]
            index = self.names.index(names[-1])
            if self.chance(0.3):
                group["on_error"] = self.routes(index)
            if any(self.shapes[self.names.index(x)] in ("wait", "gate") for x in names):
                if self.chance(0.5):
                    group["after"] = self.timer(index, f"{len(names)}h", True)
                if self.chance(0.5) and name == "outer":
                    group["on"] = {"poke": self.event_rows(index, "poke")}

    def add_cancel(self):
        """To any node or group, or to a choice by how far the run has got."""
        names = [*Design(self.spec).parts]
        self.spec["on_cancel"] = self.random.choice([*names, "lost", "lost"])
        if self.chance(0.4):
            rows = self.rows(self.random.randrange(len(self.names)), 3)
            self.spec["nodes"]["undo"] = {"body": self.chance(0.3), "next": rows}
            self.spec["on_cancel"] = "undo"

    def finish(self):
        self.design = design = Design(self.spec)
        waits = filter(design.waits, design.nodes)
        self.events = sorted({event for name in waits for event in design.events(name)})
        declared = self.spec["events"]
        self.spec["events"] = {k: declared[k] for k in self.events if declared[k]}
        for name, kind in self.kinds.items():
            if kind.bound and (name in design.presettable() or self.chance(0.4)):
                bound = kind.bound.replace("@", name)
                self.spec["rules"][f"{name}_bound"] = {"always": bound}
        if self.chance(0.3):
            either = f"{self.condition()} or {self.expressions.condition(0)}"
            self.spec["rules"]["invariant"] = {"always": either}

    # Rules that change nothing of how the spec runs

    def moments(self, only_bare=False):
        def moment():
            if self.events and not only_bare and self.chance(0.2):
                return {"event": self.random.choice(self.events)}
            name = self.random.choice([*self.design.parts])
            if only_bare or self.chance(0.5):
                return name
            return {self.random.choice(["entered", "done"]): name}

        first, second = moment(), moment()
        return [first, second] if first != second and self.chance(0.25) else first

    def rule(self):
        match self.random.randrange(3):
            case 0:
                keys = ["never", *self.some(["after", "until"], 0.6)]
            case 1:
                keys = ["eventually", *self.some(["after"], 0.7)]
            case 2:
                return {"always": self.condition(), "at": self.moments(only_bare=True)}
        return {key: self.moments() for key in keys}
