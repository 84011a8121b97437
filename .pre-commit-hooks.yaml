- id: gen-check
  name: gen check
  description: Refuse a spec with a fault in its design.
  entry: gen check
  language: python
  pass_filenames: false
  always_run: true # a deleted spec matches no file pattern

- id: gen-drift
  name: gen build --check
  description: Refuse generated code that does not match its specs.
  entry: gen build --check
  language: python
  pass_filenames: false
  always_run: true

- id: gen-audit
  name: gen audit
  description: Refuse LangGraph code with a fault in its graph.
  entry: gen audit
  language: python
  types: [python]
  pass_filenames: false # a change to a node can break a graph in another file
