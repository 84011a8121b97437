"""An order that two people approve, with one wait at a time and no timers."""
