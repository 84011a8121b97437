from types import SimpleNamespace

from tests.support import build, edit, fail, nothing

PARENT = """
    types:
      Topic: {name: str, tags: {type: "list[str]", default: []}}
    state:
      topics: {type: "list[Topic]", default: []}
      notes: {type: "list[str]", reducer: add}
      spent: {type: int, reducer: add}
      index: {type: "dict[str, Topic]", reducer: merge}
    start: ask
    on_error: failed
    nodes:
      ask:
        each: {in: topics}
        call:
          graph: child
          input: {topic: item, notes: notes, spent: spent, index: index, turns: 1 + 1}
          output: {notes: notes, spent: spent, index: index}
        next: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
ALONE = edit(
    PARENT, "        each: {in: topics}\n", "", "topic: item", 'topic: "topics[0]"'
)
CHILD = """
    name: child
    types:
      Subject: {name: str, tags: "list[str]"}
    state:
      topic: {type: Subject, reducer: const}
      turns: {type: int, reducer: const}
      notes: {type: "list[str]", reducer: add}
      spent: {type: int, reducer: add}
      index: {type: "dict[str, Subject]", reducer: merge}
    start: note
    on_error: lost
    nodes:
      note:
        writes: [notes, spent, index]
        limit: {max: turns, else: end}
        goto: [note, end]
      end: {terminal: success}
      lost: {terminal: failure, body: false}
"""


def bodies(module, goto="end", notes=list):
    def note(state):
        topic = state.topic
        assert type(topic) is module.child.Subject
        update = {
            "notes": notes([topic.name]),
            "spent": 1,
            "index": {topic.name: topic},
        }
        return fail() if topic.name == "bad" else module.Command(goto, update)

    return SimpleNamespace(ask=SimpleNamespace(note=note, end=nothing))


def test_what_a_child_was_given_is_not_added_again(drive):
    module = build(ALONE, CHILD)
    run = drive(module, bodies(module)).start(
        topics=[{"name": "b"}], notes=["a"], spent=5
    )
    assert (run.visited, run.state.notes, run.state.spent) == (
        ("ask", "done"),
        ["a", "b"],
        6,
    )
    assert run.state.index == {"b": module.Topic(name="b")}


def test_a_child_may_replace_what_it_was_given(drive):
    module = build(ALONE, CHILD)
    runs = drive(module, bodies(module, notes=module.Replace))
    assert runs.start(topics=[{"name": "b"}], notes=["a"]).state.notes == ["b"]


def test_each_item_gets_a_run_of_its_own_with_its_own_limits(drive):
    module = build(PARENT, CHILD)
    topics = [{"name": "b"}, {"name": "c"}]
    index = {"b": {"name": "old"}}
    run = drive(module, bodies(module, "note")).start(
        topics=topics, notes=["a"], index=index
    )
    assert (run.state.notes, run.state.spent) == (["a", "b", "b", "c", "c"], 4)
    assert [topic.name for topic in run.state.index.values()] == ["b", "c"]


def test_a_child_that_fails_or_cannot_start_fails_the_node(drive):
    module = build(ALONE, CHILD)
    runs = drive(module, bodies(module))
    run = runs.start(topics=[{"name": "bad"}])
    assert run.visited == ("ask", "failed")
    assert "called `child`, which failed: `note` raised RuntimeError" in run.error
    assert "could not start `child`: IndexError" in runs.start().error


def test_nor_is_it_added_again_by_an_imported_reducer(drive):
    own = ('"list[str]", reducer: add', '"list[str]", reducer: "operator:add"')
    module = build(edit(ALONE, *own), edit(CHILD, *own))
    run = drive(module, bodies(module)).start(topics=[{"name": "b"}], notes=["a"])
    assert run.state.notes == ["a", "b"]
