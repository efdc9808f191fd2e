"""Time and memory: beside the peers, as inputs grow, and for every feature."""
