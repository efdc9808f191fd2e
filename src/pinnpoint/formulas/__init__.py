"""From a learned function to a formula."""
