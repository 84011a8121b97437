"""gen, with every check on."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.chat.messages import Chat, Form, maker

_SPEC = """
types:
  Message: {type}
state:
  messages: {{type: "list[Message]", reducer: "{reducer}", default: []}}
start: listen
on_error: failed
nodes:
  listen:
    allow: {{unbounded-wait: A chat lasts until the user leaves.}}
    on:
      say: {{to: reply, writes: [messages]}}
      leave: goodbye
  reply: {{writes: [messages], next: listen}}
  goodbye: {{terminal: success, body: false}}
  failed: {{terminal: failure, body: false}}
"""
SPECS: dict[Form, str] = {
    "records": _SPEC.format(
        type="""{speaker: "Literal['user', 'assistant']", content: str}""",
        reducer="add",
    ),
    "LangChain": _SPEC.format(
        type="langchain_core.messages:BaseMessage",
        reducer="langgraph.graph.message:add_messages",
    ),
}


def chat(module: Any, form: Form, db: Path) -> Chat:
    message = maker(form, module.Message)
    nodes = SimpleNamespace(reply=lambda s: {"messages": [message(len(s.messages))]})
    runs = module.Runner(nodes, db)
    run: Any = None

    def begin(count: int) -> None:
        runs.start(module.State(messages=[*map(message, range(count))]), id="chat")

    def turn(number: int) -> tuple[int, str]:
        nonlocal run  # a program holds the last run while it asks for the next
        run = runs.send("chat", "say", {"messages": [message(number)]})
        return len(run.state.messages), run.state.messages[-1].content

    return Chat(begin, turn)
