"""Least squares on an integration: an ODE's trajectory, or the method of lines."""
