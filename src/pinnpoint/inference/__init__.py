"""How far to trust an optimum, whichever objective it came from."""
