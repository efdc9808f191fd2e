"""All that is learned from the data without solving the equations."""
