"""`save=` and `propagate=`, for a run that the application keeps in its own table."""

import asyncio
import multiprocessing
import signal
import threading
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import IntegrityError

from tests.behaviour.operating import Held
from tests.behaviour.test_waits import AGENT, TOOL, A, B, C, places
from tests.durable.own_table import IDEMPOTENT, SPEC, Shop
from tests.support import build, fail

pytestmark = pytest.mark.filterwarnings("ignore:New instance .* conflicts")


def fulfil_and_die(folder, spec, node):
    Shop(folder, spec).fulfil("1", dies_in=node)


def killed_in(node, folder, spec=SPEC):
    shop = Shop(folder, spec)
    shop.place("1", "tea")
    spawn = multiprocessing.get_context("spawn")
    process = spawn.Process(target=fulfil_and_die, args=(folder, spec, node))
    process.start()
    process.join(120)
    assert process.exitcode == -signal.SIGKILL
    return shop


def test_a_shipment_that_was_killed_is_in_doubt_and_goes_out_once(tmp_path):
    shop = killed_in("ship", tmp_path)
    run = shop.fulfil("1")
    assert (run.status, run.current, len(shop.keys())) == ("in_doubt", "ship", 1)
    assert shop.module.resolve(run, happened=True).current == "thank"


def test_an_idempotent_one_goes_out_again_under_its_key(tmp_path):
    shop = killed_in("ship", tmp_path, IDEMPOTENT)
    assert shop.get("1").status == "ready" and shop.fulfil("1").status == "done"
    first, second = shop.keys()
    assert first == second


@pytest.mark.parametrize("node", ["reserve", "thank"])
def test_after_a_kill_in_an_ordinary_body_the_run_goes_on_from_there(tmp_path, node):
    shop = killed_in(node, tmp_path)
    assert (shop.get("1").current, shop.get("1").status) == (node, "ready")
    assert shop.fulfil("1") == shop.get("1") and shop.get("1").status == "done"
    assert (shop.reserved(), len(shop.keys())) == (["tea"], 1)


def test_a_database_error_rolls_back_and_fails_no_node(tmp_path):
    shop = Shop(tmp_path)
    shop.place("1", "tea")
    shop.place("2", "tea")
    shop.fulfil("1")
    before = shop.get("2")
    with pytest.raises(IntegrityError):
        shop.fulfil("2")
    assert shop.get("2") == before and before.status == "ready"


@pytest.mark.parametrize(
    ("failing", "left", "parcels"),
    [(("ship", "in_doubt"), "ready", 0), (("thank", "ready"), "in_doubt", 1)],
    ids=["before the step", "after it"],
)
def test_a_save_that_is_rolled_back_repeats_no_effect(tmp_path, failing, left, parcels):
    shop = Shop(tmp_path)
    shop.place("1", "tea")
    with pytest.raises(IntegrityError):
        shop.fulfil("1", failing_save=failing)
    assert (shop.get("1").status, len(shop.keys())) == (left, parcels)
    shop.fulfil("1")
    assert len(shop.keys()) == 1


@pytest.fixture(params=["advance", "stream", "advance_async", "awaited save"])
def advance(request):
    def call(module, run, nodes, save, **options):
        async def awaited(run):
            await asyncio.sleep(0)
            save(run)

        if request.param == "advance":
            return module.advance(run, nodes, save=save, **options)
        if request.param == "stream":
            return [*module.stream(run, nodes, save=save, **options)][-1]
        given = save if request.param == "advance_async" else awaited
        return asyncio.run(module.advance_async(run, nodes, save=given, **options))

    return call


def test_save_is_called_after_each_node_and_before_the_step(advance):
    module, saved = build(SPEC), []
    nodes = SimpleNamespace(reserve=lambda _: None, ship=fail, thank=fail)
    start = module.start(module.State(sku="tea"))
    run = advance(module, start, nodes, saved.append, propagate=(Exception,))
    assert [(x.current, x.status) for x in saved] == [
        ("ship", "ready"),
        ("ship", "in_doubt"),
        ("ship", "in_doubt"),  # a step's exception is not let out
    ]
    assert "interrupted" in saved[1].error and "boom" in run.error and saved[2] == run


def test_only_what_a_body_raises_is_let_out(advance):
    module, saved = build(SPEC), []
    start = module.start(module.State(sku="tea"))
    nodes = SimpleNamespace(reserve=fail, ship=fail, thank=fail)
    with pytest.raises(RuntimeError, match="boom"):
        advance(module, start, nodes, saved.append, propagate=(RuntimeError,))
    assert not saved
    assert advance(module, start, nodes, id, propagate=(KeyError,)).status == "failed"
    nodes = SimpleNamespace(reserve=lambda _: {"junk": 1}, ship=fail, thank=fail)
    assert advance(module, start, nodes, id, propagate=(Exception,)).status == "failed"


def test_steps_side_by_side_are_each_in_doubt_while_they_act(advance):
    module, saved, during = build(AGENT, TOOL), [], []
    both = threading.Barrier(2)

    def act(state, key):
        both.wait(60)
        during.append(module.loads(saved[-1]))
        both.wait(60)
        return {"results": [state.text]}

    nodes = SimpleNamespace(review=SimpleNamespace(act=act))
    run = module.advance(module.start(), nodes)
    run = module.step(module.step(run, "approve", at=A), "approve", at=B)
    run = advance(module, run, nodes, lambda run: saved.append(module.dumps(run)))
    doubts = [(f"review[{n}]/act", "in_doubt") for n in (0, 1)]
    assert [places(x) for x in during] == [[*doubts, (C, "waiting")]] * 2
    assert places(run) == [(C, "waiting")] and module.loads(saved[-1]) == run
    versions = [module.loads(text).version for text in saved]
    assert versions == sorted(set(versions))


def test_a_cancelled_call_finishes_and_saves_its_step():
    module, saved, pay = build(SPEC), [], Held()
    nodes = SimpleNamespace(reserve=lambda _: None, ship=pay, thank=fail)
    run = module.start(module.State(sku="tea"))

    async def main():
        task = asyncio.create_task(module.advance_async(run, nodes, save=saved.append))
        assert await asyncio.to_thread(pay.began.wait, 60)
        task.cancel()
        assert not (await asyncio.wait([task], timeout=0.05))[0]
        pay.go.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert (saved[-1].current, saved[-1].status) == ("thank", "ready")


def test_mistakes_are_refused_before_any_step():
    async def save(run):
        pass

    module, calls = build(SPEC), []
    nodes = SimpleNamespace(
        reserve=lambda _: None, ship=lambda *x: calls.append(x), thank=id
    )
    run = module.start(module.State(sku="tea"))
    for options, words in [
        ({"save": save}, "use `advance_async`"),
        ({"save": 5}, "`save` must be a function"),
        ({"propagate": KeyError}, "a tuple of exception classes"),
        ({"safe": id}, "unexpected keyword argument 'safe'"),
    ]:
        with pytest.raises(TypeError, match=words):
            module.advance(run, nodes, **options)
    assert not calls
