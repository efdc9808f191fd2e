"""The unknowns, and the residual blocks whose sum of squares is minimised."""
