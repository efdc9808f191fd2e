"""From equation text to SymPy expressions, and from those to numerical functions."""
