"""From a file to observations, and what can be learned from them without any equation."""
