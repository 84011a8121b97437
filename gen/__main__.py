"""`python -m gen`."""

from gen.cli import main

main(prog_name="gen")
