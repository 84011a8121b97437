"""One call as the spec describes it: what each answer and each timer does to it."""

from dataclasses import dataclass
from datetime import datetime

from tests.stateful.agent.designs import DEADLINE, OWN
from tests.stateful.ledger import Effect

# By waiting node: the events that it accepts.
ACCEPTS = {
    "confirm": {"approve", "edit", "reject", "abort"},
    "reminded": {"reopen", "reject", "abort"},
}


@dataclass
class Call:
    lap: int
    name: str
    stage: str = (
        "new"  # then a waiting node, `approved`, `in_doubt`, `ended` or `failed`
    )
    outcome: str | None = None
    version: int | None = None  # of the run when its wait was first seen as it is now

    cents: int = 100
    first: str | None = None  # who gave the first of the two approvals
    reminders: int = 0
    approved_at: str | None = None  # the gate's name at the time

    since: datetime | None = None  # when it entered the node where it waits
    reminder: datetime | None = None
    deadline: datetime | None = None  # under the design that last read it
    saved_deadline: datetime | None = None  # under the one that last changed it
    backoff: datetime | None = None

    effect: Effect | None = None
    unknown: int = 0  # attempts of its step that were entered, and gave no outcome
    may_be_pending: bool = False  # a crash may have cut an idempotent attempt short
    is_voided: bool = False  # a deploy has renamed the gate since the approval

    @property
    def phase(self):
        """The calls that fail together: a lap's tool calls, or the agent's own."""
        return self.lap, self.name == OWN

    @property
    def waits(self):
        return self.stage in ACCEPTS

    @property
    def has_happened(self):
        return self.effect is not None and self.effect.happened

    @property
    def due(self):
        times = [self.reminder] * (self.stage == "confirm") + [self.deadline]
        return min(filter(None, times), default=None)

    def is_due(self, now):
        return self.waits and self.due is not None and self.due <= now

    @property
    def values(self):
        """What its state holds while it waits. Only an approval sets `ok`."""
        names = ("cents", "first", "reminders")
        return {name: getattr(self, name) for name in names} | {"ok": False}

    def fit(self, graph):
        """A deadline keeps its time. One that a deploy adds counts from the wait."""
        deadline = self.saved_deadline or self.since + DEADLINE
        self.deadline = deadline if graph.has_deadline else None

    def open(self, now, graph):
        self.stage, self.since, self.reminder = "confirm", now, now + graph.reminder
        self.fit(graph)
        self.saved_deadline = self.deadline

    def accepts(self, event, values, now):
        if event not in ACCEPTS.get(self.stage, ()) or self.is_due(now):
            return False
        return event != "approve" or values.get("by", self.first) != self.first

    def answer(self, event, values, now, graph):
        self.version, self.saved_deadline = None, self.deadline
        if event == "edit":
            self.cents, self.first = values["cents"], None
        elif event == "approve" and self.first is None:
            self.first = values["by"]
        elif event == "approve":
            self.cents += values.get("tip", 0)
            self.stage, self.approved_at = "approved", graph.named("confirm")
        elif event == "reopen":
            self.open(now, graph)
        elif event == "reject":
            self.stage, self.outcome = "ended", "rejected"
        else:
            self.stage = "failed"

    def fire(self, now):
        self.version, self.saved_deadline, self.since = None, self.deadline, now
        if self.stage == "confirm" and self.due == self.reminder:
            self.stage, self.reminders = "reminded", self.reminders + 1
        else:
            self.stage, self.outcome = "ended", "expired"

    def resolve(self, happened, retry):
        self.version, self.unknown, self.may_be_pending = None, 0, False
        self.stage = "ended" if happened else "approved" if retry else "failed"
        if retry:
            self.effect = None
