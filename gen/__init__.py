"""Check a graph written as data, and compile it to plain Python.

The package has no public Python API: use the `gen` command and the code it generates.
"""
