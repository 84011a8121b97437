"""A spec as plain data, read by the manual alone: it imports nothing from gen."""

from tests.checker.values import fits, from_json, reads, unwrapped

_ZEROS = {"bool": False, "int": 0, "str": ""}


def as_rows(value):
    items = value if isinstance(value, list) else [value]
    return [{"to": item} if isinstance(item, str) else item for item in items]


def as_fields(section):
    return {k: {"type": x} if isinstance(x, str) else x for k, x in section.items()}


class Design:
    def __init__(self, spec):
        self.spec, self.nodes, self.groups, self.around = spec, {}, {}, {}
        self._add(spec["nodes"], ())
        self.parts = self.nodes | self.groups
        self.fields, self.rules = as_fields(spec["state"]), spec.get("rules", {})
        self.invariants = {
            rule["always"]: reads(rule["always"])
            for rule in self.rules.values()
            if rule.keys() == {"always"}
        }

    def _add(self, nodes, around):
        for name, node in nodes.items():
            self.around[name] = around
            (self.groups if "nodes" in node else self.nodes)[name] = node
            self._add(node.get("nodes", {}), (*around, name))

    def leaf(self, name):
        while group := self.groups.get(name):
            name = group.get("start") or next(iter(group["nodes"]))
        return name

    def levels(self, name):
        """The node, then its groups from the inside out."""
        return [name, *self.around[name][::-1]]

    def waits(self, name):
        return "on" in self.nodes[name] or "after" in self.nodes[name]

    def has_body(self, name):
        return not self.waits(name) and self.nodes[name].get("body", True)

    def rests(self, name):
        return self.waits(name) or self.has_body(name)

    def events(self, name):
        found = dict(self.spec.get("on", {}))
        for level in self.levels(name)[::-1]:
            found |= self.parts[level].get("on", {})
        return {event: as_rows(rows) for event, rows in found.items() if rows}

    def timers(self, name):
        levels = [x for x in self.levels(name) if "after" in self.parts[x]]
        return {level: self.parts[level]["after"] for level in levels}

    def onward(self, name):
        node = self.nodes[name]
        return as_rows(node.get("goto") or node.get("next") or [])

    def routes(self, name):
        """Where a failure leads, by class. Empty if it ends the run."""
        node = self.nodes[name]
        for level in [*(self.parts[x] for x in self.levels(name)), self.spec]:
            if routes := level.get("on_error"):
                routes = routes if isinstance(routes, dict) else {"else": routes}
                handles = name in map(self.leaf, routes.values())
                if level is node or not (handles or node.get("terminal") == "failure"):
                    return routes
        return {}

    def crossing(self, source, target):
        """The levels that a move leaves and those that it enters, each in order."""
        ours, theirs = self.around.get(source, ()), self.around[target]
        left = [source] if source else []
        left += [group for group in ours[::-1] if group not in theirs]
        return left, [group for group in theirs if group not in ours] + [target]

    def owned(self):
        found = {self.spec["error_field"]}
        for node in self.nodes.values():
            found.add(node.get("gate", {}).get("field"))
            found.add(node.get("limit", {}).get("counter"))
            found.add(node.get("irreversible", {}).get("guard"))
        return found - {None}

    def covers(self, gate):
        if "covers" in gate:
            return gate["covers"]
        return [field for field in self.spec["state"] if field not in self.owned()]

    def approvals(self, name):
        """The condition under which the step needs each of its approvals."""
        items = self.nodes[name]["irreversible"]["approval"]
        items = [{"field": x} if isinstance(x, str) else x for x in items]
        return {item["field"]: item.get("when", "True") for item in items}

    def enforced(self, writes=None):
        """The conditions that are tested after these writes, or else at the start."""
        if writes is not None:
            return [k for k, read in self.invariants.items() if read & {*writes}]
        maxima = (x["limit"]["max"] for x in self.nodes.values() if "limit" in x)
        return [*self.invariants, *(f"{most} >= 1" for most in maxima)]

    def declared(self, event):
        return as_fields(self.spec.get("events", {}).get(event, {}))

    def defaults(self, fields=None):
        """A field with no default is given a zero."""
        return {
            name: from_json(x["type"], x.get("default", _ZEROS.get(x["type"])))
            for name, x in (self.fields if fields is None else fields).items()
        }

    def presettable(self):
        ways = [*self.nodes.values()]
        for name in self.nodes:
            ways += self.onward(name)
            if self.waits(name):
                ways += self.timers(name).values()
                ways += [row for rows in self.events(name).values() for row in rows]
        ways += self.groups.values()
        keys = ("set", "on_enter", "on_exit")
        fixed = {field for way in ways for key in keys for field in way.get(key, ())}
        for way in ways:
            fixed -= {*way.get("writes", ()), *way.get("call", {}).get("output", ())}
        fixed = {field for field in fixed if "default" in self.fields[field]}
        return [field for field in self.fields if field not in fixed | self.owned()]

    def fits(self, field, value):
        return fits(field["type"], unwrapped(value), self.spec.get("types", {}))

    def reduced(self, state, update):
        state = dict(state)
        for name, value in update.items():
            adds = self.fields[name].get("reducer") == "add" and value is unwrapped(
                value
            )
            state[name] = state[name] + value if adds else unwrapped(value)
        return state
