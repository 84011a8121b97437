"""Operating runs and walking designs, for any front end. Nothing here prints or exits."""
