"""Runs that outlive their process, in a store of any kind."""
