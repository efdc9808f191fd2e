"""The mean and spread of several fits of one model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pinnpoint.errors import InputError, suggest
from pinnpoint.inference.check import MEANINGFUL
from pinnpoint.numerics import Floats
from pinnpoint.results.result import Result
from pinnpoint.results.table import aligned, tally


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float | None  # the sample standard deviation, if there are two values or more
    values: list[float]


class Ensemble:
    """Fits whose numbers mean nothing, as they are `poor_fit` or `not_converged`, do not count."""

    def __init__(self, results: Iterable[Result]) -> None:
        self.results = list(results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    @property
    def parameters(self) -> dict[str, Spread]:
        """A formula's constant counts only in the fits whose formula has it."""
        found: dict[str, list[float]] = {}
        for name, constant in (pair for result in self._counted for pair in result._constants.items()):
            if constant.value is not None:
                found.setdefault(name, []).append(constant.value)
        return {
            name: Spread(float(np.mean(values)), float(np.std(values, ddof=1)) if values[1:] else None, values)
            for name, values in found.items()
        }

    @property
    def groups(self) -> list["Ensemble"]:
        return [Ensemble(members) for members in zip(*(r.groups for r in self.results if r.groups), strict=True)]

    def predict(self, **coordinates: ArrayLike) -> dict[str, Floats]:
        """Each quantity's mean under its name, and its standard deviation under `name_std`."""
        return _summary([result.predict(band=False, **coordinates) for result in self._counted])

    def function(self, name: str, /, **arguments: ArrayLike) -> dict[str, Floats]:
        """The same for an unknown function."""
        unknown = [result for result in self._counted if name not in result.functions]
        if unknown:
            raise InputError(f"There is no function '{name}'. {suggest(name, unknown[0].functions, 'functions')}")
        return _summary([result.functions[name].predict(band=False, **arguments) for result in self._counted])

    def __str__(self) -> str:
        rows = [
            (name, f"{spread.mean:.6g}", "-" if spread.std is None else f"{spread.std:.2g}", str(len(spread.values)))
            for name, spread in self.parameters.items()
        ]
        heading = f"Of {len(self)} fits, {tally(Counter(result.status for result in self))}."
        return f"{heading}\n\n{aligned([('', 'mean', 'std', 'fits'), *rows])}" if rows else heading

    @property
    def _counted(self) -> list[Result]:
        return [result for result in self if result.status in MEANINGFUL]


def _summary(tables: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    if not tables:
        raise InputError("No fit of this ensemble has a solution that can be trusted.")
    found = {}
    for name in tables[0]:
        values = np.array([table[name] for table in tables])
        found[name] = values.mean(axis=0)
        found[f"{name}_std"] = values.std(axis=0, ddof=1) if len(tables) > 1 else np.full(values.shape[1:], np.nan)
    return found
