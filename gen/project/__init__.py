"""Specs and output on disk: settings, finding specs, building, writing and drift."""
