"""The plan that chooses among the methods, and where it runs."""
