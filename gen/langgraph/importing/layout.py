"""A graph's steps as the nodes of a spec, and the body that each one needs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gen.langgraph.importing import merging
from gen.langgraph.importing.choices import Choice, choices_unasked
from gen.langgraph.importing.edits import lost_edits
from gen.langgraph.importing.functions import bodies_of, interrupts, leaves_graph
from gen.langgraph.importing.inner import Inner
from gen.langgraph.importing.notes import Names, Note
from gen.langgraph.importing.problems import retry_of, timeout_of
from gen.langgraph.importing.state import State
from gen.langgraph.importing.steps import FIRST, LAST, Step, Steps
from gen.langgraph.model import END, START, Graph, Node
from gen.langgraph.python.files import Place
from gen.names import identifier, printable

INTERRUPT, PARENT = "__interrupt__", "__parent__"


@dataclass
class SpecNode:
    place: Place
    keys: dict[str, Any]
    targets: list[str] = field(default_factory=list)
    decisions: list[Note] = field(default_factory=list)


class Method(NamedTuple):
    """A body that hands its work to the bridge: `action(node, state, item, ...)`."""

    name: str
    action: str
    node: str | None = None
    takes_item: bool = False
    others: tuple[str, ...] = ()  # names of nodes, after the state
    options: tuple[tuple[str, Any], ...] = ()
    takes_key: bool = False  # so that its node can be made `irreversible`


class Layout:
    """`called` has the name of each subgraph's spec, and `retryable` that of a class."""

    def __init__(
        self,
        graph: Graph,
        state: State,
        called: dict[Graph, str],
        retryable: str,
        reserved: list[str],
        inner: Inner,
    ) -> None:
        self._inner = inner
        self.graph, self.state, self._called = graph, state, called
        self._retryable, self._is_called = retryable, graph in called
        self.nodes: dict[str, SpecNode] = {}
        self.methods: list[Method] = []
        self.children: list[tuple[str, Node]] = []  # each subgraph, by its attribute
        self.problems = list(inner.problems(graph))
        self._names = Names(reserved)
        # The user's own names come first, so that they stay as they are if they can.
        plain_first = sorted(graph.nodes, key=lambda name: name != identifier(name))
        self._unused = {name: self._new(name) for name in plain_first}
        self.done, self.failed = self._new("done"), self._new("failed")
        self._handed_off = self._new("handed_off")
        self._entries: dict[tuple[Step, bool], str] = {}
        self._queue: list[tuple[Step, bool]] = []
        self.start = self.done

    def lay_out(self, steps: Steps) -> None:
        self._steps = steps
        first, *others = steps.moves[FIRST].items()
        needs_body = self._is_called or self.state.counts_steps or self._to_reduce()
        if needs_body or others or first[0].sends or bodies_of(self.graph, START):
            self.start = self._new("begin")
            keys = self.state.keys if self._is_called else self._to_reduce(every=True)
            fields = self.state.fields_of(keys)
            if self._is_called and "holds_none" not in fields:
                fields.append("holds_none")
            if not self._is_called and any(
                x.own_reducer for x in self.state.keys.values()
            ):
                fields.append("unreduced")
            self._leave(FIRST, Method(self.start, "begin"), fields)
            self.nodes[self.start].decisions += self._inner.decisions(self.graph, START)
        else:
            self.start = self._entry(FIRST, first[1])
        for step, pauses in self._queue:  # which grows meanwhile
            (self._pause if pauses else self._step)(step, self._entries[step, pauses])

    def end(self) -> None:
        """Adds the terminals, after everything else."""
        place, ends = self.graph.place, {"terminal": "success", "body": False}
        targets = {self.start, *(x for y in self.nodes.values() for x in y.targets)}
        if self._handed_off in targets:
            self.nodes[self._handed_off] = SpecNode(place, ends)
        if self._is_called and self.done in targets:
            ends = {"writes": ["result"], "terminal": "success"}
            self.methods.append(Method(self.done, "hand_back"))
        if self.done in targets:
            self.nodes[self.done] = SpecNode(place, ends)
        self.nodes[self.failed] = SpecNode(
            place, {"terminal": "failure", "body": False}
        )

    def _to_reduce(self, every: bool = False) -> list[str]:
        """The keys whose input a reducer may change; with `every`, all that have one."""
        reducers = {x: key.entry.get("reducer") for x, key in self.state.keys.items()}
        return [
            name
            for name, key in self.state.keys.items()
            if key.own_reducer
            or (reducers[name] and (every or reducers[name] != "add"))
        ]

    def _new(self, wanted: str) -> str:
        """A spec may call a node anything, so long as its method's name is its own."""
        method = self._names.new(wanted)
        is_fine = method == identifier(wanted) and wanted == printable(wanted)
        return wanted if is_fine and wanted else method

    def _name_for(self, node: str) -> str:
        return self._unused.pop(node, None) or self._new(node)

    def _entry(self, before: Step, step: Step) -> str:
        """Where a run goes for this step, which is to a wait if LangGraph would pause."""
        graph = self.graph
        pauses = any(x in graph.interrupt_after for x in before.members) or any(
            x in graph.interrupt_before for x in step.members
        )
        # With nothing left to run, a pause is the end. But a parent has more to run.
        return self._visit(step, pauses and (step != LAST or self._is_called))

    def _visit(self, step: Step, pauses: bool) -> str:
        if step == LAST and not pauses:
            return self.done
        if (step, pauses) not in self._entries:
            label = "_and_".join(step.members) or "done"
            if pauses:
                name = self._new(f"before_{label}")
            elif self._needs_tasks(step):
                name = self._new(f"prepare_{label}")
            else:
                name = self._work_name(step)
            self._entries[step, pauses] = name
            self._queue.append((step, pauses))
        return self._entries[step, pauses]

    def _work_name(self, step: Step) -> str:
        if step.members[1:]:
            return self._new("_and_".join(step.members))
        return self._name_for(step.members[0])

    def _members(self, step: Step) -> list[Node]:
        return [self.graph.nodes[name] for name in step.members if name != START]

    def _place(self, step: Step) -> Place:
        return next((node.place for node in self._members(step)), self.graph.place)

    def _needs_tasks(self, step: Step) -> bool:
        has_call = any(self.graph.nodes[name].subgraph for name in step.nodes)
        return has_call or bool(step.nodes and step.sends)

    def _add(self, name: str, step: Step, keys: dict[str, Any], after: str) -> SpecNode:
        self.nodes[name] = SpecNode(self._place(step), keys | {"next": after}, [after])
        return self.nodes[name]

    def _pause(self, step: Step, name: str) -> None:
        after, stops = self._visit(step, False), self.graph.stop_places
        place = next((stops[x] for x in step.members if x in stops), self._place(step))
        self._wait(name, place, after, after, "the step that it guards `irreversible`")

    def _wait(
        self, name: str, place: Place, row: object, target: str, advice: str
    ) -> None:
        text = (
            f"`{name}` only waits for `resume`. If it is an approval, rename that event "
            f"`approve`, add `gate: {{field: F, covers: [...]}}`, and make {advice}"
        )
        keys = {"on": {"resume": row}}
        self.nodes[name] = SpecNode(place, keys, [target], [Note(text, place)])

    def _step(self, step: Step, name: str) -> None:
        members = self._members(step)
        if self._needs_tasks(step):
            only_calls = tuple(x.name for x in members if x.subgraph)
            others = step.nodes if step.sends else only_calls
            options = (("sends", True),) * bool(step.sends)
            self.methods.append(Method(name, "prepare", None, False, others, options))
            work = self._work_name(step)
            self._add(name, step, {"writes": ["tasks"]}, work)
            name = work
        if step.sends or members[1:] or members[0].subgraph:
            self._together(step, name)
        else:
            self._alone(step, name, members[0])
        for node in members:
            self.nodes[name].decisions += self._inner.decisions(self.graph, node.name)
            self.nodes[name].decisions += lost_edits(self.graph, node)

    def _alone(self, step: Step, name: str, node: Node) -> None:
        fields = self.state.fields_of(self.state.written_by(node))
        method, more = Method(name, "run", node.name, takes_key=True), {}
        if self._is_called and leaves_graph(node):
            fields, more = [*fields, "result"], {PARENT: self._handed_off}
        if not (asks := interrupts(bodies_of(self.graph, node.name))):
            self._leave(step, method, fields, more, node)
            return
        wait, again = self._new(f"{name}_waits"), self._new(f"{name}_resumed")
        asking = [*fields, "interrupt_value", "resume_values"]
        if early := choices_unasked(self.graph, node.name):
            self._leave(step, method, asking, more | {INTERRUPT: wait}, node, early)
        else:
            self._leave(step, method, asking[-2:], {INTERRUPT: wait}, node, early)
        row = {"to": again, "set": {"resume_value": "event.value"}}
        advice = (
            f"the step with the effect `irreversible`. For an effect in `{name}` after its "
            f"`interrupt()`, that step is `{again}`"
        )
        self._wait(wait, asks[0].place, row, again, advice)
        # A node that asks only once needs no way back to its wait, and so makes no loop.
        if asks[1:] or asks[0].loops or node.tools:
            more |= {INTERRUPT: wait}
        else:
            asking.remove("resume_values")
        method = method._replace(name=again, options=(("resumed", True),))
        self._leave(step, method, asking, more, node)

    def _leave(
        self,
        step: Step,
        method: Method,
        fields: list[str],
        more: dict[str, str] | None = None,
        node: Node | None = None,
        only: list[Choice] | None = None,
    ) -> None:
        """Adds the node whose body ends the step, and chooses the next."""
        moves = self._steps.moves[step]
        moves = {x: y for x, y in moves.items() if only is None or x in only}
        table = {str(x): self._entry(step, after) for x, after in moves.items()}
        table |= more or {}
        fields = fields + ["tasks"] * any(choice.sends for choice in moves)
        fields += ["steps_taken"] * self.state.counts_steps
        keys = ({"writes": fields} if fields else {}) | self._policies(node)
        targets = list(dict.fromkeys(table.values()))
        if len(table) > 1:
            keys["goto"], options = targets, (("goto", table),)
            method = method._replace(options=method.options + options)
        else:
            keys["next"] = targets[0]
            method = _going_on(method, next(iter(table)))
        self.nodes[method.name] = SpecNode(self._place(step), keys, targets)
        self.methods.append(method)

    def _policies(self, node: Node | None) -> dict[str, Any]:
        if node and (retry := retry_of(node)):
            return {"retry": retry | {"only": self._retryable}}
        return {"timeout": seconds} if node and (seconds := timeout_of(node)) else {}

    def _together(self, step: Step, name: str) -> None:
        """A step of `parallel`, `each` or `call`, which gen lets leave only by `next`."""
        members = self._members(step)
        is_direct = merging.is_direct(step, self._steps, self.state)
        if step.is_mixed:  # every task is an item, and names its own node
            self.methods.append(Method(name, "collect", takes_item=True))
            keys: dict[str, Any] = {"each": {"in": "tasks"}, "writes": ["results"]}
            keys |= self._policies(members[0])
        elif step.sends:
            keys = {"each": {"in": "tasks"}}
            keys |= self._task(members[0], name, is_direct, "item")
        else:
            calls = [node for node in members if node.subgraph]
            items = {node: f"tasks[{number}]" for number, node in enumerate(calls)}
            names = [self._name_for(x.name) for x in members] if members[1:] else [name]
            tasks = {
                x: self._task(node, x, is_direct, items.get(node))
                for x, node in zip(names, members, strict=True)
            }
            keys = {"parallel": tasks} if members[1:] else tasks[name]
        self.problems += merging.problems(step, self.graph)
        decisions = list(merging.decisions(step, self.state, is_direct))
        if is_direct:
            (after,) = self._steps.moves[step].values()
            self._add(name, step, keys, self._entry(step, after)).decisions = decisions
            return
        gather = self._new(f"after_{name}")
        self._add(name, step, keys, gather).decisions = decisions
        written = {key for node in members for key in self.state.written_by(node)}
        fields = [*self.state.fields_of(written), "results"]
        self._leave(step, Method(gather, "gather"), fields)

    def _task(
        self, node: Node, name: str, is_direct: bool, item: str | None
    ) -> dict[str, Any]:
        """The keys of a branch, or of the work of an `each` or a `call`."""
        if node.subgraph:
            self.children.append((name, node))
            call = {"graph": self._called[node.subgraph], "input": {"task": item}}
            return {"call": call | {"output": {"results": "result"}}}
        if is_direct:
            (choice,) = self._steps.choices[node.name]
            method = _going_on(Method(name, "run", node.name, bool(item)), str(choice))
            fields = self.state.fields_of(self.state.written_by(node))
        else:
            others = () if item else (node.name,)
            method = Method(name, "collect", None, bool(item), others)
            fields = ["results"]
        self.methods.append(method)
        return {"writes": fields} | self._policies(node)


def _going_on(method: Method, choice: str) -> Method:
    return method._replace(
        options=method.options + (("then", choice),) * (choice != END)
    )
