"""Calls that fork and join at each level: the paths double, and the work must not."""

import cProfile
import pstats
from types import SimpleNamespace

import pytest

from gen.emit.python.stub import stub
from tests.support import build, commit_all, edit, nothing, passed, write
from tests.temporal.serving import Queue, on_a_loop

LEVEL = """
name: {name}
state: {{again: {{type: bool, default: false}}}}
start: a
on_error: failed
nodes:
  a: {{call: {{graph: left{next}}}, next: [{{when: again, to: b}}, {{to: done}}]}}
  b: {{call: {{graph: right{next}}}, next: done}}
  done: {{terminal: success, body: false}}
  failed: {{terminal: failure, body: false}}
"""
LEAF = """
name: {name}
state: {{ok: {{type: bool, default: false}}, paid: {{type: bool, default: false}}}}
start: ask
on_error: failed
nodes:
  ask: {{gate: {{field: ok}}, on: {{approve: pay}}, after: {{delay: 1h, to: failed}}}}
  pay: {{irreversible: {{guard: paid, approval: ok}}, terminal: success}}
  failed: {{terminal: failure, body: false}}
"""
SHALLOW, DEEP = 5, 10  # twice the graphs, and 32 times the paths


def specs(depth):
    found = [LEVEL.format(name="top", next=1)]
    for level in range(1, depth + 1):
        text = LEAF if level == depth else LEVEL
        names = (f"{side}{level}" for side in ("left", "right"))
        found += [text.format(name=name, next=level + 1) for name in names]
    return found


def bodies(depth, **leaf):
    nodes = SimpleNamespace(**leaf)
    for _ in range(depth):
        nodes = SimpleNamespace(a=nodes, b=nodes)
    return nodes


def count_calls(work):
    profiler = cProfile.Profile()
    profiler.runcall(work)
    return pstats.Stats(profiler).total_calls


@pytest.mark.parametrize("driver", ["advance", "Runner"])
def test_a_driver_checks_each_graph_once(driver, tmp_path):
    def calls(depth):
        module, nodes = build(*specs(depth)), bodies(depth, pay=nothing)
        if driver == "advance":
            return count_calls(lambda: module.advance(module.start(), nodes))
        module.Runner(bodies(depth, pay=nothing), tmp_path / "db")  # which imports
        return count_calls(lambda: module.Runner(nodes, tmp_path / "db"))

    assert calls(DEEP) < 2.5 * calls(SHALLOW)


def test_a_stub_visits_each_graph_once():
    def calls(depth):
        graphs = {x.graph.name: x.graph for x in passed(*specs(depth))}
        stub(graphs["top"], graphs, "generated")  # which loads the template
        return count_calls(lambda: stub(graphs["top"], graphs, "generated"))

    assert calls(DEEP) < 2.5 * calls(SHALLOW)


def test_each_object_of_bodies_is_checked():
    module, nodes = build(*specs(SHALLOW)), bodies(SHALLOW, pay=nothing)
    nodes.b = SimpleNamespace(a=nodes.a.a, b=bodies(SHALLOW - 2, pay=lambda state: 0))
    with pytest.raises(TypeError, match=r"`b\.b\.a\.a\.a\.pay` must take"):
        module.advance(module.start(), nodes)


def test_a_body_that_many_paths_lack_is_not_named_for_each():
    module = build(*specs(DEEP))
    with pytest.raises(TypeError, match=f"lacks a body for `{'a.' * DEEP}pay`") as lack:
        module.advance(module.start(), bodies(DEEP))
    assert str(lack.value).count("pay") <= 2 * DEEP


@on_a_loop
async def test_a_temporal_worker_visits_each_graph_once(temporal_server):
    async def calls(depth):
        module, nodes = build(*specs(depth)), bodies(depth, pay=nothing)
        queue, made = await Queue.on(temporal_server, module), []
        count = count_calls(lambda: made.append(queue.worker(nodes)))
        async with made[0]:
            [wait] = (await queue.runs.start(module.State(), id="1")).waits
            assert (await queue.runs.send("1", "approve", at=wait.at)).status == "done"
        return count

    await calls(1)  # which imports
    assert await calls(DEEP) < 2.5 * await calls(SHALLOW)


def test_no_command_follows_every_path(gen, tmp_path):
    """Each graph is reported with all that it calls, so twice the graphs may cost 4 times."""

    def calls(depth):
        files = {f"{depth}/{text.split()[1]}.yaml": text for text in specs(depth)}
        write(tmp_path, files)
        commit_all(tmp_path)
        leaf = f"{depth}/left{depth}.yaml"
        write(tmp_path, {leaf: edit(files[leaf], "1h", "2h")})
        commands = [
            ("build", depth, "-o", f"out{depth}"),
            ("diff", "HEAD", depth),
            ("run", f"{depth}/top.yaml", "--json"),
        ]
        results = []
        counts = [count_calls(lambda x=x: results.append(gen(*x))) for x in commands]
        assert [x.err for x in results if x.code > 1] == []
        return counts

    assert all(deep < 4 * few for deep, few in zip(calls(18), calls(9), strict=True))
