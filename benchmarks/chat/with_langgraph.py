"""LangGraph, with its usual channel and with `DeltaChannel`. A record is a plain dict."""

import operator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.graph.message import _messages_delta_reducer, add_messages

from benchmarks.chat.messages import Chat, Form, maker
from benchmarks.workflows.with_langgraph import saver


def _add_all(old: list[Any], writes: Any) -> list[Any]:
    return [*old, *chain.from_iterable(writes)]


def _channel(form: Form, is_delta: bool) -> Any:
    if form == "records":
        return DeltaChannel(_add_all) if is_delta else operator.add
    return DeltaChannel(_messages_delta_reducer) if is_delta else add_messages


def graph(form: Form, is_delta: bool) -> Any:
    message = maker(form, dict)
    state = TypedDict("state", {"messages": Annotated[list, _channel(form, is_delta)]})  # type: ignore[type-arg]
    builder = StateGraph(state)
    builder.add_node("reply", lambda s: {"messages": [message(len(s["messages"]))]})
    return builder.add_edge(START, "reply").compile()


def chat(app: Any, form: Form, db: Path) -> Chat:
    message, config = maker(form, dict), {"configurable": {"thread_id": "chat"}}
    app.checkpointer = saver(db)

    def send(messages: list[Any]) -> Any:
        return app.invoke({"messages": messages}, config, durability="sync")["messages"]

    def turn(number: int) -> tuple[int, str]:
        last = (messages := send([message(number)]))[-1]
        return len(messages), last["content"] if form == "records" else last.content

    return Chat(lambda count: send([*map(message, range(count - 1))]), turn)
