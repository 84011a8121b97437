name: chat_agent
doc: A support chat whose model may look things up, and refund only what a person approves.

types:
  Message: {role: "Literal['user', 'assistant', 'tool']", content: str}
  ToolCall: {tool: "Literal['look_up', 'refund']", order: str, cents: {type: int, default: 0}}

state:
  messages: {type: "list[Message]", reducer: add}
  calls: {type: "list[ToolCall]", default: [], doc: The tools that the model asked for.}
  error: str

start: listen
on_error: failed
on_cancel: goodbye
error_field: error

nodes:
  listen:
    allow: {unbounded-wait: A chat lasts until the user leaves.}
    on:
      say: {to: think, writes: [messages]}
      leave: goodbye
  think:
    doc: Ask the model, which answers or asks for tools.
    writes: [messages, calls]
    retry: {attempts: 2}
    limit: {max: 4, else: give_up, reset: listen}
    goto: [listen, tools]
  tools:
    doc: The calls run or wait side by side. Their results come back in the order asked.
    each: {in: calls}
    call:
      graph: tool_call
      input: {tool: item.tool, order: item.order, cents: item.cents}
      output: {messages: messages}
    next: think
  give_up: {writes: [messages], next: listen}
  goodbye: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
