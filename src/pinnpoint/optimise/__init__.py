"""Least squares on residuals whose unknowns are one block for each patch, and one that all share."""
