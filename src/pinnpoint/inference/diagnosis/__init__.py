"""What the residuals show of the noise: its structure, its outliers, and what intervals must allow for."""
