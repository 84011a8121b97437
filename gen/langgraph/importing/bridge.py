"""Calls the nodes and routers of a LangGraph graph from the bodies of a gen graph.

`gen import` copies this file beside the bodies. It needs LangGraph, and not gen.

The spec decides what runs next. A body says which of LangGraph's choices it expects,
in `then` or `goto`: a node, `a|b` for two at once, `send:a` for `Send`s to `a`, `END`,
`INTERRUPT`, or `PARENT` for a `Command` to the parent graph. Any other choice fails the body.
"""

import pickle
from collections.abc import (
    Callable,
    Collection,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import suppress
from copy import deepcopy
from dataclasses import is_dataclass, replace
from functools import reduce
from types import ModuleType, SimpleNamespace
from typing import Any, TypedDict, get_args, get_origin, get_type_hints

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig, RunnableSequence
from langgraph._internal._config import ensure_config, merge_configs
from langgraph.channels import BinaryOperatorAggregate, LastValue
from langgraph.errors import (
    GraphBubbleUp,
    GraphInterrupt,
    InvalidUpdateError,
    ParentCommand,
)
from langgraph.graph import StateGraph, add_messages
from langgraph.types import Command, Overwrite, Send
from pydantic import BaseModel

START, END, INTERRUPT, PARENT = "__start__", "__end__", "__interrupt__", "__parent__"

Data = dict[str, Any]
# Work is given a config. It is async so that one definition serves both kinds of graph:
# under a plain `Bridge`, it never has to wait.
Work = Callable[[Any], Coroutine[Any, Any, Any]]


class NotImported(Exception):
    """The LangGraph graph did something that the spec and bodies do not provide for."""


class Retryable(Exception):
    """Its cause is an error that the node's `RetryPolicy` would try again."""


class Bridge:
    """One LangGraph graph, compiled or not, and the module that gen built for it.

    `reduced` lists the keys whose reducer is in the spec; any other is applied here.
    `renamed` maps a key to its field. `expects` lists the features that the spec has.
    `config`, `context` and `store` reach the nodes as they do under LangGraph.
    """

    def __init__(
        self,
        graph: Any,
        spec: ModuleType,
        *,
        reduced: Collection[str] = (),
        renamed: Mapping[str, str] | None = None,
        expects: Collection[str] = (),
        config: Any = None,
        context: Any = None,
        store: Any = None,
    ) -> None:
        is_builder = isinstance(graph, StateGraph)
        self.compiled = graph.compile() if is_builder else graph
        self.builder, self.spec, self.reduced = self.compiled.builder, spec, reduced
        self.fields = {x: (renamed or {}).get(x, x) for x in self.builder.channels}
        self.config = merge_configs(self.compiled.config, config)
        self.context = context
        self.store = self.compiled.store if store is None else store
        self.hints = get_type_hints(spec.State)
        self._hosts: dict[str, Any] = {}
        if unknown := set(_features(self.compiled)) - set(expects):
            raise NotImported(f"`expects` lacks {sorted(unknown)}, which the graph has")
        if lacking := set(self.fields.values()) - set(spec.State.__dataclass_fields__):
            raise NotImported(f"the spec's `state` lacks {sorted(lacking)}")

    def subgraph(self, node: str) -> Data:
        """The arguments for the bodies of the graph that this node is."""
        settings = {"config": self.config, "context": self.context, "store": self.store}
        return {"graph": self.builder.nodes[node].runnable, **settings}

    def input(self, values: Any) -> Any:
        """The `State` to start with, from what LangGraph's `invoke` would be given."""
        given = self._accepted(values)
        fields: Data = {}
        for key in list(given) if "unreduced" in self.hints else ():
            # What a reducer takes need not have the type of what it gives.
            has_reducer = isinstance(
                self.builder.channels[key], BinaryOperatorAggregate
            )
            if has_reducer and key not in self.reduced:
                fields.setdefault("unreduced", {})[key] = given.pop(key)
        fields |= {self.fields[x]: self.storable(x, y) for x, y in given.items()}
        nones = [key for key, value in given.items() if value is None]
        return self.spec.State(**fields, holds_none=nones)

    def storable(self, key: str, value: Any) -> Any:
        """The value, unless its field would turn a part into a plain list or dict."""
        field = self.fields[key]
        if lost := next(_flattened(value, self.hints[field]), None):
            raise NotImported(
                f"`{field}` would not keep a {lost} as one: give it a plain list or "
                "dict, or make its type `Value | None` in the spec"
            )
        return value

    def output(self, state: Any) -> Data:
        """What LangGraph's `invoke` would return, from a run's state."""
        return _Channels(self, state).read(self.builder.output_schema)

    def begin(self, state: Any, then: str = END, goto: Data | None = None) -> Any:
        """Puts the input through the reducers, and calls any router of `START`."""

        async def work(config: Any) -> Any:
            channels, task = _Channels(self, state), getattr(state, "task", None)
            stored = channels.stored | getattr(state, "unreduced", {})
            given = self._accepted(task["input"] if task else stored)
            channels.empty()
            result = self._result(START, given)
            done = await self._finish(channels, [result], config, then, goto)
            if "unreduced" in self.hints:
                (done.update if goto else done)["unreduced"] = {}
            return done

        return self._drive("start", work)

    def run(
        self,
        node: str,
        state: Any,
        item: Any = None,
        *,
        then: str = END,
        goto: Data | None = None,
        resumed: bool = False,
        key: str = "",
    ) -> Any:
        """Calls a node and its routers, and gives what the body should return.

        An irreversible step has a `key`, which the node finds in its config.
        """

        async def work(config: Any) -> Any:
            channels = _Channels(self, state)
            answers = [*state.resume_values, state.resume_value] if resumed else []
            config["configurable"]["__pregel_scratchpad"].resume.extend(answers)
            try:
                result = await self._call(node, channels, item, config)
                done = await self._finish(channels, [result], config, then, goto)
            except ParentCommand as signal:
                if not (goto and PARENT in goto and state.task):
                    raise
                command = replace(signal.args[0], graph=None)
                handed = {"result": [_as_result(state.task["node"], command)]}
                return self.spec.Command(goto=goto[PARENT], update=handed)
            except GraphInterrupt as pause:
                if INTERRUPT not in (goto or [then]):
                    raise
                asked = pause.args[0][0].value
                update = {"interrupt_value": asked, "resume_values": answers}
                if not goto:
                    return update
                return self.spec.Command(goto=goto[INTERRUPT], update=update)
            if resumed:
                (done.update if goto else done)["interrupt_value"] = None
            return done

        once = {"configurable": {"idempotency_key": key}, "callbacks": [_Once(node)]}
        return self._drive(node, work, once if key else None)

    def collect(self, state: Any, item: Any) -> Any:
        """Calls one of several concurrent nodes, and keeps its result for `gather`."""
        node, sent = (item, None) if isinstance(item, str) else (item["node"], item)

        async def work(config: Any) -> Any:
            channels = _Channels(self, state)
            result = await self._call(node, channels, sent, config)
            channels.check_edits(node, ())
            return {"results": [result]}

        return self._drive(node, work)

    def gather(self, state: Any, then: str = END, goto: Data | None = None) -> Any:
        """Applies the kept results as LangGraph would, and calls their routers."""

        async def work(config: Any) -> Any:
            channels = _Channels(self, state)
            results = [self._with_messages(x) for x in _copy(state.results)]
            done = await self._finish(channels, results, config, then, goto)
            (done.update if goto else done)["results"] = self.spec.Replace([])
            return done

        return self._drive("gather", work)

    def prepare(self, state: Any, *nodes: str, sends: bool = False) -> Any:
        """A task for each of these nodes, and then for any `Send`s that are due."""
        tasks = []
        for node in nodes:
            given = _Channels(self, state).view(self.builder.nodes[node].input_schema)
            tasks.append({"node": node, "input": _copy(given)})
        return {"tasks": [*tasks, *(state.tasks if sends else ())]}

    def hand_back(self, state: Any) -> Any:
        """A subgraph's output, for its caller's `gather`."""
        node = state.task["node"] if state.task else None
        return {"result": [_as_result(node, self.output(state))]}

    def _accepted(self, values: Any) -> Data:
        keys = self.builder.schemas[self.builder.input_schema]
        pairs = self._result(START, _copy(values))["writes"]
        return {x: value for x, value in pairs if x in keys and x in self.fields}

    def _result(self, node: str, output: Any) -> Data:
        return self._with_messages(_as_result(node, output))

    def _with_messages(self, result: Data) -> Data:
        """Makes each new message once, so that a router sees the id that is saved."""
        for pair in result["writes"]:
            channel = self.builder.channels.get(pair[0])
            is_messages = getattr(channel, "operator", None) is add_messages
            if is_messages and not _overwrites(pair[1]):
                items = pair[1] if isinstance(pair[1], list) else [pair[1]]
                pair[1] = [_message(item) for item in items]
        return result

    async def _call(
        self, name: str, channels: "_Channels", item: Any, config: Any
    ) -> Data:
        node = self.builder.nodes[name]
        channels.limit = ensure_config(config)["recursion_limit"]
        # A `ToolNode` that is sent a bare tool call reads the state through this.
        config["configurable"]["__pregel_read_state"] = lambda: channels.read()
        given = _copy(item["input"]) if item else channels.view(node.input_schema)
        # LangGraph takes `a | b` apart too. Whole, it would set a recursion limit of 25.
        is_chain = isinstance(node.runnable, RunnableSequence)
        for step in node.runnable.steps if is_chain else [node.runnable]:
            given = await self._invoke(step, given, config)
        return self._result(name, given)

    async def _finish(
        self,
        channels: "_Channels",
        results: list[Data],
        config: Any,
        then: str,
        goto: Data | None,
    ) -> Any:
        """Writes one step's results, and follows its edges, commands and routers."""
        nodes, sends = set[str](), list[Data]()
        if len(results) == 1:
            channels.write(results[0]["writes"])
        for result in results:
            seen = channels
            if len(results) > 1 and self.builder.branches.get(result["node"]):
                seen = _Channels(self, channels.state)  # without the others' updates
                seen.write(_copy(result["writes"]))
            seen.limit = ensure_config(config)["recursion_limit"]
            for target in await self._targets(result, seen, config):
                if isinstance(target, dict):
                    sends.append(target)
                elif target != END:
                    nodes.add(target)
        if len(results) > 1:
            channels.write(pair for result in results for pair in result["writes"])
        # A branch of a `parallel` is not among these, and may edit nothing.
        body = self.spec._BODIES.get(self.spec.context().node)
        channels.check_edits(self.spec.context().node, body.writes if body else ())
        update = channels.update() | ({"tasks": sends} if sends else {})
        if self.builder.managed:
            update["steps_taken"] = channels.state.steps_taken + 1
        chosen = choice(nodes, (task["node"] for task in sends))
        if chosen not in (goto or [then]):
            raise NotImported(
                f"LangGraph would go on to `{chosen}`, which this body does not expect"
            )
        return self.spec.Command(goto=goto[chosen], update=update) if goto else update

    async def _targets(
        self, result: Data, channels: "_Channels", config: Any
    ) -> list[Any]:
        source = result["node"]
        found = [end for start, end in self.builder.edges if start == source]
        found += result["goto"]
        for router in self.builder.branches.get(source, {}).values():
            node = self.builder.nodes.get(source)
            usual = node.input_schema if node else self.builder.state_schema
            given = channels.view(router.input_schema or usual)
            if isinstance(given, dict) and result["is_dict"]:
                extra = {} if router.input_schema else dict(result["writes"])
                given = extra | given
            labels = await self._invoke(router.path, given, config)
            for x in labels if isinstance(labels, (list, tuple)) else [labels]:
                is_mapped = router.ends and not isinstance(x, Send)
                found.append(_target(router.ends[x] if is_mapped else x))
        return found

    def _host(self, name: str) -> Any:
        """A graph of one node, in which LangGraph supplies `config` and the rest."""
        if name not in self._hosts:
            host: Any = StateGraph(_Job, context_schema=self.builder.context_schema)
            metadata = getattr(self.builder.nodes.get(name), "metadata", None)
            host.add_node(name, self._do, metadata=metadata)
            host.add_edge(START, name)
            self._hosts[name] = host.compile(checkpointer=False, store=self.store)
        return self._hosts[name]

    def _options(self, more: Any) -> Data:
        thread: Any = {"configurable": {"thread_id": self.spec.context().run_id}}
        config, modes = merge_configs(thread, self.config, more), ["custom", "values"]
        return {"config": config, "context": self.context, "stream_mode": modes}

    def _guarded(self, name: str, work: Work) -> "_Job":
        async def guarded(config: Any) -> Data:
            try:
                return {"done": await work(config)}
            except GraphBubbleUp as signal:
                what = f"`{name}` raised {type(signal).__name__}"
                raise NotImported(f"{what}, which the spec has no edge for") from None
            except Exception as error:
                policies = getattr(self.compiled.nodes.get(name), "retry_policy", None)
                if not isinstance(error, NotImported) and _retries(policies, error):
                    raise Retryable(f"{type(error).__name__}: {error}") from error
                raise

        return {"work": guarded, "done": None}

    async def _invoke(self, runnable: Any, given: Any, config: Any) -> Any:
        return runnable.invoke(given, config)

    def _do(self, job: "_Job", config: RunnableConfig) -> Any:
        try:
            job["work"](config).send(None)  # which runs it to its end
        except StopIteration as stop:
            return stop.value

    def _drive(self, name: str, work: Work, config: Any = None) -> Any:
        job, options = self._guarded(name, work), self._options(config)
        stream = self._host(name).stream(job, **options)
        return [self._receive(*chunk) for chunk in stream][-1]

    def _receive(self, mode: str, data: Any) -> Any:
        """Passes on what a stream writer was given. The last chunk has the result."""
        return self.spec.context().emit(data) if mode == "custom" else data["done"]


class AsyncBridge(Bridge):
    """For a graph with async nodes: await `begin`, `run`, `collect` and `gather`."""

    async def _invoke(self, runnable: Any, given: Any, config: Any) -> Any:
        return await runnable.ainvoke(given, config)

    async def _do(self, job: "_Job", config: RunnableConfig) -> Any:
        return await job["work"](config)

    async def _drive(self, name: str, work: Work, config: Any = None) -> Any:
        job, options = self._guarded(name, work), self._options(config)
        stream = self._host(name).astream(job, **options)
        return [self._receive(*chunk) async for chunk in stream][-1]


class _Once(BaseCallbackHandler):
    """Stops a graph that an irreversible step invokes from trying a node again."""

    raise_error = run_inline = True

    def __init__(self, node: str) -> None:
        self._node, self._tasks = node, set[str]()

    def on_chain_start(self, *_: Any, **run: Any) -> None:
        if any(tag.startswith("graph:step:") for tag in run.get("tags") or ()):
            task = run["metadata"]["langgraph_checkpoint_ns"]
            if task in self._tasks:
                raise NotImported(
                    f"`{run['name']}` failed in a graph that `{self._node}` invokes, "
                    "and an irreversible step may not retry it"
                )
            self._tasks.add(task)


class _Job(TypedDict):
    work: Any
    done: Any


class _Channels:
    """A copy of a run's state, in LangGraph's own channels.

    A field that is None is a key that is absent, unless `holds_none` lists it.
    """

    def __init__(self, bridge: Bridge, state: Any) -> None:
        self.bridge, self.state, self.limit = bridge, state, 0
        self.stored = {
            key: _copy(getattr(state, field))
            for key, field in bridge.fields.items()
            if getattr(state, field) is not None or key in state.holds_none
        }
        self._before = {key: _pickled(x) for key, x in self.stored.items()}
        self._writes: dict[str, list[Any]] = {}
        self._is_fresh = False
        self._load(self.stored)

    def _load(self, values: Data) -> None:
        self._channels = {
            key: (
                channel.from_checkpoint(values[key])
                if key in values
                else _copy_of_empty(channel)
            )
            for key, channel in self.bridge.builder.channels.items()
        }

    def empty(self) -> None:
        """Goes back to how LangGraph's channels are before they have any input."""
        self._is_fresh = True
        self._load({})

    def read(self, schema: Any = None) -> Data:
        keys = self.bridge.builder.schemas[schema] if schema else self._channels
        return {
            key: self._channels[key].get()
            for key in keys
            if key in self._channels and self._channels[key].is_available()
        }

    def view(self, schema: Any) -> Any:
        """The dict or the object that a function with this schema expects."""
        builder, values = self.bridge.builder, self.read(schema)
        for key in builder.managed.keys() & builder.schemas[schema].keys():
            steps = SimpleNamespace(step=self.state.steps_taken, stop=self.limit)
            values[key] = builder.managed[key].get(steps)
        if is_dataclass(schema) or BaseModel in getattr(schema, "__mro__", ()):
            return schema(**values)  # type: ignore[operator, unused-ignore]
        # An input of None cannot be told from no input, so `state[key]` takes either.
        unsure = {
            key
            for key, channel in builder.schemas[builder.input_schema].items()
            if key not in values and key in builder.schemas[schema]
            if type(None) in get_args(getattr(channel, "typ", None))
        }
        return _WithOptionals(values, unsure) if unsure else values

    def write(self, pairs: Iterable[list[Any]]) -> None:
        for key, value in pairs:
            if key in self._channels:
                self._writes.setdefault(key, []).append(value)
        for key, values in self._writes.items():
            self._channels[key].update(values)

    def edited(self) -> list[str]:
        """The keys whose values were changed in place."""
        return [
            key
            for key, value in self.stored.items()
            if _pickled(value) != self._before[key]
            and not _equal(value, getattr(self.state, self.bridge.fields[key]))
        ]

    def check_edits(self, node: str, writes: Collection[str]) -> None:
        for field in (self.bridge.fields[key] for key in self.edited()):
            if field not in writes:
                raise NotImported(
                    f"`{node}` edited `{field}` in place. Have it return a new value, "
                    f"or, if it runs alone, add `{field}` to its `writes`"
                )

    def update(self) -> Data:
        """What has changed, as gen's update."""
        bridge, edited, update, nones = self.bridge, self.edited(), {}, []
        for key, value in self.read().items():
            writes = self._writes.get(key, [])
            if self._is_fresh:
                is_reduced = isinstance(self._channels[key], BinaryOperatorAggregate)
                if not (is_reduced or getattr(self.state, "task", None)):
                    continue
            elif not writes and key not in edited:
                continue
            bridge.storable(key, value)
            if key in bridge.reduced:
                if self._is_fresh or key in edited or any(map(_overwrites, writes)):
                    value = bridge.spec.Replace(value)
                else:
                    value = reduce(lambda old, new: old + new, writes)
            elif value is None and key not in self.state.holds_none:
                nones.append(key)
            update[bridge.fields[key]] = (
                _copy(value) if isinstance(value, _WithOptionals) else value
            )
        return update | ({"holds_none": nones} if nones else {})


class _WithOptionals(dict[str, Any]):
    def __init__(self, values: Any = (), optional: Collection[str] = ()) -> None:
        super().__init__(values)
        self.optional = optional

    def __missing__(self, key: str) -> None:
        if key not in self.optional:
            raise KeyError(key)

    def __deepcopy__(self, memo: dict[int, Any]) -> Data:
        """A plain dict, which gen can save."""
        return deepcopy(dict(self), memo)


def choice(nodes: Iterable[str], sent_to: Iterable[str]) -> str:
    """How `then` and `goto` spell a choice. No node's name may have `|` or `:`."""
    parts = [*sorted(nodes), *(f"send:{node}" for node in sorted(set(sent_to)))]
    return "|".join(parts) or END


def _as_result(node: str | None, output: Any) -> Data:
    """Whatever a node returned, as data that can be saved."""
    is_list = isinstance(output, (list, tuple))
    several = is_list and any(isinstance(part, Command) for part in output)
    writes, goto = list[Any](), list[Any]()
    for part in output if several else [output]:
        command: Any = part if isinstance(part, Command) else Command(update=part)
        if command.graph == Command.PARENT:
            raise ParentCommand(command)
        writes += map(list, command._update_as_tuples())
        is_one = isinstance(command.goto, (str, Send))
        goto += map(_target, [command.goto] if is_one else command.goto or ())
    if any(key == "__root__" for key, _ in writes):
        raise InvalidUpdateError(f"`{node}` returned {output!r}, and not a dict")
    is_dict = isinstance(output, dict)
    return {"node": node, "writes": writes, "goto": goto, "is_dict": is_dict}


def _target(target: Any) -> Any:
    if isinstance(target, Send):
        return {"node": str.__str__(target.node), "input": _copy(target.arg)}
    if not isinstance(target, str):
        raise TypeError(f"{target!r} is not the name of a node")
    return str.__str__(target)  # it may be an enum's member


def _message(item: Any) -> Any:
    """A message with an id, from any form that `add_messages` takes."""
    # Only a `RemoveMessage` would be refused on its own.
    merge: Any = add_messages
    return item if getattr(item, "type", None) == "remove" else merge([], [item])[0]


def _flattened(value: Any, hint: Any) -> Iterator[str]:
    """The classes in a value that a field of this type stores as a list or a dict."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin not in (Sequence, Mapping):
        for part in parts:  # of `X | None`
            yield from _flattened(value, part)
    elif isinstance(value, Mapping if origin is Mapping else (list, tuple)):
        if type(value) not in (list, dict, _WithOptionals):
            yield type(value).__name__
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _flattened(item, parts[-1])


def _overwrites(value: Any) -> bool:
    as_data = isinstance(value, dict) and set(value) == {"__overwrite__"}
    return as_data or isinstance(value, Overwrite)


def _retries(policies: Any, error: Exception) -> bool:
    for policy in policies or ():
        wanted = policy.retry_on
        if isinstance(wanted, (type, list, tuple)):
            classes = wanted if isinstance(wanted, type) else tuple(wanted)
            if isinstance(error, classes):
                return True
        elif wanted(error):
            return True
    return False


def _features(compiled: Any) -> Iterable[str]:
    """What changes how a graph runs, and would not show in any node's result."""
    builder = compiled.builder
    if compiled.checkpointer is True:  # a subgraph that remembers between its calls
        yield "checkpointer:True"
    for starts, end in builder.waiting_edges:
        if end != END:
            yield f"join:{'|'.join(sorted(set(starts)))}:{end}"
    for when in ("before", "after"):
        names = getattr(compiled, f"interrupt_{when}_nodes")
        for name in builder.nodes if names == "*" else names:
            yield f"interrupt_{when}:{name}"
    for name, node in builder.nodes.items():
        if node.defer:
            yield f"defer:{name}"
        for option in ("retry_policy", "timeout", "error_handler_node"):
            if getattr(compiled.nodes[name], option, None):
                yield f"{option}:{name}"
        if compiled.cache is not None and compiled.nodes[name].cache_policy:
            yield f"cache_policy:{name}"
    for key, channel in builder.channels.items():
        if type(channel) not in (LastValue, BinaryOperatorAggregate):
            yield f"channel:{key}"


def _copy_of_empty(channel: Any) -> Any:
    """A reducer that edits its first argument must not edit the builder's own."""
    if channel.is_available():
        return channel.from_checkpoint(_copy(channel.get()))
    return channel.copy()


def _copy(value: Any) -> Any:
    """A copy to edit. Only what cannot be copied, such as a client, is shared."""
    with suppress(Exception):
        return deepcopy(value)
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _pickled(value: Any) -> bytes | None:
    with suppress(Exception):
        return pickle.dumps(value)
    return None


def _equal(one: Any, other: Any) -> bool:
    with suppress(Exception):  # as an array's comparison does
        return bool(one == other)
    return False
