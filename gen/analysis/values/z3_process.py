"""The program that runs Z3. It reads one question from each line, and answers with one.

Each question has a context of its own, so that its answer does not depend on earlier ones.
"""

import json
import sys
from typing import Any

import z3


def answer(
    script: str, units: int, horn: bool, assuming: list[str], seed: int
) -> dict[str, object]:
    context = z3.Context()
    # Not the default solver, which gives some of its methods a time limit.
    solver = z3.SolverFor("HORN", ctx=context) if horn else z3.SimpleSolver(context)
    solver.set("rlimit", units, "spacer.random_seed" if horn else "random_seed", seed)
    solver.from_string(script)
    result = solver.check([z3.Bool(name, context) for name in assuming])
    found = {
        "result": str(result),
        "units": solver.statistics().get_key_value("rlimit count"),
    }
    if result == z3.unsat and assuming:
        found["conflict"] = [flag.decl().name() for flag in solver.unsat_core()]
    elif result == z3.sat and not horn:
        model = solver.model()
        found["values"] = {x.name(): _text(model[x]) for x in model if not x.arity()}
    return found


def _text(value: Any) -> str:
    """As `Fraction` reads it. A flag is 0 or 1."""
    if z3.is_bool(value):
        return str(int(z3.is_true(value)))
    return str((value.approx() if z3.is_algebraic_value(value) else value).as_string())


if __name__ == "__main__":
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(**json.loads(line))), flush=True)
