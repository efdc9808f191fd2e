"""Draws result.png, for the README. Run it with: python docs/images/result.py"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import pinnpoint
from pinnpoint import diagnostics
from pinnpoint.examples.datasets import allen_cahn

rng = np.random.default_rng(0)
field = allen_cahn(rng)
field["u"] = field["u"] + rng.normal(0, 0.2, field["u"].shape)
result = pinnpoint.fit(
    "u_t = lap(u) + F(u)",
    field,
    axes=["t", "x", "y"],
    conditions=["periodic(x)", "periodic(y)"],
    domain={"x": [0, 100], "y": [0, 100]},
)

figure, (early, late, term) = plt.subplots(1, 3, figsize=(9.6, 3.1), width_ratios=[1, 1, 1.35], layout="constrained")
for axes, frame in ((early, 40), (late, 100)):
    snapshot = diagnostics.Map(
        field["x"], field["y"], field["u"][frame], "x", "y", f"Data at t = {field['t'][frame]:g}"
    )
    snapshot.plot(axes, colorbar=False, vmin=-1.4, vmax=1.4).set_aspect("equal")

u = np.linspace(*result.functions["F"].range["u"], 200)
term.plot(u, u - u**3, color="0.8", linewidth=6, label="truth: $u - u^3$")
term.plot(u, result.functions["F"].predict(u=u)["F"], label="found")
term.set(xlabel="u", ylabel="F(u)", title=f"${result.latex()[0]}$")
term.legend(frameon=False)
term.spines[["top", "right"]].set_visible(False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90, bbox_inches="tight")
