"""A cancel and a retry, for a process that imports little and is killed part way."""

import itertools
from importlib import import_module
from types import SimpleNamespace

from tests.durable import processes as p

BODIES = ("reserve", "pay", "pack", "refund")


def runner(module, folder, inside=lambda name: None, boundary=lambda: None):
    """Each body calls `inside`, and then notes its name as its effect."""

    def body(name):
        def call(state, *key):
            boundary()
            inside(name)
            p.note(folder, name)
            boundary()

        return call

    bodies = SimpleNamespace(**{name: body(name) for name in BODIES})
    return module.Runner(bodies, p.place(folder))


def cancel_during(module, folder, boundary, node):
    def inside(name):
        if name == node:
            runner(module, folder).cancel("1", by="ops")
            p.note(folder, "acknowledged")

    runs = runner(module, folder, inside, boundary)
    runs.send("1", "approve")
    inside("collect")


def retry_after_failing(module, folder, boundary, node):
    def inside(name):
        if name == node and "failure" not in p.log(folder):
            p.note(folder, "failure")
            raise module.DidNotHappen if name == "pay" else ConnectionError

    runs = runner(module, folder, inside, boundary)
    assert runs.send("1", "approve").status == "failed"
    runs.retry("1", by="ops")


def die_at_boundary(module_name, operation, node, folder, number):
    module, passed = import_module(module_name), itertools.count()

    def boundary():
        if next(passed) == number:
            p.die()

    p.watch_store(folder, boundary, module)
    operation(module, folder, boundary, node)
