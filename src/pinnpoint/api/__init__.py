"""The functions that Python programs call."""
