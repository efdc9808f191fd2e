"""Classical solutions of the equations, with their sensitivities."""
