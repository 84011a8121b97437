doc: Price an order, charge for it once approved, and send a receipt.
types:
  Speed: [slow, fast]
  Line: {sku: str, count: {type: int, default: 1}}
  Decimal: decimal:Decimal
  Moment: datetime:datetime
  Day: datetime:date
  Clock: datetime:time
  UUID: uuid:UUID
  Path: pathlib:Path
  Address: shop:Address
  Tier: shop:Tier
  Customer: shop:Customer
  Coupon: {import: "shop:Coupon", dump: "shop:dump_coupon", load: "shop:load_coupon"}
state:
  number: {type: UUID, reducer: const}
  customer: Customer
  address: Address | None
  placed: Moment
  day: Day
  hour: Clock
  label: Path
  coupon: Coupon
  tier: {type: Tier, default: PLAIN}
  speed: {type: Speed, default: slow}
  lines: {type: "list[Line]", reducer: add}
  total: {type: Decimal, default: "0"}
  weight: {type: float, default: 0}
  tags: {type: "list[str]", reducer: "shop:union", default: []}
  extra: {type: "dict[str, Any]", reducer: merge}
  receipts: {type: "list[str]", reducer: add}
  quotes: int
  approved: bool
  charged: bool
  mailed: bool
  problem: str
start: price
on_error: failed
error_field: problem
nodes:
  price:
    writes: [total, weight, tags, extra]
    retry: {attempts: 3, backoff: 0.05}
    limit: {max: 4, counter: quotes, else: failed}
    on_error: repair
    next: review
  repair:
    on: {again: price, reject: failed}
  review:
    gate: {field: approved, covers: [total, lines, customer]}
    on:
      approve: {to: charge, writes: [speed]}
      amend: {to: price, writes: [lines]}
      reject: failed
  charge:
    irreversible: {guard: charged, approval: approved, reset: price}
    writes: [receipts]
    retry: {attempts: 2}
    next: mail
  mail:
    irreversible: {guard: mailed, approval: approved, idempotent: true, reset: price}
    retry: {attempts: 2}
    next: shipped
  shipped:
    on: {again: price, close: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure}
