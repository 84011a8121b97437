"""What gen sets out to reach, and whether the figures reach it."""

from collections.abc import Mapping
from typing import NamedTuple

Times = Mapping[str, Mapping[str, float]]  # seconds, by work and by rival

SCALING = 12  # the most that ten times the input may cost


class Target(NamedTuple):
    work: str
    rival: str
    faster: float = 0  # at least this many times faster than the rival
    within: float = 0  # or at most this many times its time
    ours: str = "gen"

    def ratio(self, times: Times) -> float:
        ours, theirs = times[self.work][self.ours], times[self.work][self.rival]
        return theirs / ours if self.faster else ours / theirs

    def is_met(self, times: Times) -> bool:
        ratio = self.ratio(times)
        return ratio >= self.faster if self.faster else ratio <= self.within


TARGETS = [
    Target("event", "Automat", faster=1.5),
    Target("event", "transitions", faster=10),
    *(
        target
        for graph in ("capstone", "dice")
        for target in (
            Target(graph, "LangGraph", faster=100),
            Target(graph, "Burr", faster=20),
            Target(graph, "PocketFlow", within=1),
        )
    ),
    Target("saved", "LangGraph", faster=5),
    Target("saved", "bare SQLite", within=1.5),
    Target("import", "dataclasses and typing", within=1.5),
    Target("build", "langgraph-gen", within=1),
    Target("large", "parse and start", within=5, ours="gen check"),
    Target("large", "parse and start", within=15, ours="gen build"),
]
