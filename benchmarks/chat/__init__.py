"""A saved chat turn: the user's message is saved, a body replies, and that is saved."""
