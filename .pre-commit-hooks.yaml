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
