"""Running the Graphviz that comes in pygraphviz's wheel, where there may be no `dot`.

It runs in a process of its own, because it is not thread-safe, can crash, cannot be
interrupted, and warns about fonts on stderr.
"""

import importlib.util
import subprocess
import sys

# The process ends itself when its time is up, so it does so even if gen has been killed.
_PROGRAM = """
import faulthandler, sys
if seconds := float(sys.argv[2]):
    faulthandler.dump_traceback_later(seconds, exit=True)
import pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


class CannotDraw(Exception):
    """The message says why, as a clause."""


def is_installed() -> bool:
    return importlib.util.find_spec("pygraphviz") is not None


def run_graphviz(source: bytes, form: str, seconds: float = 0) -> bytes:
    """With no `seconds`, it takes as long as it needs."""
    # With -P, a file in the user's folder is not mistaken for a module.
    command = [sys.executable, "-P", "-c", _PROGRAM, form, str(seconds)]
    try:
        done = subprocess.run(command, input=source, capture_output=True, check=False)
    except OSError as error:
        raise CannotDraw(f"Graphviz could not be started: {error.strerror}") from None
    if done.returncode == 0:
        return done.stdout
    said = done.stderr.decode(errors="replace").strip().splitlines()
    if any(line.startswith("Timeout (") for line in said):
        raise CannotDraw(f"Graphviz did not finish in {seconds:g} seconds")
    if done.returncode < 0 or not said:
        raise CannotDraw(f"Graphviz crashed, with status {done.returncode}")
    raise CannotDraw(f"Graphviz failed: {said[-1]}")
