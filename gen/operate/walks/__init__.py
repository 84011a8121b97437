"""Walking a design without its bodies: by hand, as a replay, or as a tour in a browser."""
