name: dice_router
doc: An agent that has been idle rolls a weighted die to choose what to do next.

types:
  Quota: [healthy, warning, critical]
  Temperature: [cold, warm, hot]
  Face: [continue, personal, wild, rest]

state:
  quota: {type: Quota, default: healthy, doc: How much of the usage quota is spent.}
  temperature: {type: Temperature, default: cold, doc: How recently someone spoke.}
  weights: {type: "dict[Face, float]", default: {}, doc: The chance of each face.}
  face: {type: Face | None, default: null, doc: What the die showed.}
  error: {type: str, default: ""}

start: sense
on_error: blocked
error_field: error

nodes:
  sense:
    doc: Read the quota and the temperature.
    writes: [quota, temperature]
    next:
      - {when: quota == 'critical', to: blocked}
      - {to: modulate}
  modulate:
    doc: Shift the base weights, first by quota and then by temperature.
    writes: [weights]
    next: roll
  roll:
    doc: Draw once, and go to the face that comes up.
    writes: [face]
    goto: [continue, personal, wild, rest]
  continue: {terminal: success}
  personal: {terminal: success}
  wild: {terminal: success}
  rest: {terminal: success, body: false}
  blocked: {terminal: failure, body: false}
