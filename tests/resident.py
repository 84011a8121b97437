"""A program that is slow to start, so it starts once and then answers line by line."""

import atexit
import json
from functools import cached_property
from subprocess import PIPE, Popen
from threading import Lock


class Resident:
    def __init__(self, *command, env):
        self._command, self._env, self._lock = command, env, Lock()

    @cached_property
    def _process(self):
        process = Popen(self._command, env=self._env, stdin=PIPE, stdout=PIPE)
        atexit.register(lambda: (process.kill(), process.wait()))
        return process

    @property
    def is_busy(self):
        return self._lock.locked()

    def ask(self, question):
        """The question and the answer are each a line of JSON."""
        with self._lock:
            self._process.stdin.write(f"{json.dumps(question)}\n".encode())
            self._process.stdin.flush()
            return json.loads(self._process.stdout.readline())
