"""Spec text -> document with positions -> `Graph`."""
