"""The fit against the data, or against a reference."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pinnpoint.diagnostics.arguments import Extent, Reference, references, values_at
from pinnpoint.diagnostics.fields import two_axes
from pinnpoint.errors import InputError, suggest
from pinnpoint.numerics import Floats, rms
from pinnpoint.results.plots.charts import Curves, Map
from pinnpoint.results.plots.sections import plane, time_slices
from pinnpoint.results.result import Result

# Each is a function of the mean squared error, the reference's mean square, and the number of points.
NORMS: dict[str, Callable[..., Floats]] = {
    "rms": lambda error, size, count: np.sqrt(error),
    "mse": lambda error, size, count: error,
    "frobenius": lambda error, size, count: np.sqrt(error * count),
    "relative": lambda error, size, count: np.sqrt(error / size),
}


def error_over_time(
    result: Result, reference: Reference = None, quantity: str | None = None, *, norm: str = "rms", **where: Extent
) -> Curves:
    """The error of each quantity at each value of the first coordinate, taken over the others."""
    if norm not in NORMS:
        raise InputError(f"There is no norm named '{norm}'. {suggest(norm, NORMS, 'norms')}")
    predictor = result._solved()
    errors = {}
    compared = references(predictor, reference, quantity, where)
    times, slices = time_slices([series.points for series in compared])
    for series, own in zip(compared, slices, strict=True):
        missed = values_at(predictor, series.name, series.points) - series.values
        error, size, count = (np.bincount(own, each, len(times)) for each in (missed**2, series.values**2, None))
        with np.errstate(all="ignore"):
            errors[series.name] = NORMS[norm](error / count, size / count, count)
    return Curves(times, errors, predictor.model.coordinates[0], f"{norm} error", is_log=True)


def error_map(
    result: Result, reference: Reference = None, quantity: str | None = None, *, relative: bool = False, **where: Extent
) -> Map:
    """The fit less the reference, over two coordinates. `relative` divides by the reference's root mean square."""
    predictor = result._solved()
    series = references(predictor, reference, quantity, where)[0]
    names = predictor.model.coordinates
    shown = two_axes(names, series.points)
    missed = (values_at(predictor, series.name, series.points) - series.values) / (
        rms(series.values) if relative else 1
    )
    title = f"{'relative ' * relative}error of {series.name}"
    return replace(plane(names, series.points, shown, missed, title), kind="error")


def pod_spectrum(result: Result, reference: Reference = None, quantity: str | None = None, **where: Extent) -> Curves:
    """Each singular value of the matrix of snapshots, over their sum: for the `fit`, and for the `reference`."""
    predictor = result._solved()
    compared = references(predictor, reference, quantity, where)
    times = np.unique(np.concatenate([series.points[:, 0] for series in compared]))
    fitted = []
    given = []
    for series in compared:
        order = np.lexsort(series.points.T[::-1])
        places, rest = divmod(len(series), len(times))
        points = series.points[order[rest:]].reshape(len(times), places, series.points.shape[1])
        if rest or np.any(points[:, :, 0] != times[:, None]) or np.any(points[:, :, 1:] != points[0, :, 1:]):
            raise InputError(
                f"POD needs {series.name} at the same places at every time. "
                "Give a reference on a grid, or reference=result.predict for the fit alone."
            )
        fitted.append(values_at(predictor, series.name, series.points[order]).reshape(len(times), -1))
        given.append(series.values[order].reshape(len(times), -1))
    fit, truth = (np.linalg.svd(np.hstack(blocks), compute_uv=False) for blocks in (fitted, given))
    shares = {"fit": fit / fit.sum(), "reference": truth / truth.sum()}
    return Curves(np.arange(1.0, len(fit) + 1), shares, "mode", "share of the singular values", is_log=True)
