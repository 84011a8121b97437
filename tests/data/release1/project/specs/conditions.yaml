doc: One event for each form of condition.
kind: machine
types:
  Box: {size: int}
state:
  n: {type: int, default: 0}
  s: {type: str, default: ""}
  xs: {type: "list[int]", default: [0]}
  d: {type: "dict[str, int]", default: {a: 0}}
  box: {type: Box | None, default: null}
  flag: {type: bool, default: false}
start: ask
nodes:
  ask:
    on:
      compare: {when: 1 < n <= 7 and n != 3, to: held}
      arithmetic: {when: (n + 1) * 2 - n // 2 + n % 4 + -n / 7 + n ** 2 >= 64.0, to: held}
      member: {when: "s in ['ab', 'abc'] and 'z' not in s and 'a' in d", to: held}
      none: {when: box is None, to: held}
      "null": {when: box is not null and box.size > 1, to: held}
      logic: {when: not flag or flag == true and flag != false and n > 100, to: held}
      length: {when: len(xs) == 3, to: held}
      index: {when: "xs[-1] == 3 and d['a'] == 1", to: held}
      slice: {when: "s[1:] == 'bc' and xs[::2] == [1, 3]", to: held}
      raises: {when: "xs[2] > 0", to: held}
  held: {terminal: success}
