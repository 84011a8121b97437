"""Every rule of a run. There is no I/O, clock or randomness here."""
