"""Field types beyond JSON's: the standard classes, and the program's own."""
