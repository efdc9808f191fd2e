"""The order of work in a fit, and every choice that the user is spared."""
