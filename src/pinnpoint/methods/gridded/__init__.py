"""Fits to a field measured on a grid, with no solution of the equations: the weak form and stations."""
