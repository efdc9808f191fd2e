"""Networks for problems in which nothing is unknown."""
