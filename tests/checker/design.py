"""A spec as plain data, read by the manual alone: it imports nothing from gen."""


def as_rows(value):
    items = value if isinstance(value, list) else [value]
    return [{"to": item} if isinstance(item, str) else item for item in items]


class Design:
    def __init__(self, spec):
        self.spec, self.nodes, self.groups, self.around = spec, {}, {}, {}
        self._add(spec["nodes"], ())
        self.parts = self.nodes | self.groups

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
