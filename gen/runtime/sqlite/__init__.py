"""The store that keeps runs in a SQLite file."""
