"""`on_error` and `retry` by class, `timeout`, and `key`."""

import asyncio
import threading
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.support import build, edit, nothing


class Declined(Exception):
    pass


class Expired(Declined):
    pass


ROUTES = f"""
    state:
      order: {{type: str, default: o1}}
      paid: {{type: bool, default: false}}
    start: work
    nodes:
      work:
        retry: {{attempts: 3}}
        on_error:
          "{__name__}:Declined": declined
          TimeoutError: slow
          OSError: offline
          else: failed
        next: done
      done: {{terminal: success, body: false}}
      declined: {{terminal: failure, body: false}}
      slow: {{terminal: failure, body: false}}
      offline: {{terminal: failure, body: false}}
      failed: {{terminal: failure, body: false}}
"""
STEP = edit(
    ROUTES,
    "retry: {attempts: 3}",
    "irreversible: {guard: paid}\n        allow: {missing-approval: a test}",
)


def raising(*errors):
    calls = []

    def work(state, *rest):
        calls.append(rest)
        raise errors[min(len(calls), len(errors)) - 1]

    return SimpleNamespace(work=work, calls=calls)


@pytest.mark.parametrize(
    ("error", "end"),
    [
        (Expired, "declined"),
        (TimeoutError, "slow"),
        (OSError, "offline"),
        (KeyError, "failed"),
    ],
)
def test_the_first_class_that_matches_the_last_failure_wins(drive, error, end):
    assert drive(build(ROUTES), raising(OSError, error)).start().current == end


def test_a_broken_contract_has_no_class(drive):
    module = build(edit(ROUTES, "OSError", "ValueError"))
    run = drive(module, SimpleNamespace(work=lambda state: {"x": 1})).start()
    assert run.current == "failed"


@pytest.mark.parametrize(
    ("keys", "calls"),
    [
        ("only: [OSError]", 2),
        (f"never: ['{__name__}:Declined']", 2),
        ("only: [Exception], never: [ConnectionError]", 1),
        (f"only: [OSError, '{__name__}:Declined']", 3),
    ],
)
def test_only_and_never_choose_what_is_retried(drive, keys, calls):
    nodes = raising(ConnectionError, Expired)
    drive(build(edit(ROUTES, "attempts: 3", f"attempts: 3, {keys}")), nodes).start()
    assert len(nodes.calls) == calls


def test_a_class_passes_up_through_items_and_called_graphs(drive):
    parent = edit(
        ROUTES,
        "retry: {attempts: 3}",
        "each: {in: items}\n        call: {graph: child}",
        "paid: {type: bool, default: false}",
        'items: {type: "list[int]", default: [1]}',
    )
    child = "\n    name: child" + edit(ROUTES, "paid: {type: bool, default: false}", "")
    nodes = SimpleNamespace(work=raising(Expired))
    assert drive(build(parent, child), nodes).start().current == "declined"


def test_an_unknown_outcome_stays_unknown_whatever_its_class(drive):
    driver = drive(build(STEP), raising(Declined))
    run = driver.start()
    assert run.status == "in_doubt"
    assert driver.resolve(run, happened=False).current == "declined"


def test_did_not_happen_has_the_class_of_its_cause(drive):
    module = build(STEP)

    def work(state, key):
        raise module.DidNotHappen from Expired()

    assert drive(module, SimpleNamespace(work=work)).start().current == "declined"


@pytest.mark.parametrize("named", ["nowhere:Declined", "os:path"])
def test_a_class_that_cannot_be_imported_is_named_before_any_body_runs(drive, named):
    nodes = raising(KeyError)
    with pytest.raises(TypeError, match=named):
        drive(build(edit(ROUTES, f"{__name__}:Declined", named)), nodes).start()
    assert not nodes.calls


@pytest.mark.parametrize(
    ("spec", "calls"), [(ROUTES, 3), (STEP, 1)], ids=["plain", "step"]
)
def test_a_body_that_hangs_times_out(drive, spec, calls):
    release, called = threading.Event(), []

    def work(state, *key):
        called.append(key)
        release.wait(60)

    module = build(edit(spec, "next: done", "timeout: 50ms\n        next: done"))
    run = drive(module, SimpleNamespace(work=work)).start()
    release.set()
    assert "took more than 0.05 seconds" in run.error and len(called) == calls
    ended = ("failed", "slow") if spec is ROUTES else ("in_doubt", "work")
    assert (run.status, run.current) == ended


def test_a_body_within_its_time_is_as_any_other(drive):
    module = build(edit(ROUTES, "next: done", "timeout: 1m\n        next: done"))
    assert drive(module, raising(OSError)).start().current == "offline"
    assert drive(module, SimpleNamespace(work=nothing)).start().status == "done"


@pytest.mark.parametrize("way", ["awaits", "ignores the cancellation", "blocks"])
def test_an_async_body_is_late_however_it_waits(way):
    async def work(state):
        if way == "blocks":
            threading.Event().wait(0.05)
            return
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            if way == "awaits":
                raise

    module = build(edit(ROUTES, "next: done", "timeout: 10ms\n        next: done"))
    advancing = module.advance_async(module.start(), SimpleNamespace(work=work))
    assert asyncio.run(advancing).current == "slow"


def keyed(expression, kind="str, default: o1"):
    spec = edit(STEP, "guard: paid", f"guard: paid, key: {expression}")
    return edit(spec, "str, default: o1", kind)


def keys_of(drive, spec, *orders):
    keys = []
    driver = drive(build(spec), SimpleNamespace(work=lambda s, key: keys.append(key)))
    return keys, [driver.start(order=order) for order in orders]


def test_two_runs_for_one_order_share_a_key(drive):
    keys, _ = keys_of(drive, keyed("order"), "o1", "o1", "o2")
    other_graph, _ = keys_of(drive, "\n    name: other" + keyed("order"), "o1")
    assert keys[0] == keys[1] and len({*keys, *other_graph}) == 3
    # Receivers remember keys, so no release may change how one is made.
    assert keys[0] == "0d959e75e2a41955c3591734be5d92bd-00e13ed7af55b276-0"


def test_equal_amounts_share_a_key(drive):
    amounts = map(Decimal, ["10", "10.00", "1E+1", "100", "1"])
    keys, _ = keys_of(drive, keyed("order", "Decimal"), *amounts)
    assert len(set(keys[:3])) == 1 and len(set(keys)) == 3


@pytest.mark.parametrize("expression", ["order", '"order[0]"'])
def test_a_step_is_not_called_without_a_key_of_its_own(drive, expression):
    keys, [run] = keys_of(drive, keyed(expression), "")
    assert (keys, run.current) == ([], "failed") and "`key` failed" in run.error
