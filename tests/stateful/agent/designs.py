"""The agent's two specs, and the changes that a deploy may make to its called graph."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import yaml

from tests.stateful.building import edited

OWN = "own"  # the name of the call that the agent makes itself, at the top

# One call: two people approve it, and then it acts. Both graphs hold these three parts.
_EVENTS = """
events:
  approve: {by: str, tip: {type: int, default: 0}}
  edit: {cents: int}
"""
_STATE = """
  ticket: {type: str, reducer: const}
  cents: {type: int, default: 0}
  first: {type: str | None, default: null}
  reminders: {type: int, default: 0}
  total: {type: int, default: 0}
  outcome: {type: str, default: ""}
  outcomes: {type: "list[str]", reducer: add}
  ok: bool
  acted: bool
on_error: failed
allow: {unbounded-wait: A call may be reopened until its deadline.}
"""
_NODES = """
  open:
    on_enter: {cents: 100, first: null, reminders: 0}
    on_exit: {total: cents}
    after: {delay: 50m, to: ended, set: {outcome: "'expired'"}}
    "on":
      reject: {to: ended, set: {outcome: "'rejected'"}}
      abort: failed
    nodes:
      confirm:
        gate: {field: ok, covers: [cents]}
        after: {delay: 20m, to: reminded, set: {reminders: reminders + 1}}
        "on":
          approve:
            - {when: first is None, set: {first: event.by}}
            - {when: event.by != first, to: prepare, set: {cents: cents + event.tip}}
          edit: {writes: [cents], set: {first: null}}
      reminded:
        "on": {reopen: confirm}
  prepare:
    on_enter: {total: total + lap}
    retry: {attempts: 1000, backoff: 10m, max_backoff: 10m}
    writes: []
    next: act
  failed: {terminal: failure, body: false}
"""
DEADLINE, BACKOFF = timedelta(minutes=50), timedelta(minutes=10)

AGENT = (
    _EVENTS
    + """
start: plan
state:
  calls: {type: "list[str]", reducer: const}
  name: {type: str, default: own, reducer: const}
  lap: {type: int, default: 0}"""
    + _STATE
    + """
nodes:
  plan: {limit: {max: 2, else: done}, on_enter: {lap: lap + 1}, writes: [], next: tools}
  tools:
    each: {in: calls, concurrency: 1}  # one at a time, so that a seed can be replayed
    call:
      graph: tool
      input: {name: item, lap: lap, ticket: ticket}
      output: {outcomes: outcomes}
    on_error: plan
    next: open
  act:
    irreversible: {guard: acted, approval: ok, key: ticket, reset: plan}
    writes: [outcome]
    next: ended
  ended: {body: false, on_enter: {outcomes: "outcomes + [outcome]"}, next: plan}
  done: {terminal: success, body: false}"""
    + _NODES
)

TOOL = (
    "name: tool"
    + _EVENTS
    + """
start: intro
state:
  name: {type: str, reducer: const}
  lap: {type: int, reducer: const}"""
    + _STATE
    + """
nodes:
  intro: {writes: [], next: open}
  act:
    irreversible: {guard: acted, approval: ok}
    writes: [outcome]
    next: ended
  ended: {terminal: success, body: false, on_enter: {outcomes: "[outcome]"}}"""
    + _NODES
)


@dataclass(frozen=True)
class Graph:
    """What the ledger needs to know of one graph."""

    nodes: dict

    def named(self, node):
        """What this graph calls a node of the first design."""
        nodes = [*self.nodes, *self.nodes["open"]["nodes"]]
        return next(name for name in nodes if first_name(name) == node)

    def step(self, node):
        return self.nodes.get(node, {}).get("irreversible")

    @property
    def act(self):
        return self.step(self.named("act"))

    @property
    def has_deadline(self):
        return "after" in self.nodes["open"]

    @property
    def reminder(self):
        delay = self.nodes["open"]["nodes"][self.named("confirm")]["after"]["delay"]
        return timedelta(minutes=int(delay.removesuffix("m")))


@dataclass(frozen=True)
class Design:
    """The two specs with some edits, each of which replaces every `old` with `new`."""

    tool_edits: dict = field(default_factory=dict)
    agent_edits: dict = field(default_factory=dict)
    # Whether the manual lets a swap to or from this design refuse a run.
    may_refuse: bool = True

    @cached_property
    def texts(self):
        tool = edited(TOOL, self.tool_edits)
        name = yaml.safe_load(tool)["name"]
        return {"agent": edited(AGENT, self.agent_edits), name: tool}

    @cached_property
    def graphs(self):
        """The agent's, and the tool's."""
        return [Graph(yaml.safe_load(text)["nodes"]) for text in self.texts.values()]

    @property
    def width(self):
        return self.graphs[0].nodes["tools"]["each"]["concurrency"]

    def graph_of(self, call):
        return self.graphs[call != OWN]

    def step(self, node):
        """The `irreversible` of a node of that name in either graph."""
        return self.graphs[1].step(node) or self.graphs[0].step(node)


_FIRST_NAMES = {"nudged": "reminded", "check": "confirm", "perform": "act"}


def first_name(node):
    """What the first design calls a node."""
    return _FIRST_NAMES.get(node, node)


_IDEMPOTENT = {"acted,": "acted, idempotent: true,"}
_WIDER = {"concurrency: 1": "concurrency: 3"}
DESIGNS = {
    "first": Design(may_refuse=False),
    "timer_changed": Design({"delay: 20m": "delay: 5m"}, may_refuse=False),
    "deadline_removed": Design({"after: {delay: 50m": "# "}, may_refuse=False),
    "field_gained": Design({"  ok:": "  tag: {type: int, default: 0}\n  ok:"}),
    "covers_widened": Design({"covers: [cents]": "covers: [cents, first]"}),
    "node_added": Design({"next: act": "next: pack\n  pack: {writes: [], next: act}"}),
    "wait_renamed": Design({"reminded": "nudged"}),
    "gate_renamed": Design({"confirm": "check"}),
    "step_renamed": Design({" act:": " perform:", "next: act": "next: perform"}),
    "graph_renamed": Design(
        {"name: tool": "name: task"}, {"graph: tool": "graph: task"}
    ),
    "idempotent_added": Design(_IDEMPOTENT, may_refuse=False),
    "key_added": Design(
        {"acted,": 'acted, key: "[ticket, name, lap]",'}, may_refuse=False
    ),
    "side_by_side": Design({}, _WIDER, may_refuse=False),
    "idempotent_side_by_side": Design(_IDEMPOTENT, _WIDER, may_refuse=False),
}
