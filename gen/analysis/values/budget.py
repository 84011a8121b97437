"""The work allowed for a question. It is never time, so every machine answers alike."""


class OutOfWork(Exception):
    """The question is left open."""


class Budget:
    """A unit is one of Z3's own, and our searches are charged at about the same rate."""

    def __init__(self, units: int, pool: "Budget | None" = None) -> None:
        """Whatever is spent is also taken from `pool`."""
        self.units: int = min(units, pool.units) if pool else units
        self._pool = pool

    def share(self, part: float) -> "Budget":
        """So much of what is left."""
        return Budget(int(self.units * part), self)

    def spend(self, units: int) -> None:
        self.charge(units)
        if self.units <= 0:
            raise OutOfWork

    def charge(self, units: int) -> None:
        """For work that is done already, whose result is still of use."""
        self.units -= units
        if self._pool is not None:
            self._pool.charge(units)
