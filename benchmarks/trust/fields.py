"""Fields whose growth rate may differ between two regions."""

import numpy as np
from scipy import fft


def logistic_field(shape: tuple[int, ...], contrast: float, noise: float, seed: int, share: float = 0.5) -> dict:
    """u_t = 0.5 lap(u) + r u (1 - u) on a periodic grid with steps of 0.25 in space, for t = 0 to 6.

    r is 1, and 1 + `contrast` in the last `share` of x. `noise` is a share of the field's standard deviation.
    """
    rng = np.random.default_rng(seed)
    frames, *space = shape
    axes = [np.arange(count) / 4 for count in space]
    waves = [2 * np.pi * fft.fftfreq(count, 0.25) for count in space]
    squares = sum(np.meshgrid(*(k**2 for k in waves), indexing="ij"))
    start = fft.ifftn(fft.fftn(rng.normal(size=space)) * np.exp(-squares * 2)).real
    u = 0.1 * np.exp(0.7 * start / start.std())
    along = axes[0].reshape(-1, *[1] * (len(space) - 1)) / (space[0] / 4)
    rate = 1 + contrast * (along >= 1 - share)
    substeps = -(-300 // frames)
    step = 6 / (frames - 1) / substeps
    half = np.exp(-0.5 * squares * step / 2)
    field = [u]
    for _ in range(frames - 1):
        for _ in range(substeps):  # Strang splitting, with each part exact
            u = fft.ifftn(fft.fftn(u) * half).real
            u = u / (u + (1 - u) * np.exp(-rate * step))
            u = fft.ifftn(fft.fftn(u) * half).real
        field.append(u)
    values = np.array(field)
    values += noise * values.std() * rng.normal(size=values.shape)
    return {"t": np.linspace(0, 6, frames), **dict(zip("xy", axes, strict=False)), "u": values}
