"""The applications under test. Each is a package, named after its top graph."""

from collections.abc import Callable
from typing import NamedTuple

from tests.stateful.agent import actions as agent_actions
from tests.stateful.agent import bodies as agent_bodies
from tests.stateful.agent import world as agent_world
from tests.stateful.order import actions as order_actions
from tests.stateful.order import bodies as order_bodies
from tests.stateful.order import world as order_world


class Subject(NamedTuple):
    world: type
    actions: type
    make_bodies: Callable
    typed: Callable = lambda module, values: values
    is_timed: bool = False  # it needs a gen that has `clock` and `waits`

    @property
    def designs(self):
        return self.world.designs


SUBJECTS = {
    "order": Subject(
        order_world.World,
        order_actions.Actions,
        order_bodies.make_bodies,
        order_bodies.typed,
    ),
    "agent": Subject(
        agent_world.World,
        agent_actions.Actions,
        agent_bodies.make_bodies,
        is_timed=True,
    ),
}
