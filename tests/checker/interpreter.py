"""One run of a spec, worked out from the manual alone. It imports nothing from gen.

It calls no body: whoever drives the real run tells it what each body did.
"""

from collections import Counter
from datetime import timedelta

from tests.checker.monitor import END, Sight, accepted, done, entry
from tests.checker.values import Record, Refused, evaluate, holds


def class_names(error):
    """Its classes as a spec writes them. `DidNotHappen` has those of its cause too."""
    errors = [error, error.__cause__] if did_not_happen(error) else [error]
    return {
        f"{x.__module__}:{x.__name__}".removeprefix("builtins:")
        for error in filter(None, errors)
        for x in type(error).__mro__
    }


def did_not_happen(error):
    return type(error).__name__ == "DidNotHappen"


def duration(text):
    return timedelta(**{{"s": "seconds", "h": "hours"}[text[-1]]: int(text[:-1])})


def assigned(state, mapping, event=None):
    return state | {k: evaluate(text, state, event) for k, text in mapping.items()}


class Model:
    def __init__(self, design, given, world, child=None):
        """`world` has `now`, and `moment`, which counts what has been sent to the run."""
        self.design, self.world, self.child = design, world, child
        self.state = design.defaults() | given
        self.keep_rules(self.state)
        self.faults = set()  # those that a waiver has let happen
        self.sights = []  # all that a rule could watch
        self.current, self.visited, self.due = None, [], {}
        self.cancelled = False
        self.counts, self.rounds, self.calls = Counter(), Counter(), Counter()
        self.approved = {}  # by gate field: the covered values, and the steps served
        self.stale = (
            set()
        )  # the gates whose covered fields were written after `approve`
        self.enter(design.spec["start"])

    @property
    def node(self):
        return self.design.nodes[self.current]

    def keep_rules(self, state, writes=None):
        if not all(holds(text, state) for text in self.design.enforced(writes)):
            raise Refused

    def assign(self, mapping):
        self.become(assigned(self.state, mapping), mapping)

    def become(self, state, written=()):
        self.state = state
        self.stale |= {k for k, x in self.approved.items() if x[0].keys() & written}
        self.sights.append(Sight(state=dict(state)))

    def end(self, status):
        self.status = status
        self.sights.append(END)

    # Moving

    def enter(self, name):
        design, name = self.design, self.design.leaf(name)
        while (limit := design.nodes[name].get("limit")) and (
            self.counts[name] >= evaluate(limit["max"], self.state)
        ):
            name = design.leaf(limit["else"])
        left, entered = design.crossing(self.current, name)
        for level in left:
            self.assign(design.parts[level].get("on_exit", {}))
            self.due.pop(level, None)
        self.current = name
        self.visited.append(name)
        self.count_entry(name)
        for level in entered:
            self.assign(design.parts[level].get("on_enter", {}))
        self.sights.append(entry(design, name, dict(self.state)))
        for level in entered:
            self.start_timer(level)
        if "irreversible" in self.node:
            self.faults |= {(rule, name) for rule in self.step_faults()}
        self.changed, self.children = self.world.moment, None
        self.attempt, self.unknown = 0, False
        self.status = "waiting" if design.waits(name) else "ready"
        if self.status == "ready" and not design.has_body(name):
            self.returned({})

    def count_entry(self, name):
        for other, node in self.design.nodes.items():
            if limit := node.get("limit"):
                kept = 0 if name in limit["reset"] else self.counts[other]
                self.counts[other] = kept + (other == name)
                if "counter" in limit:
                    self.state[limit["counter"]] = self.counts[other]
            if name in node.get("irreversible", {}).get("reset", ()):
                self.state[node["irreversible"]["guard"]] = False
                self.rounds[other] += 1
        if gate := self.node.get("gate"):
            self.state[gate["field"]] = False
            self.approved.pop(gate["field"], None)
        self.become(self.state)

    def start_timer(self, level):
        timer = self.design.parts[level].get("after", {})
        delay = timer.get("delay")
        if isinstance(delay, list):
            delay = delay[min(self.counts[level], len(delay)) - 1]
        if delay is not None:
            known = delay in self.state
            delay = self.state[delay] if known else duration(delay)
        due = None if delay is None else self.world.now + delay
        due = self.state.get(timer.get("until"), due)
        if due is not None:
            self.due[level] = due

    def fail(self, classes=()):
        for error, to in self.design.routes(self.current).items():
            if error == "else" or error in classes:
                return self.enter(to)
        self.end("failed")

    def cancel(self):
        self.cancelled, to = True, self.design.spec["on_cancel"]
        self.changed = self.world.moment
        if self.current != self.design.leaf(to):
            self.enter(to)

    # Bodies

    def needed_approvals(self):
        needs = self.design.approvals(self.current).items()
        return [k for k, when in needs if holds(when, self.state, if_it_raises=True)]

    def step_faults(self):
        if self.state[self.node["irreversible"]["guard"]]:
            yield "repeated-effect"
            return
        for field in self.needed_approvals():
            if field not in self.approved or self.current in self.approved[field][1]:
                yield "gate-bypass"
            elif field in self.stale:
                yield "stale-approval"

    def returned(self, update, goto=None):
        """`update` is what the fields hold after their reducers."""
        try:
            self.finish(update, goto)
        except Refused:
            self.attempt_failed(None)

    def finish(self, update, goto=None):
        """Raises `Refused`, and changes nothing, if the node fails."""
        name, node, state = self.current, self.node, self.state | update
        step = node.get("irreversible")
        worked = self.design.has_body(name) and not (step and state[step["guard"]])
        if step:
            state[step["guard"]] = True
        if worked:
            self.keep_rules(state, node.get("writes", ()))
        rows = [{"to": goto}] if goto else self.design.onward(name)
        row = next((x for x in rows if evaluate(x.get("when", "True"), state)), {})
        later = assigned(state, row.get("set", {}))
        if step and worked:
            for field in self.approved.keys() & self.design.approvals(name):
                self.approved[field][1].add(name)
        self.sights += [done(name)] * worked
        self.become(state, node.get("writes", ()) if worked else ())
        self.become(later, row.get("set", ()))
        if row:
            self.enter(row["to"])
        else:
            self.end("done" if node["terminal"] == "success" else "failed")

    def attempt_failed(self, error):
        """`error` is what the body raised, if it raised."""
        self.attempt += 1
        classes = class_names(error) if error else set()
        retry, step = self.node.get("retry", {}), self.node.get("irreversible")
        again = self.attempt < retry.get("attempts", 1)
        again &= classes.isdisjoint(retry.get("never", ()))
        again &= "only" not in retry or not classes.isdisjoint(retry["only"])
        if step and not did_not_happen(error):
            self.unknown = True
            again &= step["idempotent"]
        if again:
            return
        if self.unknown:
            self.status, self.changed = "in_doubt", self.world.moment
            self.raised = classes
        else:
            self.fail(classes)

    def resolve(self, happened, retry):
        if happened:
            self.finish({})
        elif retry:
            self.status, self.attempt, self.unknown = "ready", 0, False
        else:
            self.fail(self.raised)

    # Events and time

    @property
    def due_at(self):
        return (
            min(self.due.values(), default=None) if self.status == "waiting" else None
        )

    @property
    def is_due(self):
        return self.due_at is not None and self.due_at <= self.world.now

    @property
    def first_timer(self):
        timers = self.design.timers(self.current)
        return next((x for x in timers if self.due.get(x, False) == self.due_at), None)

    def tick(self):
        timers, level = self.design.timers(self.current), self.first_timer
        del self.due[level]
        try:
            self.assign(timers[level].get("set", {}))
        except Refused:
            self.fail()
        else:
            self.enter(timers[level]["to"])

    def send(self, name, values):
        """Raises `Refused`, and changes nothing, if the event is not accepted."""
        rows = self.design.events(self.current).get(name)
        if self.status != "waiting" or self.is_due or rows is None:
            raise Refused
        design, declared = self.design, self.design.declared(name)
        optional = {k: x for k, x in declared.items() if "default" in x}
        event = Record(design.defaults(optional))
        event |= {k: value for k, value in values.items() if k in declared}
        others = {k: value for k, value in values.items() if k not in declared}
        listed = {field for row in rows for field in row.get("writes", ())}
        if event.keys() != declared.keys() or others.keys() - listed:
            raise Refused
        fields = design.fields | declared
        if not all(design.fits(fields[k], value) for k, value in values.items()):
            raise Refused
        for row in rows:
            writes = row.get("writes", ())
            written = others | {k: event[k] for k in writes if k in event}
            state = design.reduced(self.state, written)
            if evaluate(row.get("when", "True"), state, event):
                if others.keys() - writes:
                    break
                self.keep_rules(state, writes)
                return self.take(name, row, assigned(state, row.get("set", {}), event))
        raise Refused

    def take(self, name, row, state):
        self.changed = self.world.moment
        self.sights.append(accepted(name))
        self.become(state, [*row.get("writes", ()), *row.get("set", ())])
        if "to" not in row:
            return
        if name == "approve" and (gate := self.node.get("gate")):
            self.become(state | {gate["field"]: True})
            covered = {field: state[field] for field in self.design.covers(gate)}
            self.approved[gate["field"]] = covered, set()
            self.stale.discard(gate["field"])
        self.enter(row["to"])

    # Called graphs

    def start_children(self):
        name, node = self.current, self.node
        if "parallel" in node:
            calls = {
                f"{name}[{k}]": (x["call"], None) for k, x in node["parallel"].items()
            }
        elif "each" in node:
            items = enumerate(self.state["items"])
            calls = {f"{name}[{index}]": (node["call"], item) for index, item in items}
        else:
            calls = {name: (node["call"], None)}
        self.children = {}
        for place, (call, item) in calls.items():
            seen = self.state | {"item": item}
            given = {k: evaluate(text, seen) for k, text in call["input"].items()}
            self.children[place] = Model(self.child, given, self.world)

    def go_on(self):
        """Make one move that needs no body and no answer, if one is due."""
        if self.status != "ready":
            return False
        node = self.node
        if (step := node.get("irreversible")) and self.state[step["guard"]]:
            self.returned({})
            return True
        if "call" not in node and "parallel" not in node:
            return False
        if self.children is None:
            self.start_children()
            return True
        children = list(self.children.values())
        if any(child.go_on() for child in children):
            return True
        statuses = {child.status for child in children}
        if statuses <= {"done"}:
            output = node.get("call", {}).get("output", {})
            self.returned({k: children[0].state[x] for k, x in output.items()})
        elif "failed" in statuses and "in_doubt" not in statuses:
            self.fail()
        else:
            return False
        return True

    def waits(self):
        """By path, each run that needs an answer. Once a child has failed, only doubts do."""
        if self.status in ("waiting", "in_doubt"):
            return {self.current: self}
        children = self.children or {} if self.status == "ready" else {}
        stopping = any(child.status == "failed" for child in children.values())
        return {
            f"{place}/{child.current}": child
            for place, child in children.items()
            if child.status == "in_doubt"
            or (child.status == "waiting" and not stopping)
        }
