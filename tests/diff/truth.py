"""What really becomes of saved runs: one project's code saves them, and another's opens them."""

import importlib
import json
import sys
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from random import Random
from types import ModuleType
from typing import NamedTuple
from unittest.mock import patch

from gen.analysis.search import components
from gen.diff import Specs, compare
from gen.emit.python.module import python
from gen.model import datatypes as t
from tests.diff.pairs import mutated, random_project
from tests.diff.support import PAY
from tests.support import build, check

CHANGES_OF_EACH = 8


def checked(project):
    """None unless it passes."""
    verdicts, findings = check(*map(json.dumps, project.values()))
    return None if any(x.is_error for x in findings) else Specs(verdicts, findings)


def compiled(specs):
    """The first graph's module. For speed it is not laid out, and all share one runtime."""
    package = sys.modules[build(PAY).__package__]
    graphs = {x.graph.name: x for x in specs.verdicts}
    order = components(graphs, lambda name: graphs[name].facts.callees)
    with patch("gen.emit.python.module.lay_out", str):
        for (name,) in order:
            module = ModuleType(f"{package.__name__}.{name}")
            module.__package__ = package.__name__
            sys.modules[module.__name__] = vars(package)[name] = module
            exec(python(graphs[name].facts), vars(module))  # noqa: S102
    return vars(package)[specs.verdicts[0].graph.name]


class Player:
    """Drives runs at random, and keeps each as it stands at every save and every call."""

    def __init__(self, specs, random, keeps=True):
        self.module, self.random = compiled(specs), random
        self.graphs = {x.graph.name: x.graph for x in specs.verdicts}
        self.root, self.saved = specs.verdicts[0].graph, {}
        self.keeps = keeps

    def runtime(self, name):
        return importlib.import_module(f"{self.module.__package__}._runtime.{name}")

    def value(self, graph, type_):
        choose = self.random.choice
        match type_:
            case t.OptionalType(inner):
                return choose([None, self.value(graph, inner)])
            case t.LiteralType(members):
                return choose(members)
            case t.ListType(item):
                return [self.value(graph, item) for _ in range(choose([1, 2]))]
            case t.DictType(key, item):
                return {self.value(graph, key): self.value(graph, item)}
            case t.RecordType(name):
                return self.values(graph, graph.records[name].values())
        moment = datetime(2040, 1, 1, tzinfo=UTC)
        choices = {
            "int": [0, 1, 2, 3, 5],
            "float": [0.5, 3.0, float("inf")],
            "str": ["a", "text"],
            "bool": [False, True],
            "Any": [None, "x", 1.5, [1]],
            "Decimal": [Decimal("1.50")],
            "date": [date(2040, 1, 1)],
            "datetime": [moment, moment.replace(tzinfo=None)],
        }
        return choose(choices[str(type_)])

    def values(self, graph, fields):
        return {field.name: self.value(graph, field.type) for field in fields}

    def start(self):
        graph = self.root
        free = [x for x in graph.fields.values() if x.name not in graph.owned]
        return self.module.start(self.module.State(**self.values(graph, free)))

    def play(self, run, turns=10):
        module, random = self.module, self.random
        for _ in range(turns):
            self.keep(partial(module.dumps, run), run.status)
            if run.status == "ready":
                run = self.advance(run)
            elif not run.waits:
                return
            elif (wait := random.choice(run.waits)).status == "in_doubt":
                run = module.resolve(run, happened=random.random() < 0.8, at=wait.at)
            elif run.due_at and random.random() < 0.2:
                run = module.tick(run, now=run.due_at + timedelta(seconds=1))
            elif wait.events:
                run = self.send(run, wait)

    def keep(self, dump, kind):
        if self.keeps:
            has_children = bool(json.loads(text := dump())["children"])
            self.saved[text] = kind + " with children" * has_children

    def send(self, run, wait):
        onward = [event for event in wait.events if event != "stop"]
        event = self.random.choice([*wait.events, *onward * 6])
        graph = self.graphs[self.runtime("machine.graph").graph_of(wait.state).name]
        row = next(x for x in graph.nodes[wait.node].rows if x.event == event)
        values = self.values(graph, (graph.fields[x.name] for x in row.writes))
        return self.module.step(run, event, values or None, at=wait.at)

    def advance(self, run):
        effects, runs = self.runtime("execute.effects"), self.runtime("run")
        self.graph = self.runtime("machine.graph").graph_of(run.state)
        self.frame = runs.to_cursor(run)
        saving = effects.Saving(lambda *_: None, lambda *_: None)
        scope = effects.Scope(self.frame, saving=saving)
        self.perform(self.runtime("execute.drive").drive(self.graph, self.frame, scope))
        return runs.to_run(self.frame)

    def perform(self, plan):
        answer, dumps = None, self.runtime("machine.documents").dumps
        while True:
            try:
                effect = plan.send(answer)
            except StopIteration as stop:
                return stop.value
            self.keep(partial(dumps, self.graph, self.frame), "under way")
            answer, kind = None, type(effect).__name__
            if kind == "Invoke":
                answer = self.call(effect.work)
            elif kind == "Gather":
                for index in range(effect.size):
                    if self.perform(effect.plan(index)) is not None:
                        break

    def call(self, work):
        def body():
            if self.random.random() < (0.2 if work.irreversible else 0.04):
                raise RuntimeError("boom")
            update = self.values(graph, (graph.fields[x] for x in work.writes))
            if work.goto:
                return self.module.Command(self.random.choice(work.goto), update)
            return update

        graph = self.graphs[work.schema.cls.__module__.rpartition(".")[2]]
        return self.runtime("machine.outcome").call_body(work, body, ())


class Trial(NamedTuple):
    seed: int
    changes: list[str]
    said: str  # what `gen diff` says of the saved runs of `main`
    notes: list[str]
    unopened: str | None  # why a run did not open
    refused: str | None  # why one that did was refused a step
    projects: tuple[dict, dict]

    @property
    def is_false(self):
        """Whether something befell a run that `gen diff` gave no word of."""
        if self.said == "stranded":
            return False
        warned = " ".join(self.notes)
        return bool(
            (self.unopened and "rests on" not in warned)
            or (self.refused and "be refused" not in warned)
        )


def trials(seed, kinds=None, changes=None):
    """One project, against several changes of it. `kinds` counts the saved runs."""
    random = Random(seed)
    while not (old := checked(project := random_project(random))):
        pass
    player = Player(old, Random(seed))
    for _ in range(12):
        player.play(player.start())
    if kinds is not None:
        kinds += Counter(player.saved.values())
    found = 0
    while found < CHANGES_OF_EACH:
        change = mutated(random, project, changes)
        if change and change[0] != project and (new := checked(change[0])):
            found += 1
            diffs = compare(old, new)
            main = next(x for x in diffs if x.old and x.old.graph.name == "main")
            notes = [x.text for y in diffs for x in y.notes if x.topic == "runs"]
            # A loop among kept nodes is only a warning, and a run in it would never stop.
            ends = all(x.rule != "unbounded-loop" for x in new.findings)
            fates = _fates(player.saved, Player(new, Random(seed), keeps=False), ends)
            pair = project, change[0]
            yield Trial(seed, change[1], main.saved_runs, notes, *fates, pair)


def _fates(saved, player, ends):
    runs = []
    for text in saved:
        try:
            runs.append(player.module.loads(text))
        except player.module.IncompatibleRun as error:
            return str(error), None
    approvals, objections = player.runtime("machine.approvals"), []

    def objection(*args, real=approvals.objection):
        objections.append(real(*args))
        return objections[-1]

    with patch.object(approvals, "objection", objection):
        for run in player.random.sample(runs, min(len(runs), 25) * ends):
            player.play(run, 5)
    return None, next(filter(None, objections), None)


def rolled_back(seed):
    """For changes that pass with no new `version`: old code opens what the new saves.

    Gives the changes, whether `gen diff` spoke of the version, and why a run did not open.
    """
    random = Random(seed)
    while not (old := checked(project := random_project(random))):
        pass
    for _ in range(3 * CHANGES_OF_EACH):
        if (
            not (change := mutated(random, project))
            or change[0].keys() != project.keys()
        ):
            continue
        for name, spec in change[0].items():
            spec["version"] = project[name]["version"]
        diffs = compare(old, new) if (new := checked(change[0])) else []
        if diffs and all(diff.passed for diff in diffs):
            player = Player(new, Random(seed))
            for _ in range(4):
                player.play(player.start())
            notes = next(x for x in diffs if x.name == "main").notes
            why, _ = _fates(player.saved, Player(old, Random(seed)), ends=False)
            yield change[1], any(x.topic == "version" for x in notes), why
