"""An episode is the actions that one seed gives, on a new store."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.stateful.building import build
from tests.stateful.ledger import Broken
from tests.stateful.processes import ROOT, ForkServer
from tests.stateful.stores import STORES
from tests.stateful.subjects import SUBJECTS


class Options(NamedTuple):
    store: str = "sqlite"
    actions: int = 150  # in one episode
    crashes: float = 0.5  # the share of calls that may crash
    real_kills: float = 0.15  # the share of crashes that are not simulated
    without: tuple = ()  # names of actions, of trouble and of designs to leave out


class Episode(NamedTuple):
    subject: str
    seed: int
    options: Options
    log: list
    counts: dict
    broken: Broken | None

    def report(self):
        options = self.options
        replay = (
            f"python -m tests.stateful --subject {self.subject} --seed {self.seed}"
            f" --store {options.store}"
            f" --actions {options.actions} --crashes {options.crashes}"
            f" --real-kills {options.real_kills}"
            + "".join(f" --without '{name}'" for name in options.without)
        )
        return "\n".join([*self.log, str(self.broken or "ok"), f"To replay: {replay}"])


@contextmanager
def application(subject, checkout=ROOT, without=(), targets=()):
    """A fork server for the designs, as the gen of that checkout builds them.

    Name in `without` any design that an older gen cannot build.
    """
    designs = {k: x for k, x in SUBJECTS[subject].designs.items() if k not in without}
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder), checkout, designs, targets)
        with ForkServer(folder, subject, designs) as server:
            yield server


def play(server, seed, options, database=None):
    """`database` is a running Postgres, for the store that needs one."""
    subject, broken = SUBJECTS[server.subject], None
    with tempfile.TemporaryDirectory() as folder:
        store = STORES[options.store](Path(folder), database)
        with closing(store), closing(subject.world(server, store, seed)) as world:
            actions = subject.actions(world, options)
            try:
                for _ in range(options.actions):
                    actions.take_one()
                actions.finish()
            except Broken as error:
                broken = error
    return Episode(server.subject, seed, options, world.log, world.counts, broken)
