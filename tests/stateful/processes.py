"""The driver's side of the application's processes: starting, calling and killing them."""

import os
import signal
import socket
import subprocess
import sys
from multiprocessing import Pipe
from pathlib import Path

from tests.stateful.ledger import Broken

ROOT = Path(__file__).parents[2]
_PATIENCE = 120  # seconds for one answer


class ForkServer:
    """It has every design imported, so a new process costs only a fork."""

    def __init__(self, built, subject, designs):
        self.subject = subject
        self._control, theirs = socket.socketpair()
        with theirs:
            number = theirs.fileno()
            command = [sys.executable, "-m", "tests.stateful.app", built, str(number)]
            command += [subject, *designs]
            self._process = subprocess.Popen(command, cwd=ROOT, pass_fds=[number])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._control.close()
        self._process.wait(_PATIENCE)

    def fork(self):
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self._control, [b"fork"], [theirs.fileno()])
        return int(self._control.recv(32)), ours

    def reap(self, pid):
        self._control.send(str(pid).encode())
        return int(self._control.recv(32))


class Process:
    """One process of the application. After a kill, the next call starts another."""

    def __init__(self, name, server, store, clock):
        self.name, self._server, self._store, self._clock = name, server, store, clock
        self._pid = self._pipe = None

    def call(self, design, method, arguments, at_point=lambda *point: ()):
        """How the call ended, and what it gave. `at_point` gives orders for each point."""
        if self._pid is None:
            self._pid, self._pipe = self._server.fork()
            self._pipe.send(self._store)
        ended, value = self._exchange((design, method, arguments, self._clock()))
        while ended == "point":
            orders = at_point(*value)
            if "kill" in orders:
                assert self.kill() == -signal.SIGKILL
                return "crashed", None
            ended, value = self._exchange(orders)
        if ended == "error":
            raise Broken("stuck", f"`{method}` raised\n{value}")
        return ended, value

    def copy_at_point(self):
        """Copy the store from within the body that the process has reached."""
        assert self._exchange("copy") == ("copied", None)

    def _exchange(self, message):
        try:
            self._pipe.send(message)
            if not self._pipe.poll(_PATIENCE):
                raise Broken("stuck", f"process {self.name} does not answer")
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            code = self.kill()
            raise Broken("stuck", f"process {self.name} died with {code}") from None

    def kill(self):
        """Gives the exit code, once the process has gone and its locks with it."""
        pid, self._pid = self._pid, None
        if pid is None:
            return None
        os.kill(pid, signal.SIGKILL)
        code = self._server.reap(pid)
        self._pipe.close()
        self._store.outlive(pid)
        return code
