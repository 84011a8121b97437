"""The ledger of an agent's run: each call, and what a run may show of it."""

from dataclasses import dataclass, field
from datetime import datetime

from tests.stateful import ledger
from tests.stateful.agent.calls import ACCEPTS, Call
from tests.stateful.agent.designs import BACKOFF, DESIGNS, OWN, first_name
from tests.stateful.ledger import MOST_INTERRUPTIONS, Effect


@dataclass
class Turn:
    """What the driver saw of one request."""

    now: datetime
    fires_timers: bool = False
    crashed: bool = False
    died_in_body: bool = False
    reached: list = field(default_factory=list)  # the call of each body entered
    gave_up: list = field(
        default_factory=list
    )  # calls that may be in doubt with no crash
    declined: list = field(default_factory=list)


@dataclass(kw_only=True)
class Account(ledger.Account):
    ticket: str  # which other runs may have too
    names: list  # of the tool calls in each lap
    keys: dict  # of all runs: what each key is for
    calls: dict = field(default_factory=dict)  # by lap and name
    lost: set = field(default_factory=set)  # phases in which a call has failed
    may_be_lost: set = field(default_factory=set)
    turn: Turn | None = None  # the latest request

    def call(self, state):
        lap, name = state["lap"], state["name"]
        return self.calls.setdefault((lap, name), Call(lap, name))

    def phase(self, lap, is_own):
        names = [OWN] if is_own else self.names
        return [self.call({"lap": lap, "name": name}) for name in names]

    def has_used(self, key):
        return any(
            call.effect and call.effect.key == key for call in self.calls.values()
        )

    def lose(self, call):
        self.lost.add(call.phase)
        self.may_be_lost.add(call.phase)

    def begin(self, turn, design):
        self.turn = turn
        for call in self.calls.values():
            gate = design.graph_of(call.name).named("confirm")
            if call.stage in ("approved", "in_doubt") and call.approved_at != gate:
                call.is_voided = True
                self.may_be_lost.add(call.phase)

    def body_entered(self, design, node, state, key):
        call, turn = self.call(state), self.turn
        turn.reached.append(call)
        if node in ("plan", "intro"):
            self.require(call.stage == "new", "repeated", f"{call} starts again")
            return
        self.require(call.stage == "approved", "unapproved", f"`{node}` ran for {call}")
        if node == "prepare":
            waited = call.backoff is None or call.backoff <= turn.now
            self.require(waited, "timed", f"the backoff of {call} was cut short")
        if key is None:
            return
        got, due = (state["cents"], state["total"]), (call.cents, call.cents + call.lap)
        self.require(got == due, "unapproved", f"`{node}` got {got} for {call}")
        # With several under way, one may start while another fails.
        stopped = call.phase in self.lost or (
            design.width == 1 and any(x.phase == call.phase for x in turn.declined)
        )
        if stopped and not call.may_be_pending:
            self.require(False, "unapproved", f"{call} acts after another has failed")
        graph = design.graph_of(call.name)
        if call.effect is None:
            self._check_key(call, graph, key)
            call.effect = Effect(key)
        self.require(call.effect.key == key, "repeated", f"{call} has a new key")
        self.require(call.effect.may_be_called, "repeated", f"{call} is called again")
        call.effect.may_be_called = graph.act.get("idempotent", False)
        call.unknown += 1

    def _check_key(self, call, graph, key):
        """A key is for one step: of one run, or with `key`, of all that share the ticket."""
        if call.may_be_pending:
            return  # it may have been fixed under another design
        whose = self.ticket if "key" in graph.act else self.id
        purpose = (whose, call.lap, call.name, graph.named("act"))
        other = self.keys.setdefault(key, purpose)
        self.require(other == purpose, "skipped", f"{purpose} has the key of {other}")
        keys = [k for k, x in self.keys.items() if x == purpose]
        self.require(keys == [key], "repeated", f"{purpose} has the keys {keys}")

    def step_leaving(self, design, node, state):
        call = self.call(state)
        self.happen(call.effect, design.graph_of(call.name), node)
        call.outcome, call.unknown = call.effect.key, 0

    def step_troubled(self, state, order):
        call = self.call(state)
        if order == "decline":
            self.may_be_lost.add(call.phase)
            # It says nothing of an earlier attempt, whose outcome may not have been saved.
            call.unknown += call.has_happened - 1
            (self.turn.gave_up if call.may_be_pending else self.turn.declined).append(
                call
            )
        else:
            call.unknown = 1
            self.turn.gave_up += [call] * (order == "time out")

    def see(self, run, design):
        turn, old = self.turn, self.seen
        if old is not None:
            goes_on = run["visited"][: len(old["visited"])] == old["visited"]
            forward = goes_on and run["version"] >= old["version"]
            self.require(forward, "lost", f"it went back from {old} to {run}")
        if self.crashes >= MOST_INTERRUPTIONS:
            self.may_be_lost |= {(old["state"]["lap"], x) for x in (False, True)}
        shown = {(x["state"]["lap"], x["state"]["name"]): x for x in run["waits"]}
        for call in self.calls.values():
            if call.waits:
                call.fit(DESIGNS[design].graph_of(call.name))
        if turn is not None:
            self._follow(turn, shown, DESIGNS[design])
        self._check_waits(run, shown)
        self._check_status(run)
        self._check_outcomes(run)
        self.seen, self.seen_under, self.refused_by, self.turn = run, design, None, None

    def _follow(self, turn, shown, design):
        """Bring the calls up to date with what a request did, as far as it got."""
        doubts = []
        for wait in shown.values():
            if (call := self.call(wait["state"])).stage == "new":
                call.open(turn.now, design.graph_of(call.name))
        for place, call in self.calls.items():
            wait = shown.get(place, {"node": None, "status": None})
            while turn.fires_timers and call.is_due(turn.now):
                if turn.crashed and first_name(wait["node"]) == call.stage:
                    break
                call.fire(turn.now)
            if call.stage != "approved":
                continue
            is_idempotent = design.graph_of(call.name).act.get("idempotent", False)
            if wait["status"] == "in_doubt":
                call.stage = "in_doubt"
                doubts += [] if call in turn.gave_up or call.is_voided else [call]
            elif wait["status"] == "ready" and call in turn.reached:
                # The failed attempt may not have been saved.
                if not (turn.crashed and wait["due_at"] == call.backoff):
                    call.backoff = turn.now + BACKOFF
            elif turn.crashed and is_idempotent:
                call.may_be_pending = True
            elif call in turn.declined:
                call.stage = "failed"
                self.lose(call)
            elif call.has_happened and call in turn.reached and not call.unknown:
                call.stage = "ended"
        if doubts and self.crashes < MOST_INTERRUPTIONS:
            self._check_doubts(turn, doubts, design)

    def _check_doubts(self, turn, doubts, design):
        """Only a crash explains these, and only for as many steps as run at once."""
        possible = turn.crashed and len(doubts) <= design.width
        for call in doubts:
            possible &= not design.graph_of(call.name).act.get("idempotent", False)
            if design.width == 1:
                # It is the latest to be reached, or had only just saved its attempt.
                is_next = not turn.died_in_body and call not in turn.reached
                possible &= is_next or turn.reached[-1] is call
        self.require(possible, "doubted", f"{doubts} after {turn}")

    def _check_waits(self, run, shown):
        for place, call in self.calls.items():
            if (wait := shown.get(place)) is None:
                must_show = call.waits and call.phase not in self.may_be_lost
                self.require(not must_show, "lost", f"{call} is not among the waits")
                is_final = call.unknown and not call.effect.may_be_called
                hidden = is_final or call.stage == "in_doubt"
                self.require(not hidden, "lost", f"{call} should be in doubt")
                continue
            within = (
                "" if call.name == OWN else f"tools[{self.names.index(call.name)}]/"
            )
            detail = f"{call} is shown as {wait}"
            self.require(wait["at"] == within + wait["node"], "late", detail)
            stands = first_name(wait["node"]), wait["status"], set(wait["events"])
            if call.waits:
                self.require(call.phase not in self.lost, "late", detail)
                self.require(not wait["state"]["ok"], "timed", detail)
                due = (call.stage, "waiting", ACCEPTS[call.stage]), call.since, call.due
                got = stands, wait["since"], wait["due_at"]
                self.require(got == due, "timed", detail)
                self.require(
                    call.values.items() <= wait["state"].items(), "lost", detail
                )
            elif call.stage == "approved":
                due = ("prepare", "ready", set()), call.backoff
                self.require((stands, wait["due_at"]) == due, "timed", detail)
            else:
                self.require(stands == ("act", call.stage, set()), "lost", detail)
            if call.version is None and wait["status"] != "ready":
                call.version = run["version"]

    def _check_status(self, run):
        status, waits = run["status"], run["waits"]
        times = [x["due_at"] for x in waits if x["due_at"]]
        self.require(run["due_at"] == min(times, default=None), "timed", run)
        phase = run["state"]["lap"], run["current"] != "tools"
        if status == "failed":
            self.require(phase in self.may_be_lost, "stuck", f"it failed: {run}")
        elif status in ("waiting", "in_doubt"):
            statuses = {x["status"] for x in waits}
            due = min(
                statuses, key=("ready", "in_doubt", "waiting").index, default=None
            )
            self.require(status == due, "stuck", run)
            for call in () if phase in self.may_be_lost else self.phase(*phase):
                rests = call.stage not in ("new", "approved") or call.has_happened
                self.require(
                    rests, "stuck", f"it is {status}, with work due for {call}"
                )

    def _check_outcomes(self, run):
        """A phase is left only when its calls are settled, and gives each one's outcome."""
        outcomes, lap, visited = [], 0, run["visited"]
        for node, following in zip(visited, [*visited[1:], None]):
            lap += node == "plan"
            if node == "ended" or (node, following) == ("tools", "confirm"):
                calls = self.phase(lap, node == "ended")
                outcomes += [call.outcome for call in calls]
                self.require(calls[0].phase not in self.lost, "skipped", run)
            elif node == "failed" or (node, following) == ("tools", "plan"):
                calls = self.phase(lap, node == "failed")
                excused = calls[0].phase in self.may_be_lost
                self.require(excused, "stuck", f"lap {lap} failed: {run['error']}")
                self.lose(calls[0])
            else:
                continue
            unsettled = [call for call in calls if call.unknown]
            self.require(not unsettled, "lost", f"it went on without {unsettled}")
        state = run["state"]
        detail = f"it has {state}, and not {outcomes} in lap {lap}"
        self.require(
            (state["outcomes"], state["lap"]) == (outcomes, lap), "lost", detail
        )
