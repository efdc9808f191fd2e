"""Studies of whether the status can be believed: on narrow features, and on right and wrong equations."""
