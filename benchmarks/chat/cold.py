"""One turn in a new process. It prints its result, and the seconds after the imports."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.chat.messages import Chat, Form, maker


def prepared(who: str, form: Form, module: str) -> Callable[[Path], Chat]:
    """A rival with its code imported and its graph built, but no file open."""
    maker(form, dict)
    if who.startswith("gen"):
        from benchmarks.chat import ours

        built = importlib.import_module(module)
        _ = built.Runner  # which a module imports on first use
        return partial(ours.chat, built, form)
    from benchmarks.chat import with_langgraph

    app = with_langgraph.graph(form, is_delta="Delta" in who)
    return partial(with_langgraph.chat, app, form)


if __name__ == "__main__":
    who, form, module, folder, db, number = json.loads(sys.argv[1])
    sys.path.append(folder)
    chat = prepared(who, form, module)
    began = time.perf_counter()
    result = chat(Path(db)).turn(number)
    print(json.dumps([result, time.perf_counter() - began]))
