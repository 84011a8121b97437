"""LangGraph. In memory it has no checkpointer, so its approval does not pause."""

import operator
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from benchmarks import workflows as w
from benchmarks.timing import Work


class _Capstone(TypedDict):
    question: str
    findings: Annotated[list[str], operator.add]
    draft: str
    attempts: int
    approved: bool
    published: bool


def _capstone(pauses: bool) -> Any:
    graph = StateGraph(_Capstone)
    graph.add_node("research", lambda s: {"findings": ["fact"]})
    graph.add_node("draft", lambda s: {"draft": "text", "attempts": s["attempts"] + 1})
    graph.add_node(
        "review", lambda s: Command(goto="approval" if s["attempts"] > 1 else "draft")
    )
    graph.add_node(
        "approval", lambda s: {"approved": interrupt("ok?") if pauses else True}
    )
    graph.add_node("publish", lambda s: {"published": True})
    for edge in ((START, "research"), ("research", "draft"), ("draft", "review")):
        graph.add_edge(*edge)
    return graph.add_edge("approval", "publish").add_edge("publish", END)


def capstone() -> Work:
    app = _capstone(False).compile()
    return lambda: w.capstone_result(app.invoke(w.capstone_start()))


def saver(db: Path) -> Any:
    connection = sqlite3.connect(db, check_same_thread=False)  # it turns WAL on itself
    connection.execute("PRAGMA synchronous = FULL")
    return SqliteSaver(connection)


def saved(db: Path) -> Work:
    return _saved_by(saver(db))


@contextmanager
def on_postgres(url: str) -> Iterator[Callable[[], Work]]:
    """A saver does one thing at a time, so each thread gets its own."""
    with ExitStack() as savers:

        def new_work() -> Work:
            saver = savers.enter_context(PostgresSaver.from_conn_string(url))
            saver.setup()
            return _saved_by(saver)

        yield new_work


def _saved_by(saver: Any) -> Work:
    app = _capstone(True).compile(checkpointer=saver)

    def work() -> object:
        config = {"configurable": {"thread_id": uuid.uuid4().hex}}
        app.invoke(w.capstone_start(), config, durability="sync")
        return w.capstone_result(
            app.invoke(Command(resume=True), config, durability="sync")
        )

    return work


class _Dice(TypedDict, total=False):
    quota: str
    temperature: str
    weights: dict[str, float]
    face: str


def dice() -> Work:
    graph = StateGraph(_Dice)
    graph.add_node("sense", lambda s: {"quota": "warning", "temperature": "cold"})
    graph.add_node("modulate", lambda s: {"weights": dict(w.WEIGHTS)})
    graph.add_node("roll", lambda s: Command(goto="wild", update={"face": "wild"}))
    for face in w.FACES:
        graph.add_node(face, lambda s: None).add_edge(face, END)
    graph.add_edge(START, "sense").add_edge("modulate", "roll")
    graph.add_conditional_edges(
        "sense", lambda s: END if s["quota"] == "critical" else "modulate"
    )
    app = graph.compile()
    return lambda: w.dice_result(app.invoke({}))
