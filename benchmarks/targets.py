"""What gen sets out to reach, and whether the figures reach it."""

from collections.abc import Mapping
from typing import NamedTuple

Costs = Mapping[str, Mapping[str, float]]  # by workload and by rival

SCALING = 12  # the most that ten times the input may cost

DELTA, SHORT = "LangGraph with `DeltaChannel`", "gen at 200 messages"


class Target(NamedTuple):
    """Give one of `faster`, `within` and `under`."""

    work: str
    rival: str = ""
    faster: float = 0  # at least this many times faster than the rival
    within: float = 0  # at most this many times the rival's cost
    under: float = 0  # less than this cost, with no rival
    ours: str = "gen"

    def measured(self, costs: Costs) -> float:
        ours = costs[self.work][self.ours]
        if self.under:
            return ours
        theirs = costs[self.work][self.rival]
        return theirs / ours if self.faster else ours / theirs

    def is_met(self, costs: Costs) -> bool:
        measured = self.measured(costs)
        if self.under:
            return measured < self.under
        return measured >= self.faster if self.faster else measured <= self.within


TARGETS = [
    Target("event", "Automat", faster=1.5),
    Target("event", "transitions", faster=10),
    *(
        target
        for graph in ("capstone", "dice")
        for target in (
            Target(graph, "LangGraph", faster=150),
            Target(graph, "Burr", faster=20),
            Target(graph, "PocketFlow", within=1),
        )
    ),
    Target("saved", "LangGraph", faster=5),
    Target("saved", "DBOS", faster=5),
    Target("saved", "bare SQLite", within=1.5),
    *(
        target
        for chat in ("chat", "langchain")
        for target in (
            Target(chat, DELTA, faster=10),
            Target(chat, SHORT, within=2),
            Target(f"{chat}-bytes", under=200_000),
            Target(f"{chat}-cold", DELTA, within=1),
            Target(f"{chat}-cold", "LangGraph", within=1),
        )
    ),
    Target("each", "the release", faster=4),
    Target("each-async", "the release", faster=4),
    Target("postgres", "DBOS", faster=2),
    Target("postgres", "DBOS, with no wait", faster=2),
    Target("postgres", "LangGraph", faster=2),
    Target("queued", "DBOS", faster=2),
    Target("import", "dataclasses and typing", within=1.5),
    Target("build", "langgraph-gen", within=1),
    Target("large", "parse and start", within=5, ours="gen check"),
    Target("large", "parse and start", within=15, ours="gen build"),
]
