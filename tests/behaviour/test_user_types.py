from types import SimpleNamespace

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from tests.support import build
from tests.user_types import Author, Colour, Document, Point, Shape

SPEC = """
    types:
      Shape: tests.user_types:Shape
      Colour: tests.user_types:Colour
      Access: tests.user_types:Access
      Doc: tests.user_types:Document
      Handle:
        import: tests.user_types:Handle
        dump: tests.user_types:dump_handle
        load: tests.user_types:Handle
      Message:
        import: langchain_core.messages:BaseMessage
        dump: tests.user_types:dump_message
        load: tests.user_types:load_message
      Bare: langchain_core.messages:BaseMessage
    state:
      shape: {type: Shape | None, default: null}
      colour: {type: Colour, default: BLUE}
      access: {type: Access | None, default: null}
      docs: {type: "dict[str, Doc]", reducer: merge}
      handle: {type: Handle | None, default: null}
      messages: {type: "list[Message]", reducer: add}
      bare: {type: "list[Bare]", default: []}
      tags: {type: "list[str]", reducer: "tests.user_types:union", default: [a]}
    start: work
    on_error: failed
    nodes:
      work: {writes: [shape, docs, messages, tags, bare], next: wait}
      wait: {on: {say: {to: done, writes: [messages, colour, tags, bare]}}}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def test_imported_values_come_through_equal(drive):
    shape = Shape(
        (Point(1), Point(2, 3)), Colour.RED, labels={1: {"x"}}, centre=Point(0)
    )
    document = Document(Title="t", author=Author(name="n"), pages=(1, 2))
    call = {"name": "f", "args": {"z": 1, "a": 2}, "id": "1"}
    messages = [HumanMessage("hi"), AIMessage("", tool_calls=[call])]
    reply = ToolMessage("42", tool_call_id="1")
    update = {
        "shape": shape,
        "docs": {"d": document},
        "messages": messages[1:],
        "tags": ["c"],
    }
    runs = drive(build(SPEC), SimpleNamespace(work=lambda state: update))
    run = runs.start(messages=messages[:1])
    assert run.state.colour is Colour.BLUE
    run = runs.send(
        run, "say", {"messages": [reply], "colour": Colour.RED, "tags": ["b", "a"]}
    )
    state = run.state
    assert (state.shape, state.docs, state.colour) == (
        shape,
        {"d": document},
        Colour.RED,
    )
    assert (state.messages, state.tags) == ([*messages, reply], ["a", "b", "c"])


def test_a_reducer_that_raises_or_gives_the_wrong_type_fails_the_node(drive):
    nodes = SimpleNamespace(work=lambda state: {"tags": state.tags[:1]})
    runs = drive(build(SPEC), nodes)
    assert "the reducer of `tags` raised KeyError" in runs.start(tags=["boom"]).error
    assert (
        "the reducer of `tags`: expected list[str]" in runs.start(tags=["junk"]).error
    )
