"""Every rule of a run. There is no I/O or randomness here, and a driver may swap the clock."""
