"""A model joined to its data: everything that a fit needs, checked before any training."""
