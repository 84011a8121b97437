"""Whole runs, for each node entered: in memory, and saved after every node."""

import json
import sqlite3
import uuid
from pathlib import Path

from benchmarks import workflows as w
from benchmarks.building import new_folder
from benchmarks.timing import Work, race
from benchmarks.workflows import (
    ours,
    with_burr,
    with_dbos,
    with_langgraph,
    with_pocketflow,
    with_pydantic_graph,
)

_LIBRARIES = {
    "gen": ours,
    "PocketFlow": with_pocketflow,
    "Burr": with_burr,
    "pydantic-graph": with_pydantic_graph,
    "LangGraph": with_langgraph,
}


def capstone() -> dict[str, float]:
    return race(
        {name: x.capstone() for name, x in _LIBRARIES.items()}, w.CAPSTONE_NODES
    )


def dice() -> dict[str, float]:
    return race({name: x.dice() for name, x in _LIBRARIES.items()}, w.DICE_NODES)


def _bare(db: Path) -> Work:
    """The least that saving can cost: the state as one row, committed for each node."""
    connection = sqlite3.connect(db, isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("CREATE TABLE runs (id TEXT PRIMARY KEY, state TEXT)")
    save = "INSERT INTO runs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET state = ?2"
    updates: list[dict[str, object]] = [
        {"findings": ["fact"]},
        {"draft": "text", "attempts": 1},
        {"good": False},
        {"attempts": 2},
        {"good": True},
        {"approved": True},
        {"published": True},
    ]

    def work() -> object:
        id, state = uuid.uuid4().hex, w.capstone_start()
        for update in updates:
            state.update(update)
            connection.execute(save, (id, json.dumps(state)))
        return w.capstone_result(state)

    return work


def saved() -> dict[str, float]:
    makers = {
        "gen": ours.saved,
        "bare SQLite": _bare,
        "Burr": with_burr.saved,
        "LangGraph": with_langgraph.saved,
    }
    rivals = {name: make(new_folder() / "db") for name, make in makers.items()}
    rivals["DBOS"] = with_dbos.saved()
    rivals["DBOS, with no wait"] = with_dbos.saved_without_waiting()
    with with_dbos.on_sqlite(new_folder() / "db"):
        return race(rivals, w.CAPSTONE_NODES)
