"""PINN, FBPINN and X-PINN: the policies by which the networks are trained."""
