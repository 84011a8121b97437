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
import threading
import traceback
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection

from tests.stateful.subjects import SUBJECTS
from tests.stateful.views import view

_ERRORS = ("Busy", "IncompatibleRun", "RunExists", "UnknownRun")


class Crash(BaseException):
    """Stands for the death of the process."""


@cache
def _module(subject, design):
    return importlib.import_module(f"{design}.{subject}")


@cache
def _parameters(module, method):
    return inspect.signature(getattr(module.Runner, method)).parameters


class App:
    def __init__(self, pipe, name):
        self.pipe, self.name, self.subject = pipe, name, SUBJECTS[name]
        self.runner = self.design = self.now = None
        self.crashed, self.reporting = False, threading.Lock()
        self.store = pipe.recv()
        self.store.watch_saves(lambda moment: self.reach("save", moment))

    def serve(self):
        while True:
            self.pipe.send(self.answer(*self.pipe.recv()))

    def reach(self, *point):
        with self.reporting:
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

    def answer(self, design, method, arguments, now):
        """How the call ended, and the run or the error that it gave."""
        if method == "close":
            return "ok", self.close()
        module, self.now = _module(self.name, design), now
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
        subject = self.subject
        if design != self.design:
            self.close()
            bodies = subject.make_bodies(module, subject.designs[design], self.reach)
            options = {"clock": lambda: self.now} if subject.is_timed else {}
            self.runner = module.Runner(bodies, self.store.address, **options)
            self.design = design
        if method == "copy":
            return "ok", self.store.copy()
        if method == "list":
            seen = []
            for run in self.runner.list(limit=10**6, **arguments):
                # Some faults show only as the state is read. `get` must then refuse too.
                with suppress(module.IncompatibleRun):
                    seen.append(view(run, subject.is_timed))
            return "ok", seen
        # An older gen lacks some arguments.
        given = {k: x for k, x in arguments.items() if k in _parameters(module, method)}
        for name in given.keys() & {"state", "values"}:
            given[name] = given[name] and subject.typed(module, given[name])
        if method == "start":
            given["state"] = module.State(**given["state"])
        run = getattr(self.runner, method)(**given)
        if run.rejected:
            return "rejected", str(run.rejected)
        return "ok", view(run, subject.is_timed)

    def close(self):
        self.runner = self.design = None
        gc.collect()


def serve_forks(control, subject, designs):
    """Fork a child for each descriptor that is sent, and reap each id that is sent."""
    logging.getLogger("gen").disabled = True
    for design in designs:
        for method in ("start", "send", "resolve", "resume", "get"):
            _parameters(_module(subject, design), method)
        with suppress(ImportError):  # unless it was built for that target
            importlib.import_module(f"{design}._runtime.postgres.store")
    importlib.import_module("tests.stateful.stores")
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
            _be_child(descriptors[0], subject)
        control.send(str(reply).encode())


def _be_child(descriptor, subject):
    try:
        App(Connection(descriptor), subject).serve()
    except (EOFError, ConnectionError):
        pass  # the driver has gone
    except BaseException:  # noqa: BLE001 - a child must not return to the server's loop
        traceback.print_exc()
    os._exit(1)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    serve_forks(socket.socket(fileno=int(sys.argv[2])), sys.argv[3], sys.argv[4:])
