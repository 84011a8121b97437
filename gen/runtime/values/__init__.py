"""The values in a state: their types, their reducers and their JSON."""
