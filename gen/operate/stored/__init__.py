"""Reading what a store holds, with no need of a spec or of generated code."""
