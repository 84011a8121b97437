"""The designs on disk as they are now, read and checked again as files are saved."""
