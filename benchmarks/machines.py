"""One event on a live machine: a turnstile, locked and unlocked a thousand times."""

from typing import Protocol

import automat
import statemachine
import transitions

from benchmarks.building import build
from benchmarks.timing import Work, race

TURNS = 1000
SPEC = """
kind: machine
allow: {unbounded-loop: It turns for ever., no-way-out: It turns for ever.}
start: locked
nodes:
  locked: {on: {coin: unlocked}}
  unlocked: {on: {push: locked}}
"""


def ours() -> Work:
    turnstile = build(SPEC)
    step = turnstile.step

    def work() -> object:
        run = turnstile.start()
        for _ in range(TURNS):
            run = step(step(run, "coin"), "push")
        return step(run, "coin").current

    return work


class _Inputs(Protocol):
    def coin(self) -> None: ...

    def push(self) -> None: ...

    def where(self) -> str: ...


def with_automat() -> Work:
    """Its typed builder, the faster of its two interfaces."""
    builder = automat.TypeMachineBuilder(_Inputs, object)
    locked, unlocked = builder.state("locked"), builder.state("unlocked")
    locked.upon(_Inputs.coin).to(unlocked).returns(None)
    unlocked.upon(_Inputs.push).to(locked).returns(None)
    unlocked.upon(_Inputs.where).loop().returns("unlocked")
    machine = builder.build()(object())
    return _turning(machine.coin, machine.push, machine.where)


def with_transitions() -> Work:
    machine = transitions.Machine(
        states=["locked", "unlocked"],
        transitions=[["coin", "locked", "unlocked"], ["push", "unlocked", "locked"]],
        initial="locked",
    )
    return _turning(machine.coin, machine.push, lambda: machine.state)


def with_statemachine() -> Work:
    class Turnstile(statemachine.StateMachine):
        locked = statemachine.State(initial=True)
        unlocked = statemachine.State()
        coin = locked.to(unlocked)
        push = unlocked.to(locked)

    machine = Turnstile()
    return _turning(machine.coin, machine.push, lambda: machine.current_state_value)


def _turning(coin: Work, push: Work, where: Work) -> Work:
    def work() -> object:
        for _ in range(TURNS):
            coin()
            push()
        coin()
        state = where()
        push()
        return state

    return work


def measure() -> dict[str, float]:
    rivals = {
        "gen": ours(),
        "Automat": with_automat(),
        "transitions": with_transitions(),
        "python-statemachine": with_statemachine(),
    }
    return race(rivals, 2 * TURNS)
