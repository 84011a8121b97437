state:
  cents: {type: int, reducer: const}
  memo: {type: str, default: ""}
  receipt: {type: str, default: ""}
  manager_ok: bool
  finance_ok: bool
  paid_small: bool
  paid_large: bool
start: file
on_error: failed
nodes:
  file: {writes: [memo], goto: [manager, failed]}
  manager:
    gate: {field: manager_ok}
    on:
      approve:
        - {when: cents > 50000, to: finance, writes: [memo]}
        - {to: pay_small, writes: [memo]}
      reject: failed
  finance:
    gate: {field: finance_ok, covers: cents}
    on: {approve: pay_large, reject: failed}
  pay_small:
    irreversible: {guard: paid_small, approval: manager_ok}
    writes: [receipt]
    terminal: success
  pay_large:
    irreversible: {guard: paid_large, approval: [manager_ok, finance_ok]}
    terminal: success
  failed: {terminal: failure, body: false}
