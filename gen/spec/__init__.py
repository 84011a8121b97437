"""The reader: from a spec file's bytes to a `Graph` and its findings."""
