"""The frozen model of a spec, which the checks and the emitters read."""
