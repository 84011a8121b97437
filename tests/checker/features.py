"""Adding groups, time, assignments, events, error classes and calls to a random spec."""

import json

from tests.checker.design import Design, as_rows
from tests.checker.specs import DATA, random_spec

CLASSES = ["KeyError", "LookupError", "TimeoutError", "tests.checker.features:Declined"]


class Declined(Exception):
    pass


def random_build(random, tidy):
    """A spec, and the spec that it calls or None."""
    child = None
    if random.random() < 0.4:
        child = _Features(random, random_spec(random, True, most=3), True).add_all()
        child["name"] = "child"
    spec = _Features(random, random_spec(random, tidy), tidy).add_all(bool(child))
    return spec, child if '"call"' in json.dumps(spec) else None


def add_cancel(random, spec):
    """Its `on_cancel` is any node or group, or a new node that leads to one."""
    design = Design(spec)
    names = [*design.parts, *design.nodes]
    spec["on_cancel"] = random.choice([*names, "lost", "won"])
    if random.random() < 0.4:
        onward = {"next": spec["on_cancel"]}
        limit = {"max": 1, "else": random.choice(names), "reset": []}
        spec["nodes"]["undo"] = random.choice(
            [
                onward | {"body": False},
                onward | {"writes": random.choice([[], DATA])},
                {"goto": ["undo", "lost"], "writes": [], "limit": limit},
                {"on": {"other": {"to": spec["on_cancel"], "writes": []}}},
            ]
        )
        spec["on_cancel"] = "undo"


class _Features:
    def __init__(self, random, spec, tidy):
        self.random, self.spec, self.tidy = random, spec, tidy
        self.nodes = dict(spec["nodes"])
        self.names = list(self.nodes)
        self.groups = {}  # each with the names of its nodes
        self.marks = 0
        # Few assignments leave more specs safe, and many find more ways to be unsafe.
        self.busy = random.choice([0.1, 0.4])

    def chance(self, share):
        return self.random.random() < share

    def add_all(self, calls=False):
        self.spec["state"] |= {
            "a": "int",  # with a default, assignments could bar it from being preset
            "trace": {"type": "str", "default": ""},  # each assignment adds its mark
            "who": {"type": "int", "default": 0, "reducer": "const"},
            "turn": {"type": "int", "default": 0},
            "items": {"type": "list[int]", "default": [], "reducer": "const"},
            "pause": {"type": "timedelta | None", "default": None},
            "long": {"type": "timedelta", "default": "PT9S", "reducer": "const"},
            "by": {"type": "datetime | None", "default": None, "reducer": "const"},
        }
        self.spec["events"] = {
            "approve": {
                "n": {"type": "int", "default": 1},
                "a": {"type": "int", "default": 2},
            },
            "poke": {"n": "int"},
        }
        if self.chance(0.3):
            self.spec["allow"]["repeated-effect"] = "a step may be skipped"
        self.spec["allow"] |= dict.fromkeys(("never-fires", "unsafe-key"), "not tested")
        self.spec["nodes"] = self.grouped(self.names[:-2], 0) | {
            name: self.nodes[name] for name in self.names[-2:]
        }
        for name, node in self.nodes.items():
            if "on" in node:
                self.add_to_wait(name, node)
            elif "terminal" not in node:
                self.add_to_work(name, node, calls)
            if "terminal" not in node:
                self.add_hooks(node)
        design = Design(self.spec)
        for name, group in design.groups.items():
            self.add_to_group(group, self.groups[name], design)
        self.add_shared(design)
        return self.spec

    def grouped(self, names, depth):
        nodes = {}
        while names:
            size = self.random.randint(1, len(names))
            if depth < 3 and self.chance(0.4):
                name = f"g{len(self.groups)}"
                self.groups[name], names = names[:size], names[size:]
                nodes[name] = {"nodes": self.grouped(self.groups[name], depth + 1)}
            else:
                nodes[names[0]], names = self.nodes[names[0]], names[1:]
        return nodes

    def target(self, after):
        """If tidy, mostly a node that comes after this one."""
        choices = self.names
        if self.tidy and self.chance(0.9):
            choices = self.names[self.names.index(after) + 1 :]
        name = self.random.choice([choices[0], self.random.choice(choices)])
        starts = [group for group, inside in self.groups.items() if inside[0] == name]
        return self.random.choice([name, *starts])

    def assignments(self, *extra):
        self.marks += 1
        counters = [name for name in self.spec["state"] if name.endswith("_count")]
        choices = [{"a": "b + 1"}, {"b": "a - b"}, {"a": "b", "b": "a"}, *extra, *extra]
        choices += [{"b": name} for name in counters]
        choices += [{"pause": "long"}, {"pause": "None"}]
        more = self.random.choice(choices) if self.chance(self.busy) else {}
        return {"trace": f"trace + ' {self.marks}'"} | more

    def add_hooks(self, level):
        for hook in ("on_enter", "on_exit"):
            if self.chance(0.4):
                level[hook] = self.assignments() | level.get(hook, {})

    def timer(self, to, optional, limit=None):
        waits = [{"delay": f"{self.random.randint(1, 20)}s"}] * 3 + [{"delay": "long"}]
        waits += [{"delay": "pause"}, {"until": "by"}] * optional
        if limit and limit["max"] > 1:
            waits += [{"delay": ["2s", "7s"]}] * 3
        timer = self.random.choice(waits) | {"to": to}
        return timer | (
            {"set": self.assignments({"a": "3 // (b % 2)"})} if self.chance(0.5) else {}
        )

    def routes(self, after):
        classes = [name for name in CLASSES if self.chance(0.3)]
        routes = {name: self.target(after) for name in (*classes, "else")}
        return routes if classes else routes["else"]

    def poke(self, after):
        """Rows for an event with a value, some of which stay."""
        rows = [{"when": "1 // (event.n % 2) > a % 2"}, {}][self.chance(0.5) :]
        for row in rows:
            row["set"] = self.assignments({"a": "event.n"}, {"b": "3 // (event.n % 2)"})
            row |= {"to": self.target(after)} if self.chance(0.4) else {}
        return rows

    def add_to_wait(self, name, node):
        on = node["on"]
        if "gate" not in node and self.chance(0.25):
            del node["on"]
            node["after"] = self.timer(on["approve"]["to"], False, node.get("limit"))
            return
        if "gate" in node and self.chance(0.85):
            node["gate"].setdefault("covers", self.random.choice([DATA, DATA[:1]]))
        for row in on.values():
            row |= {"set": self.assignments()} if self.chance(0.4) else {}
        if self.chance(0.3):  # a first `approve` only counts
            stay = {
                "when": "event.n % 2 > a % 2",
                "set": self.assignments({"a": "a + 1"}),
            }
            on["approve"] = [stay | {"writes": ["a"] * self.chance(0.3)}, on["approve"]]
        if self.chance(0.3):
            on["poke"] = self.poke(name)
        if self.chance(0.4):
            node["after"] = self.timer(self.target(name), True, node.get("limit"))

    def add_to_work(self, name, node, calls):
        step = node.get("irreversible")
        if "next" in node and self.chance(0.5):
            node["next"] = as_rows(node["next"])
            for row in node["next"]:
                row["set"] = self.assignments(*[] if step else [{"a": "3 // (b % 2)"}])
        if step and self.chance(0.3):
            step["key"] = "who"
        if not node.get("body", True):
            return
        if calls and "next" in node and not step and self.chance(0.8):
            return self.make_call(name, node)
        if self.chance(0.3):
            node["on_error"] = self.routes(name)
        if self.chance(0.2):
            node["timeout"] = "10m"
        if "retry" in node:
            node["retry"] |= self.random.choice(
                [{}, {"only": ["LookupError"]}, {"never": ["KeyError"]}]
            )

    def make_call(self, name, node):
        def call(who):
            return {"graph": "child", "input": {"a": "a", "who": who, "turn": "turn"}}

        node.pop("retry", None)
        del node["writes"]
        node["on_enter"] = {
            "turn": "turn + 1"
        }  # tells the children of two entries apart
        node["on_error"] = self.target(name)
        match self.random.randrange(3):
            case 0:
                node["call"] = call("0") | {"output": {"b": "a"}}
            case 1:
                node |= {"call": call("item"), "each": {"in": "items"}}
            case 2:
                node["parallel"] = {f"{name}_{x}": {"call": call(x)} for x in "01"}

    def add_to_group(self, group, inside, design):
        self.add_hooks(group)
        last = inside[-1]
        if self.chance(0.15):
            group["start"] = self.random.choice(inside)
        if self.chance(0.3):
            group["on_error"] = self.routes(last)
        if any(map(design.waits, inside)):
            if self.chance(0.6):
                to = (
                    self.random.choice(inside)
                    if self.chance(0.5)
                    else self.target(last)
                )
                group["after"] = self.timer(to, True)
            if self.chance(0.4):
                group["on"] = {"poke": self.poke(last)}

    def add_shared(self, design):
        waits = list(filter(design.waits, self.nodes))
        if waits and self.chance(0.2):
            self.spec["on"] = {"poke": self.poke(self.names[-3])}
        if self.chance(0.15):
            self.spec["on_error"] = self.routes(self.names[-3])
        for name in waits:
            node = self.nodes[name]
            own = "poke" in node.get("on", {})
            takers = [x for x in waits if "poke" in design.events(x)]
            if not own and name in takers and takers[1:] and self.chance(0.3):
                node.setdefault("on", {})["poke"] = None
        accepted = {event for name in waits for event in design.events(name)}
        self.spec["events"] = {
            k: v for k, v in self.spec["events"].items() if k in accepted
        }
