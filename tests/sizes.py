"""How many cases the random tests try.

`make test` takes a quick sample. `GEN_SEEDS=1` takes the full number, as `make soak`
does, and `GEN_SEEDS=20` twenty times that.
"""

import os

SCALE = int(os.environ.get("GEN_SEEDS", "0"))
IS_LONG = SCALE > 0


def cases(quick, full=None):
    return (full or quick) * SCALE or quick


def least(quick, full):
    """How often those cases must meet a thing, or they have shown too little."""
    return full if IS_LONG else quick
