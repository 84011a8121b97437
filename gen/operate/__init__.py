"""What the command line does to runs. Nothing here prints or exits."""
