"""PySINDy's weak form on Allen-Cahn, with the Laplacian known. Usage: pysindy_allen_cahn.py SEED

It is given a library that holds the true terms, and a window that was tuned against the truth.
"""

import json
import sys

import numpy as np
import pysindy

np.random.seed(int(sys.argv[1]))  # noqa: NPY002 - PySINDy places its windows with the global generator
with np.load("field.npz") as data:
    grid = np.stack(np.meshgrid(data["x"], data["y"], data["t"], indexing="ij"), axis=-1)
    field = np.moveaxis(data["u"], 0, -1)[..., None]

library = pysindy.WeakPDELibrary(
    function_library=pysindy.PolynomialLibrary(degree=3, include_bias=False),
    spatiotemporal_grid=grid,
    derivative_order=2,
    include_bias=True,
    include_interaction=False,
    K=500,
    H_xt=np.array([8, 8, 1]),
    p=4,
)
columns = np.asarray(library.fit_transform([field])[0]).T
terms = dict(zip(library.get_feature_names(["u"]), columns, strict=True))
powers = [terms[name] for name in ("1", "u", "u^2", "u^3")]
reaction = library.convert_u_dot_integral(field)[:, 0] - terms["u_11"] - terms["u_22"]
coefficients = pysindy.STLSQ(threshold=0.2).fit(np.column_stack(powers), reaction).coef_.ravel()
formula = " + ".join(f"{value}*u**{power}" for power, value in enumerate(coefficients) if value) or "0"
print(json.dumps({"functions": {"F": {"formula": formula}}}))
