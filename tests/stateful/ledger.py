"""The oracle: what people approved, what the receivers got, and what was acknowledged.

It knows the spec and the public attributes of a run, and nothing of the runtime.
"""

from dataclasses import dataclass

PROMISES = {
    "unapproved": "no effect comes without an approval of exactly its values",
    "repeated": "no effect is repeated",
    "skipped": "no effect or other work is skipped",
    "lost": "no acknowledged run or change is lost",
    "touched": "a refusal leaves the stored data as it was",
    "late": "an answer is taken only by the wait that it names",
    "shared": "a run has one driver at a time",
    "doubted": "only a step that was under way is in doubt",
    "timed": "a timer fires when it is due, and never approves",
    "listed": "`list` agrees with `get`",
    "stuck": "a run goes on, unless the manual gives a reason",
}
MOST_INTERRUPTIONS = 10


class Broken(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"not true: {PROMISES[promise]}. {detail}")
        self.promise = promise


@dataclass
class Effect:
    """What a receiver knows of one step in one lap of one run."""

    key: str
    happened: bool = False
    drops_repeats: bool = False  # it happened in a call that was idempotent
    may_be_called: bool = True


@dataclass
class Account:
    """The ledger of one run. Each subject adds `see(run, design)`, which judges it."""

    id: str
    crashes: int = 0  # since it last made progress
    seen: dict | None = None  # the run as it was last given
    seen_under: str | None = None  # the design that gave it
    saved_under: str | None = None  # the design that last changed its stored data
    refused_by: str | None = None  # the design that has refused it since

    def require(self, holds, promise, detail):
        if not holds:
            raise Broken(promise, f"Run {self.id}: {detail}")

    def happen(self, effect, design, node):
        if effect.happened:
            self.require(effect.drops_repeats, "repeated", f"`{node}` happened twice")
        else:
            effect.happened = True
            effect.drops_repeats = design.step(node).get("idempotent", False)

    def refused_under(self, design, designs):
        """`IncompatibleRun` needs a change of spec for which the manual allows it."""
        pair = {design, self.saved_under}
        allowed = len(pair) == 2 and any(designs[name].may_refuse for name in pair)
        detail = f"{design} refuses what {self.saved_under} saved"
        self.require(allowed, "lost", detail)
        self.refused_by = design

    def see_again(self, run, design):
        """Nobody has changed the run since it was last seen."""
        if self.seen is not None:
            same_spec = design == self.seen_under
            names = run if same_spec else ("status", "current", "version", "visited")
            same = all(run[name] == self.seen[name] for name in names)
            self.require(same, "lost", f"it was {self.seen}, and is {run}")
        self.see(run, design)
