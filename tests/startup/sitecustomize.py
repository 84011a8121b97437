"""Compiles each source once, for all the processes of a test session.

Every temporary project has its own copy of the runtime, and Python keeps bytecode by a
file's path, if at all. This keeps it by the file's content, so it is never stale.
Python imports this module as it starts, since `tests.support` puts it on `PYTHONPATH`.
"""

# These are all loaded by now, so a process still imports only what its program does.
import _imp
import marshal
import os
import sys
from _frozen_importlib_external import SourceFileLoader
from _io import FileIO  # Temporal's sandbox forbids `open`

_compile = SourceFileLoader.source_to_code
_DIALECT = sys.hexversion + sys.flags.optimize


def share_bytecode(folder):
    def source_to_code(loader, source, path, *rest, **options):
        kept = f"{folder}/{_imp.source_hash(_DIALECT, source).hex()}"
        try:
            with FileIO(kept) as file:
                code = marshal.loads(file.readall())
        except (OSError, EOFError):  # it is not there, or not all of it yet
            code = _compile(loader, source, path, *rest, **options)
            _keep(code, kept)
        _imp._fix_co_filename(code, os.fspath(path))
        return code

    SourceFileLoader.source_to_code = source_to_code


def _keep(code, path):
    try:
        with FileIO(path, "x") as file:
            file.write(marshal.dumps(code))
    except OSError:  # another process was first, or a test has filled the disk
        pass


if __name__ == "sitecustomize" and "GEN_TESTS_CACHE" in os.environ:
    share_bytecode(os.environ["GEN_TESTS_CACHE"])
