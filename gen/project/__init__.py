"""Specs and output on disk: settings, finding, building and drift."""
