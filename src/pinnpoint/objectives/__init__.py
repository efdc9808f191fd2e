"""Sums of squares whose minimum is the answer: by collocation, by shooting, and by matching derivatives."""
