"""Small networks, and the jets that carry their derivatives."""
