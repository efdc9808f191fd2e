"""Forward problems: a solution of equations in which nothing is unknown, with an estimate of its error."""
