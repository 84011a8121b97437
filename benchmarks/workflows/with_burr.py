"""Burr. In memory one application is reset for each run, which spares it the building."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from burr.core import ApplicationBuilder, State, action, default, when
from burr.core.graph import GraphBuilder
from burr.core.persistence import SQLitePersister

from benchmarks import workflows as w
from benchmarks.timing import Work


def act(reads: str, writes: str, change: Callable[[Any], Any]) -> Any:
    @action(reads=reads.split(), writes=writes.split())
    def body(state: State) -> State:
        return change(state)

    return body


def _capstone() -> Any:
    actions = {
        "research": act("findings", "findings", lambda s: s.append(findings="fact")),
        "draft": act(
            "attempts",
            "draft attempts",
            lambda s: s.update(draft="text", attempts=s["attempts"] + 1),
        ),
        "review": act("attempts", "good", lambda s: s.update(good=s["attempts"] > 1)),
        "approval": act("", "approved", lambda s: s.update(approved=True)),
        "publish": act("", "published", lambda s: s.update(published=True)),
    }
    edges = [("research", "draft"), ("draft", "review"), ("approval", "publish")]
    choices = [("review", "approval", when(good=True)), ("review", "draft", default)]
    return (
        GraphBuilder()
        .with_actions(**actions)
        .with_transitions(*edges, *choices)
        .build()
    )


def capstone() -> Work:
    app = (
        ApplicationBuilder().with_graph(_capstone()).with_entrypoint("research").build()
    )

    def work() -> object:
        app.update_state(State(w.capstone_start()))
        return w.capstone_result(app.run(halt_after=["publish"])[2])

    return work


def persister(db: Path) -> Any:
    connection = sqlite3.connect(db)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    made = SQLitePersister(str(db), connection=connection)
    made.initialize()
    return made


def saved(db: Path) -> Work:
    graph, store = _capstone(), persister(db)

    def work() -> object:
        builder = ApplicationBuilder().with_graph(graph).with_entrypoint("research")
        app = (
            builder.with_state(**w.capstone_start()).with_state_persister(store).build()
        )
        app.run(halt_before=["approval"])
        return w.capstone_result(app.run(halt_after=["publish"])[2])

    return work


def dice() -> Work:
    builder = ApplicationBuilder().with_actions(
        sense=act(
            "",
            "quota temperature",
            lambda s: s.update(quota="warning", temperature="cold"),
        ),
        modulate=act("", "weights", lambda s: s.update(weights=dict(w.WEIGHTS))),
        roll=act("", "face", lambda s: s.update(face="wild")),
        **{name: act("", "", lambda s: s) for name in (*w.FACES, "blocked")},
    )
    builder = builder.with_transitions(
        ("sense", "blocked", when(quota="critical")),
        ("sense", "modulate", default),
        ("modulate", "roll"),
        *(("roll", face, when(face=face)) for face in w.FACES),
    )
    app = builder.with_entrypoint("sense").build()

    def work() -> object:
        app.update_state(State({}))
        return w.dice_result(app.run(halt_after=[*w.FACES, "blocked"])[2])

    return work
