name: capstone
doc: Research a question, draft an answer, and publish it once a person approves.

state:
  question: {type: str, reducer: const, doc: The request.}
  findings: {type: "list[str]", reducer: add}
  draft: {type: str, default: ""}
  approved: {type: bool, default: false}
  published: {type: bool, default: false}
  attempts: {type: int, default: 0}
  error: {type: str, default: ""}

start: research
on_error: handle_error
error_field: error

nodes:
  research:
    writes: [findings]
    next: draft
  draft:
    writes: [draft]
    limit: {max: 3, counter: attempts, else: handle_error}
    next: review
  review:
    goto: [draft, approval]
  approval:
    gate: {field: approved, covers: [draft]}
    on:
      approve: publish
      revise: draft
      reject: handle_error
  publish:
    irreversible: {guard: published, approval: approved}
    terminal: success
  handle_error:
    terminal: failure
