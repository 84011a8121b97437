"""Random projects, as plain dicts, and random changes to them. Most pass the checker."""

import copy
import json
import re

TYPES = [
    *("int", "float", "str", "bool", "Any", "int | None", "float | None", "Decimal"),
    *("Literal['a']", "Literal['a', 'b']", "Literal['a', 1]", "Literal[1, 2]"),
    *("list[int]", "list[float]", "list[int | None]", "list[Any]", "list[Part]"),
    *("dict[str, int]", "dict[int, int]", "dict[str, float]", "Part", "Part | None"),
    *("dict[Literal['a', 'b'], int]", "dict[Literal[1, 2], int]", "datetime", "date"),
]
WAIVED = ("unreachable", "missing-approval", "unbounded-wait", "never-fires")


def random_project(random):
    """The specs of `main`, and of any graphs that it calls."""
    project = {}
    _Maker(random, project, "main", 0).make()
    return dict(reversed(project.items()))


class _Maker:
    def __init__(self, random, project, name, depth):
        self.random, self.project, self.name, self.depth = random, project, name, depth
        self.nodes, self.plain = {}, depth > 0 and random.random() < 0.3
        self.state = {
            "amount": {"type": "int", "default": 1},
            "items": {"type": "list[int]", "default": [1, 2]},
            "others": {"type": "list[int]", "default": [3]},
            "log": {"type": "list[str]", "reducer": "add"},
            "notes": {"type": "list[str]", "reducer": "add"},
            "due": {"type": "datetime | None", "default": None},
        }
        for field in ("one", "two"):
            self.state[field] = {"type": random.choice(TYPES)}
            if depth:
                self.state[field] = {"type": "int | None", "default": None}

    def make(self):
        random, to = self.random, "won"
        blocks = [self.work, self.choice, self.each, self.parallel, self.loop]
        blocks += [] if self.plain else [self.wait, self.step, self.gated, self.gated]
        blocks += [self.call] * (4, 2, 0)[self.depth]
        if self.depth and not self.plain:
            to = random.choice([self.wait, self.gated, self.step])(self.name, to)
        for index in range(
            random.randint(1, 2) if self.depth else random.randint(2, 4)
        ):
            to = random.choice(blocks)(f"{self.name}{index}", to)
        nodes = dict(reversed(self.nodes.items()))
        if not self.plain and random.random() < 0.4:
            inside = list(nodes)[: random.randint(1, 3)]
            nodes["box"] = {"nodes": {name: nodes.pop(name) for name in inside}}
            if random.random() < 0.5:
                nodes["box"]["after"] = {"delay": "9h", "to": "lost"}
        nodes["won"] = {"terminal": "success", "body": random.random() < 0.3}
        nodes["lost"] = {"terminal": "failure", "body": False}
        spec = self.project[self.name] = {
            "name": self.name,
            "version": random.randint(1, 2),
            "types": {"Part": {"size": "int", "kind": "Literal['a', 'b']"}},
            "state": self.state,
            "start": to,
            "on_error": "lost",
            "allow": dict.fromkeys(WAIVED, "not under test"),
            "nodes": nodes,
        }
        if not self.depth and random.random() < 0.2:
            spec["on_cancel"] = "lost"

    def add(self, name, **node):
        self.nodes[name] = node
        return name

    def data(self):
        return self.random.sample(["amount", "one", "two"], self.random.randint(0, 2))

    def work(self, name, to):
        return self.add(f"{name}_work", writes=[*self.data(), "log"], next=to)

    def choice(self, name, to):
        rows = [{"when": "amount > 2", "to": self.work(name, to)}, {"to": to}]
        return self.add(f"{name}_choice", body=False, next=rows)

    def loop(self, name, to):
        name, limit = f"{name}_loop", {"max": 2, "else": to}
        if self.random.random() < 0.5:
            self.state[limit.setdefault("counter", f"{name}_count")] = {"type": "int"}
        return self.add(name, limit=limit, goto=[name, to])

    def each(self, name, to):
        return self.add(f"{name}_each", each={"in": "items"}, writes=["log"], next=to)

    def parallel(self, name, to):
        branches = {f"{name}_{x}": {"writes": ["log"]} for x in ("left", "right")}
        return self.add(f"{name}_both", parallel=branches, next=to)

    def wait(self, name, to):
        on = {"go": {"to": to, "writes": [*self.data(), "due"]}, "stop": "lost"}
        timed = (
            {"after": {"delay": "1h", "to": to}} if self.random.random() < 0.3 else {}
        )
        return self.add(f"{name}_wait", on=on, **timed)

    def step(self, name, to, **step):
        self.state[f"{name}_done"] = {"type": "bool"}
        step |= {"guard": f"{name}_done", "idempotent": self.random.random() < 0.3}
        return self.add(f"{name}_step", irreversible=step, next=to)

    def gated(self, name, to):
        random, ok, gate = self.random, f"{name}_ok", f"{name}_gate"
        self.state[ok] = {"type": "bool"}
        is_conditional, repeats = random.random() < 0.3, random.random() < 0.3
        first = f"{name}_sort" if is_conditional else gate
        if repeats:
            to = self.add(f"{name}_again", on={"go": to, "more": first})
        approval = {"field": ok, "when": "amount > 2"} if is_conditional else ok
        step = self.step(name, to, approval=approval, reset=[first] * repeats)
        if random.random() < 0.5:
            step = self.add(f"{name}_hold", on={"go": step, "stop": "lost"})
        covers = {"covers": self.data()} if random.random() < 0.6 else {}
        self.add(
            gate, gate={"field": ok} | covers, on={"approve": step, "stop": "lost"}
        )
        if is_conditional:
            rows = [{"when": "amount > 2", "to": gate}, {"to": step}]
            self.add(first, body=False, next=rows)
        return first

    def call(self, name, to):
        child = f"sub{self.depth}"
        if child not in self.project:
            _Maker(self.random, self.project, child, self.depth + 1).make()

        def call():
            return {"graph": child, "input": {"amount": "3"}, "output": {"log": "log"}}

        work = self.random.choice(
            [
                {"call": call()},
                {"call": call(), "each": {"in": "items"}},
                {"parallel": {f"{name}_far": {"call": call()}, f"{name}_near": {}}},
            ]
        )
        return self.add(f"{name}_call", next=to, **work)


def keep(fields):
    """A `migrate` function."""
    return fields


def mutated(random, project, changes=None):
    """A changed copy, and the names of the changes. None if one did not apply."""
    project, done = copy.deepcopy(project), []
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        name, change = random.choice(["main", *project]), random.choice(
            changes or CHANGES
        )
        try:
            getattr(_Changer(random, project, name), change)()
        except (IndexError, KeyError, StopIteration):
            return None
        done.append(change)
    if random.random() < 0.7:
        for spec in project.values():
            spec["version"] += 1
    return project, done


class _Changer:
    def __init__(self, random, project, name):
        self.random, self.project, self.name = random, project, name
        self.spec, self.state = project[name], project[name]["state"]
        self.homes = {}  # by node, the mapping that holds it
        todo = [self.spec["nodes"]]
        for nodes in todo:
            self.homes |= dict.fromkeys(nodes, nodes)
            todo += [x["nodes"] for x in nodes.values() if "nodes" in x]

    def chance(self, share=0.5):
        return self.random.random() < share

    def node(self, *keys):
        """The name and keys of a node that has one of these keys."""
        nodes = [(name, home[name]) for name, home in self.homes.items()]
        return self.random.choice([x for x in nodes if x[1].keys() & keys])

    def field(self, *choices):
        return self.state[self.random.choice(choices or ["one", "two"])]

    def flag(self, name):
        self.state[name] = {"type": "bool"}
        return name

    def replace(self, old, new):
        text = re.sub(rf"\b{old}\b", new, json.dumps(self.spec))
        self.project[self.name] = json.loads(text)
        self.__init__(self.random, self.project, self.name)

    def retarget(self, old, new):
        """Lead every edge to `new`, and keep the node `old`."""
        node = self.homes[old].pop(old)
        self.replace(old, new)
        self.spec["nodes"][old] = node

    def rename_node(self):
        name = self.random.choice(list(self.homes))
        self.replace(name, f"{name}_x")
        if self.chance(0.7):
            self.homes[f"{name}_x"][f"{name}_x"]["was"] = name

    def rename_field(self):
        name = self.random.choice(list(self.state))
        calls = [x for home in self.homes.values() for x in _calls(home)]
        if calls and name in ("amount", "log"):
            raise KeyError("the called graph has that name too")
        self.replace(name, f"{name}_x")
        if self.chance(0.7):
            self.state[f"{name}_x"]["was"] = name
        for call in (x for y in self.project.values() for x in _calls(y["nodes"])):
            if call["graph"] == self.name and name == "log":
                call["output"] = dict.fromkeys(call["output"], "log_x")

    def rename_record(self):
        self.replace("Part", "Piece")

    def rename_graph(self):
        text = re.sub(rf"\b{self.name}\b", "other", json.dumps(self.project))
        self.project.clear()
        self.project.update(json.loads(text))

    def remove_node(self):
        name, node = self.node("next")
        to = node["next"] if isinstance(node["next"], str) else node["next"][-1]["to"]
        self.retarget(name, to)
        if self.chance(0.7):
            del self.spec["nodes"][name]
            if self.chance(0.4):
                self.__init__(self.random, self.project, self.name)
                self.homes[to][to]["was"] = name

    def add_node(self):
        name, _ = self.node("next", "on", "terminal")
        self.retarget(name, "added")
        new = [{"next": name, "writes": ["one"]}, {"on": {"go": name}}]
        self.spec["nodes"]["added"] = self.random.choice(new)

    def change_kind(self):
        name, node = self.node("next", "on")
        to = node.get("next") or next(iter(node["on"].values()))
        to = to["to"] if isinstance(to, dict) else to
        kinds = [{"next": to}, {"next": to, "body": False}, {"on": {"go": to}}]
        kinds += [{"terminal": "success"}, {"next": to, "each": {"in": "items"}}]
        self.homes[name][name] = self.random.choice(kinds)

    def change_edge(self):
        _, node = self.node("next", "on")
        to = self.random.choice(list(self.homes))
        if "on" in node:
            node["on"][self.random.choice([*node["on"], "jump"])] = to
        else:
            node["next"] = to

    def change_start(self):
        self.spec["start"] = self.node("next", "on")[0]

    def change_threshold(self):
        self.replace("amount > 2", f"amount > {self.random.choice([0, 4])}")

    def add_field(self):
        self.state["three"] = {"type": "int"} | (
            {"default": 0} if self.chance(0.7) else {}
        )

    def remove_field(self):
        del self.state[self.random.choice(["others", "notes"])]

    def retype(self):
        self.field()["type"] = self.random.choice(TYPES)

    def widen(self):
        field = self.field("one", "two", "amount")
        old, new = self.random.choice(
            [
                ("int", "float"),
                ("'a'", "'a', 'c'"),
                (r"Literal\[.*?\]", "str"),
                ("$", " | None"),
            ]
        )
        field["type"] = re.sub(old, new, field["type"], count=1)

    def change_record(self):
        part = self.spec["types"]["Part"]
        key, value = self.random.choice(
            [
                *(("size", x) for x in ("float", "int | None", "str", None)),
                *(
                    ("kind", x)
                    for x in ("Literal['a']", "Literal['a', 'b', 'c']", "str")
                ),
                ("more", "int"),
                ("more", {"type": "int", "default": 0}),
                ("more", {"type": "int", "default": 0}),
            ]
        )
        part[key] = value
        if value is None:
            del part[key]

    def change_covers(self):
        gate = self.node("gate")[1]["gate"]
        gate["covers"] = self.random.sample(["amount", "one", "two"], 2)
        if self.chance(0.3):
            del gate["covers"]

    def change_gate_field(self):
        name = self.node("gate")[1]["gate"]["field"]
        self.replace(name, f"{name}_y")
        self.flag(name)

    def add_gate(self):
        step = self.node("irreversible")[1]["irreversible"]
        name = self.spec["start"] if self.chance() else self.node("irreversible")[0]
        step["approval"] = [*filter(None, [step.get("approval")]), self.flag("fine")]
        self.retarget(name, "extra")
        gate = {"field": "fine", "covers": []}
        self.spec["nodes"]["extra"] = {
            "gate": gate,
            "on": {"approve": name, "stop": "lost"},
        }

    def change_approval(self):
        step = self.node("irreversible")[1]["irreversible"]
        gates = [self.node("gate")[1]["gate"]["field"]]
        step["approval"] = self.random.choice([[], gates, gates])

    def change_guard(self):
        step = self.node("irreversible")[1]["irreversible"]
        other = self.node("irreversible")[1]["irreversible"]
        if other is step:
            step["guard"] = self.flag("fresh") if self.chance() else "one"
        else:
            step["guard"], other["guard"] = other["guard"], step["guard"]

    def toggle_step(self):
        _, node = self.node("irreversible", "writes")
        if not node.pop("irreversible", None):
            node["irreversible"] = {"guard": self.flag("fresh")}

    def change_step(self):
        step = self.node("irreversible")[1]["irreversible"]
        step |= self.random.choice(
            [
                {"idempotent": not step.get("idempotent")},
                {"reset": [self.spec["start"]]},
            ]
        )

    def change_limit(self):
        _, node = self.node("limit", "next")
        node["limit"] = {"else": "lost"} | node.get("limit", {})
        node["limit"]["max"] = self.random.choice([1, 3])

    def change_timer(self):
        _, node = self.node("on", "nodes")
        if not node.pop("after", None) or self.chance():
            time = self.random.choice([{"delay": "2h"}, {"until": "due"}])
            node["after"] = time | {"to": "lost"}

    def regroup(self):
        nodes = self.spec["nodes"]
        if "box" in nodes and self.chance():
            nodes |= nodes.pop("box")["nodes"]
        else:
            name = self.random.choice(list(nodes))
            nodes["crate"] = {"nodes": {name: nodes.pop(name)}}

    def reorder(self):
        for key in ("nodes", "state"):
            self.spec[key] = dict(reversed(self.spec[key].items()))

    def change_each(self):
        _, node = self.node("each", "call")
        if not node.pop("each", None) or self.chance(0.7):
            node["each"] = self.random.choice(
                [{"in": "others"}, {"in": "items", "concurrency": 1}]
            )

    def change_parallel(self):
        branches = self.node("parallel")[1]["parallel"]
        if self.chance(0.7):
            branches["another"] = branches.pop(self.random.choice(list(branches)))
        else:
            branches["another"] = {}

    def change_call(self):
        self.random.choice(list(_calls(self.spec["nodes"]))).update(
            self.random.choice(
                [
                    {"input": {"amount": "1"}},
                    {"input": {"amount": "3", "log": "log"}},
                    {"output": {}},
                    {"output": {"log": "notes"}},
                    {"output": {"notes": "log"}},
                ]
            )
        )

    def change_writes(self):
        self.node("writes")[1]["writes"] = self.random.choice([[], ["notes"]])

    def change_handlers(self):
        key = self.random.choice(["on_error", "on_cancel"])
        self.spec[key] = self.node("terminal", "irreversible")[0]

    def add_rule(self):
        step = self.node("irreversible", "on")[0]
        rules = [{"always": "amount < 3"}, {"never": step, "after": "won"}]
        self.spec["rules"] = {"sound": self.random.choice(rules)}

    def lower_version(self):
        self.spec["version"] -= 1

    def add_migration(self):
        self.spec["migrate"] = {str(self.spec["version"]): "tests.diff.pairs:keep"}
        self.spec["version"] += 1


def _calls(nodes):
    for node in nodes.values():
        yield from _calls(node.get("nodes") or node.get("parallel") or {})
        yield from [node["call"]] if "call" in node else ()


_HELPERS = ("chance", "node", "field", "flag", "replace", "retarget")
CHANGES = [x for x in vars(_Changer) if x[0] != "_" and x not in _HELPERS]
CHANGES += ["rename_node", "rename_field", "retype", "widen", "change_edge"] * 2
