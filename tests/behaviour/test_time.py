"""Timers and long backoffs. Temporal keeps its own time, so it has only the last tests."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from tests.behaviour.test_waits import AGENT, TOOL, A, B, C, tools
from tests.support import Clock, build, edit, fail, nothing

own_clock = pytest.mark.parametrize(
    "drive", ["sync", "async", "sqlite", "sqlite-async", "postgres"], indirect=True
)
DAY, START = timedelta(days=1), Clock.START

ORDER = """
    state:
      notes: {type: int, default: 0}
    start: unpaid
    on_error: failed
    nodes:
      unpaid:
        after: {delay: 14d, to: expired}
        on: {note: {set: {notes: notes + 1}}}
        nodes:
          waiting: {on: {pay: charge}}
          charge: {on_error: dunning, next: paid}
          dunning:
            limit: {max: 5, else: failed}
            after: {delay: [1d, 3d], to: charge}
      paid: {terminal: success, body: false}
      expired: {terminal: failure, body: false}
      failed: {terminal: failure, body: false}
"""


@own_clock
def test_a_timer_fires_at_its_time_and_not_before(drive):
    clock = Clock()
    driver = drive(build(ORDER), SimpleNamespace(charge=nothing), clock)
    run = driver.start()
    assert run.due_at == run.waits[0].due_at == START + 14 * DAY
    assert run.due_at.tzinfo is UTC
    clock.pass_(days=14, microseconds=-1)
    assert driver.resume(run) == run
    run = driver.send(run, "note")
    assert run.due_at == START + 14 * DAY
    clock.pass_(microseconds=1)
    assert "time was up" in driver.send(run, "pay").rejected.reason
    run = driver.resume(run)
    assert (run.current, run.due_at, run.waits) == ("expired", None, ())
    assert run.error == "the timer at `waiting` led to `expired`"


@own_clock
def test_a_list_serves_each_entry_and_the_earlier_timer_wins(drive):
    clock = Clock()
    driver = drive(build(ORDER), SimpleNamespace(charge=fail), clock)
    run, days = driver.start(), []
    clock.pass_(days=5)
    run = driver.send(run, "pay")
    while run.due_at:
        clock.now = run.due_at
        days.append((clock.now - START).days)
        run = driver.resume(run)
    assert (days, run.current) == ([6, 9, 12, 14], "expired")


@own_clock
def test_a_deadline_that_passes_in_a_body_waits_for_a_waiting_node(drive):
    clock = Clock()
    nodes = SimpleNamespace(charge=lambda state: clock.pass_(days=20))
    driver = drive(build(edit(ORDER, "[1d, 3d]", "30d")), nodes, clock)
    assert driver.send(driver.start(), "pay").current == "paid"
    nodes.charge = lambda state: clock.pass_(days=20) or fail()
    run = driver.resume(driver.send(driver.start(), "pay"))
    assert run.visited == ("waiting", "charge", "dunning", "expired")


@own_clock
def test_a_deadline_into_its_own_group_fires_once(drive):
    spec = edit(
        ORDER,
        "14d, to: expired",
        "14d, to: reminded",
        "          charge:",
        "          reminded: {limit: {max: 9, else: expired}, on: {pay: charge}}\n          charge:",
    )
    clock = Clock()
    driver = drive(build(spec), SimpleNamespace(charge=nothing), clock)
    run = driver.start()
    clock.pass_(days=99)
    run = driver.resume(run)
    assert (run.visited, run.due_at) == (("waiting", "reminded"), None)
    assert driver.send(run, "pay").status == "done"


EXPIRING = edit(
    TOOL,
    "        gate:",
    "        after: {delay: 1h, to: skipped, set: {results: \"['late']\"}}\n        gate:",
)


@own_clock
def test_each_child_has_its_own_timer_which_never_approves(drive):
    clock, nodes = Clock(), tools()
    driver = drive(build(AGENT, EXPIRING), nodes, clock)
    run = driver.start()
    assert [wait.due_at for wait in run.waits] == [START + DAY / 24] * 3
    run = driver.send(run, "approve", at=B)
    clock.pass_(hours=1)
    assert driver.send(run, "approve", at=A).rejected.node == A
    run = driver.resume(run)
    assert (run.state.results, len(nodes.effects)) == (["late", "did b", "late"], 1)


RETRIED = """
    start: work
    on_error: failed
    nodes:
      work: {retry: {attempts: 6, backoff: 1m}, terminal: success}
      failed: {terminal: failure, body: false}
"""


class Throttled(Exception):
    def __init__(self, retry_after):
        self.retry_after = retry_after


def waits_of(drive, keys, *errors):
    clock, waits, script = Clock(), [], iter(errors)

    def work(state):
        raise next(script, KeyError())

    module = build(edit(RETRIED, "1m", f"1m{keys}"))
    driver = drive(module, SimpleNamespace(work=work), clock)
    run = driver.start()
    while run.status == "ready":
        assert [(x.at, x.status, x.events) for x in run.waits] == [
            ("work", "ready", ())
        ]
        waits.append((run.due_at - clock.now).total_seconds())
        clock.now = run.due_at - timedelta(seconds=1)
        assert driver.resume(run).due_at == run.due_at
        clock.now = run.due_at
        run = driver.resume(run)
    return waits


@own_clock
def test_a_long_backoff_is_a_due_time(drive):
    assert waits_of(drive, "") == [60, 120, 240, 480, 960]
    assert waits_of(drive, ", max_backoff: 200") == [60, 120, 200, 200, 200]


@own_clock
def test_retry_after_sets_the_wait_within_max_backoff(drive):
    errors = map(Throttled, [7.5, 10**400, "soon", float("nan"), float("inf")])
    assert waits_of(drive, ", max_backoff: 1h", *errors) == [7.5, 120, 240, 480, 3600]


@own_clock
def test_jitter_takes_off_up_to_half_and_differs_between_runs(drive):
    one, other = (waits_of(drive, ", jitter: true") for _ in range(2))
    assert one != other
    assert all(30 * 2**n <= wait <= 60 * 2**n for n, wait in enumerate(one))


@own_clock
def test_a_child_in_a_long_backoff_does_not_hold_up_the_others(drive):
    spec = edit(
        TOOL, "      act:\n", "      act:\n        retry: {attempts: 2, backoff: 1h}\n"
    )
    module, clock, nodes = build(AGENT, spec), Clock(), tools()
    act, errors = nodes.review.act, [module.DidNotHappen()]

    def flaky(state, key):
        if errors:
            raise errors.pop()
        return act(state, key)

    nodes.review.act = flaky
    driver = drive(module, nodes, clock)
    run = driver.send(driver.start(), "approve", at=A)
    assert (run.status, run.due_at) == ("ready", START + DAY / 24)
    run = driver.send(driver.send(run, "approve", at=B), "reject", at=C)
    assert (run.status, len(nodes.effects)) == ("ready", 1)
    clock.pass_(hours=1)
    assert driver.resume(run).state.results == ["did a", "did b", "no c"]


FIELDS = """
    state:
      when: {type: "datetime | None", default: null}
      grace: {type: timedelta, default: 1h}
      list: {type: "list[int]", default: []}
      first: {type: int, default: 0}
    start: booked
    on_error: failed
    nodes:
      booked: {after: {until: when, to: late}, on: {skip: late}}
      late:
        after: {delay: grace, to: done, set: {first: "list[0]"}}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def test_a_field_gives_the_time_and_none_gives_no_timer(drive):
    driver = drive(build(FIELDS))
    when = datetime(2999, 7, 1, 12, tzinfo=ZoneInfo("Europe/Berlin"))
    assert str(driver.start(when=when).due_at) == "2999-07-01 10:00:00+00:00"
    assert driver.start().due_at is None
    with pytest.raises(ValueError, match="`when`.*zone"):
        driver.start(when=when.replace(tzinfo=None))


def test_a_time_past_the_calendar_is_its_last_moment(drive):
    driver = drive(build(FIELDS))
    run = driver.send(driver.start(grace=timedelta.max), "skip")
    assert run.due_at == datetime.max.replace(tzinfo=UTC)


@pytest.mark.parametrize(("items", "end"), [([4], "done"), ([], "failed")])
def test_a_time_that_has_passed_is_due_at_once(drive, items, end):
    module, past = build(FIELDS), datetime(2000, 1, 1, tzinfo=UTC)
    driver = drive(module)
    state = module.State(when=past, grace=-DAY, list=items)
    runner = getattr(driver, "runner", None)
    run = driver.resume(
        driver.wait(runner.start(state)) if runner else module.start(state)
    )
    assert (run.visited, run.state.first) == (("booked", "late", end), sum(items))
