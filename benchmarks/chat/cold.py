"""One turn in a new process. It prints its result, and the seconds after the imports."""

import gc
import importlib
import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.chat.messages import Chat, Form


def prepared(who: str, form: Form, module: str) -> Callable[[Path], Chat]:
    """A rival with its code imported and its graph built, but no file open."""
    if who.startswith("gen"):
        from benchmarks.chat import ours

        return partial(ours.chat, importlib.import_module(module), form)
    from benchmarks.chat import with_langgraph

    app = with_langgraph.graph(form, is_delta="Delta" in who)
    return partial(with_langgraph.chat, app, form)


if __name__ == "__main__":
    who, form, module, folder, db, number = json.loads(sys.argv[1])
    sys.path.append(folder)
    chat = prepared(who, form, module)
    with (
        tempfile.TemporaryDirectory() as scratch
    ):  # each imports more as it is first used
        (other := chat(Path(scratch) / "db")).begin(2)
        other.turn(2)
    gc.collect()
    began = time.perf_counter()
    result = chat(Path(db)).turn(number)
    print(json.dumps([result, time.perf_counter() - began]))
