"""A shop that keeps its runs in its own table, beside its other data."""

import os
import signal
from types import SimpleNamespace

from sqlalchemy import create_engine, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from tests.support import build

SPEC = """
    state: {sku: str, shipped: bool}
    start: reserve
    on_error: failed
    allow: {missing-approval: The order is the consent.}
    nodes:
      reserve: {retry: {attempts: 3}, next: ship}
      ship: {irreversible: {guard: shipped}, next: thank}
      thank: {terminal: success}
      failed: {terminal: failure, body: false}
"""
IDEMPOTENT = SPEC.replace("guard: shipped", "guard: shipped, idempotent: true")


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[str] = mapped_column(primary_key=True)
    run: Mapped[str]


class Reservation(Base):
    __tablename__ = "reservations"
    sku: Mapped[str] = mapped_column(primary_key=True)


class Shop:
    def __init__(self, folder, spec=SPEC):
        self.module, self._parcels = build(spec), folder / "parcels"
        self.engine = create_engine(f"sqlite:///{folder / 'shop.db'}")
        Base.metadata.create_all(self.engine)
        self._parcels.touch()

    def place(self, id, sku):
        run = self.module.start(self.module.State(sku=sku), id=id)
        with Session(self.engine) as session, session.begin():
            session.add(Order(id=id, run=self.module.dumps(run)))

    def get(self, id):
        with Session(self.engine) as session:
            return self.module.loads(session.get(Order, id).run)

    def reserved(self):
        with Session(self.engine) as session:
            return list(session.scalars(select(Reservation.sku)))

    def keys(self):
        return self._parcels.read_text().split()

    def fulfil(self, id, dies_in=None, failing_save=None):
        """A body's own rows are committed with the run that follows it."""

        def die(name):
            if name == dies_in:
                os.kill(os.getpid(), signal.SIGKILL)

        def reserve(state):
            session.add(Reservation(sku=state.sku))
            session.flush()
            die("reserve")

        def ship(state, key):
            with self._parcels.open("a") as parcels:
                print(key, file=parcels)
            die("ship")

        def save(run):
            order.run = self.module.dumps(run)
            if (run.current, run.status) == failing_save:
                session.add(Reservation(sku=run.state.sku))  # the commit will fail
            session.commit()

        nodes = SimpleNamespace(
            reserve=reserve, ship=ship, thank=lambda _: die("thank")
        )
        with Session(self.engine) as session:
            order = session.get(Order, id)
            run = self.module.loads(order.run)
            return self.module.advance(
                run, nodes, save=save, propagate=(IntegrityError,)
            )
