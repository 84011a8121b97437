"""`work`: driving every run that is ready or due."""
