"""Parsing and typing the small part of Python that conditions are written in."""
