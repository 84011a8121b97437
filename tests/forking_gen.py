"""Imports gen, and then forks a `gen` command for each line of `support.fork_gen`."""

import gc
import json
import os
import signal
import sys
from pathlib import Path

from gen.checks import check_all
from gen.cli import main
from gen.emit import emit
from gen.spec.reader import read_spec


def warm_up():
    for name in main.list_commands(None):
        main.get_command(None, name)
    spec = Path(__file__).parent.parent / "specs/capstone.yaml"
    emit(check_all([read_spec(spec.name, spec.read_bytes())], True))
    gc.freeze()


def fork_for_each_line():
    """It returns only in a child, with that child's line."""
    for line in open(os.dup(0), encoding="utf-8"):  # noqa: SIM115
        if not (child := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit()


if __name__ == "__main__":
    warm_up()
    sys.argv, folder, streams = fork_for_each_line()
    signal.alarm(600)  # so that a command that hangs fails its test
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), number)
    os.chdir(folder)
    main(prog_name="gen")
