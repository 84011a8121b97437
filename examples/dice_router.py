"""An agent that has been idle rolls a weighted die to choose what to do next."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random

from generated import dice_router
from generated.dice_router import Command, Face, Quota, State, Temperature

BASE: Mapping[Face, float] = {
    "continue": 0.65,
    "personal": 0.15,
    "wild": 0.15,
    "rest": 0.05,
}
SHIFTS: Mapping[Quota | Temperature, Mapping[Face, float]] = {
    "warning": {"continue": -0.10, "rest": 0.10},
    "warm": {"continue": -0.05, "rest": 0.05},
    "hot": {"continue": -0.15, "personal": -0.05, "wild": -0.05, "rest": 0.25},
}
HALF_LIFE = 20 * 60  # seconds
BEAT = 5 * 60


def quota_level(used: float) -> Quota:
    """From the share of the quota that is spent."""
    return "healthy" if used < 0.7 else "warning" if used <= 0.9 else "critical"


def temperature_level(idle: float) -> Temperature:
    """From the seconds since the last message."""
    heat = math.pow(0.5, idle / HALF_LIFE)
    return "hot" if heat >= 0.7 else "warm" if heat >= 0.3 else "cold"


def face_of(draw: float, weights: Mapping[Face, float]) -> Face:
    """The first face whose running sum exceeds the draw, or else the last one."""
    total = 0.0
    for face in BASE:
        total += weights[face]
        if draw < total:
            return face
    return list(BASE)[-1]


@dataclass(kw_only=True)
class Nodes:
    quota: Callable[[], Quota]
    temperature: Callable[[], Temperature]
    random: Callable[[], float]
    whisper: Callable[[Face], object]

    def sense(self, state: State) -> dice_router.SenseUpdate:
        return {"quota": self.quota(), "temperature": self.temperature()}

    def modulate(self, state: State) -> dice_router.ModulateUpdate:
        weights = dict(BASE)
        for level in (state.quota, state.temperature):
            for face, shift in SHIFTS.get(level, {}).items():
                weights[face] += shift
        return {"weights": weights}

    def roll(self, state: State) -> dice_router.RollCommand:
        face = face_of(self.random(), state.weights)
        return Command(goto=face, update={"face": face})

    def continue_(self, state: State) -> None:
        self.whisper("continue")

    def personal(self, state: State) -> None:
        self.whisper("personal")

    def wild(self, state: State) -> None:
        self.whisper("wild")


@dataclass
class Heartbeat:
    """Starts a run only when it is cold, and five minutes after the last one."""

    nodes: Nodes
    last: float = -math.inf

    def beat(self, now: float) -> dice_router.Run | None:
        if now - self.last < BEAT or self.nodes.temperature() != "cold":
            return None
        self.last = now
        return dice_router.advance(dice_router.start(), self.nodes)


def main() -> None:
    """An idle hour on a simulated clock, in which each request spends some quota."""
    now, requests = 0, list[Face]()
    heartbeat = Heartbeat(
        Nodes(
            quota=lambda: quota_level(0.55 + 0.1 * len(requests)),
            temperature=lambda: temperature_level(now),
            random=Random(6).random,
            whisper=requests.append,
        )
    )
    for now in range(0, 3601, 60):
        if run := heartbeat.beat(now):
            print(f"minute {now // 60}, quota {run.state.quota}: {run.current}")


if __name__ == "__main__":
    main()
