"""The application's side: a fork server, whose children call runners for the driver.

A child decides nothing. At each save and in each body it reports the point that it has
reached, and the driver says what happens there.
"""

import gc
import importlib
import inspect
import logging
import os
import socket
import sys
import traceback
from functools import cache
from multiprocessing.connection import Connection

from tests.stateful.bodies import Basket, make_bodies, plain
from tests.stateful.designs import DESIGNS

_ERRORS = ("Busy", "IncompatibleRun", "RunExists", "UnknownRun")


class Crash(BaseException):
    """Stands for the death of the process."""


@cache
def _module(design):
    return importlib.import_module(f"{design}.order")


@cache
def _parameters(design, method):
    return inspect.signature(getattr(_module(design).Runner, method)).parameters


def _view(run):
    names = ("id", "status", "current", "version", "visited", "error")
    return {name: getattr(run, name) for name in names} | {"state": plain(run.state)}


class App:
    def __init__(self, pipe):
        self.pipe, self.crashed = pipe, False
        self.runner = self.design = None
        self.store = pipe.recv()
        self.store.watch_saves(lambda moment: self.reach("save", moment))

    def serve(self):
        while True:
            self.pipe.send(self.answer(*self.pipe.recv()))

    def reach(self, *point):
        # The dead do nothing more, so no handler gets to save on the way out.
        if not self.crashed:
            self.pipe.send(("point", point))
            while (orders := self.pipe.recv()) == "copy":
                self.store.copy()
                self.pipe.send(("copied", None))
            self.crashed = "crash" in orders
        if self.crashed:
            raise Crash
        return orders

    def answer(self, design, method, arguments):
        """How the call ended, and the run or the error that it gave."""
        if method == "close":
            return "ok", self.close()
        module = _module(design)
        try:
            return self.call(module, design, method, arguments)
        except Crash:
            pass
        except Exception as error:  # noqa: BLE001 - the driver judges it
            for name in _ERRORS:
                if isinstance(error, getattr(module, name)):
                    return name, str(error)
            if method == "resolve" and isinstance(error, ValueError):
                return "rejected", str(error)
            return "error", traceback.format_exc()
        self.crashed = False
        return "crashed", self.close()

    def call(self, module, design, method, arguments):
        if design != self.design:
            self.close()
            bodies = make_bodies(module, DESIGNS[design].spec, self.reach)
            self.runner, self.design = module.Runner(bodies, self.store.address), design
        if method == "copy":
            return "ok", self.store.copy()
        if method == "list":
            return "ok", [_view(run) for run in self.runner.list(limit=10**6)]
        # An older gen lacks some arguments.
        given = {k: x for k, x in arguments.items() if k in _parameters(design, method)}
        for name in given.keys() & {"state", "values"}:
            given[name] = given[name] and _typed(module, given[name])
        if method == "start":
            given["state"] = module.State(**given["state"])
        run = getattr(self.runner, method)(**given)
        return ("rejected", str(run.rejected)) if run.rejected else ("ok", _view(run))

    def close(self):
        self.runner = self.design = None
        gc.collect()


def _typed(module, values):
    types = {"basket": Basket, "payout": module.Payout}
    return {k: types[k](**x) if k in types else x for k, x in values.items()}


def serve_forks(control):
    """Fork a child for each descriptor that is sent, and reap each id that is sent."""
    logging.getLogger("gen").disabled = True
    for name, design in DESIGNS.items():
        make_bodies(_module(name), design.spec, None)
        for method in ("start", "send", "resolve", "resume", "get"):
            _parameters(name, method)
    gc.freeze()
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, 32, 1)
        if not request:
            return
        if not descriptors:
            reply = os.waitstatus_to_exitcode(os.waitpid(int(request), 0)[1])
        elif reply := os.fork():
            os.close(descriptors[0])
        else:
            control.close()
            _be_child(descriptors[0])
        control.send(str(reply).encode())


def _be_child(descriptor):
    try:
        App(Connection(descriptor)).serve()
    except (EOFError, ConnectionError):
        pass  # the driver has gone
    except BaseException:  # noqa: BLE001 - a child must not return to the server's loop
        traceback.print_exc()
    os._exit(1)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    serve_forks(socket.socket(fileno=int(sys.argv[2])))
