"""The result of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from pinnpoint.numerics import Floats
from pinnpoint.results.cautions import predict_with_cautions
from pinnpoint.results.plain import PlainResult
from pinnpoint.results.prediction import Band

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from pinnpoint.results.dynamics import RightHandSide


@dataclass(frozen=True, repr=False)
class Result(PlainResult):
    def predict(self, *, band: Band = False, **coordinates: ArrayLike) -> dict[str, Floats]:
        """The states and derived quantities at some points, whose coordinates broadcast against each other.

        With `band`, the ends of each quantity's 95% confidence band are added as `name_low` and `name_high`.
        With `band="prediction"`, that of a measured quantity is the band for a new measurement.
        Where an integration cannot reach, the values are NaN, and a `PredictionWarning` says why.
        """
        return predict_with_cautions(self._solved(), coordinates, band)

    def simulate(
        self,
        initial: Mapping[str, float] | None = None,
        *,
        parameters: Mapping[str, float] | None = None,
        band: Band = False,
        **times: ArrayLike,
    ) -> dict[str, Floats]:
        """Integrate the fitted ODEs from other values, which hold at the first of the times. Returns as `predict` does.

        A variable that is left out starts on the fitted solution. `parameters` replaces fitted values.
        """
        from pinnpoint.results.dynamics import simulate

        return simulate(self._solved(), initial or {}, parameters or {}, times, band)

    def right_hand_side(self) -> "RightHandSide":
        """The fitted ODEs as f(t, y), for `scipy.integrate.solve_ivp`. Its `variables` name the entries of y."""
        from pinnpoint.results.dynamics import RightHandSide

        return RightHandSide(self._solved())

    def tables(self) -> dict[str, "DataFrame"]:
        """`parameters`, and `observations` with the fit and the residual at each."""
        from pandas import DataFrame

        from pinnpoint.results.exports import tables

        return {name: DataFrame(columns) for name, columns in tables(self).items()}

    def latex(self) -> list[str]:
        """Each of `equations` in LaTeX."""
        from pinnpoint.results.latex import equation_latex

        return [equation_latex(text, self.model) for text in self.equations]

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the result, its report and its tables into a folder that is new, empty, or holds an earlier result."""
        from pinnpoint.results.saved.storing import save

        save(self, Path(folder))

    def plot(self) -> "Figure":
        """The data against the fit, and each unknown function."""
        from pinnpoint.results.plots import draw

        solved = [(member.group, member._predictor) for member in self.groups if member._predictor]
        return draw(solved or [(None, self._solved())], {name: f.range for name, f in self.functions.items()})

    def __str__(self) -> str:
        from pinnpoint.results.table import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from pinnpoint.results.report.page import notebook

        return notebook(self)


def load(folder: str | PathLike[str]) -> Result:
    """A saved result, from its folder or its result.json. Nothing in it is run as code."""
    from pinnpoint.results.saved.reading import read

    return read(Path(folder), Result)
