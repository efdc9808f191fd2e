"""Which pictures a report holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pinnpoint.inference.check import STATUSES
from pinnpoint.objective.gridded import GridSolution
from pinnpoint.results.plain import Function, PlainResult
from pinnpoint.results.plots.charts import Panel
from pinnpoint.results.plots.fields import field_panels
from pinnpoint.results.plots.fit import fit_panels, residual_panels, unmeasured_panels
from pinnpoint.results.plots.functions import function_panels
from pinnpoint.results.plots.groups import constant_panels
from pinnpoint.results.plots.profiles import profile_panels
from pinnpoint.results.plots.training import layout_panels, loss_curves
from pinnpoint.results.report.pictures import Painter, Picture
from pinnpoint.results.table import networks_of

MOST_PICTURES = 100  # in one gallery
MOST_DETAILED = 4  # groups that get plots of full size, maps and functions of their own
SNAPSHOTS = 2


@dataclass(frozen=True)
class Plate:
    """Pictures of the result, or of one of its groups."""

    result: PlainResult
    pictures: list[Picture]
    function: Function | None = None


class Plates:
    def __init__(self, result: PlainResult) -> None:
        self._result = result
        self._painter = Painter(_columns(result.model or {}))
        self.solved = [(member, member._predictor) for member in _leaves(result) if member._predictor]

    @property
    def stand_in(self) -> str:
        """What is drawn as the fit, where that is no solution of the equations."""
        if not any(isinstance(predictor.solution, GridSolution) for _, predictor in self.solved):
            return ""
        if not self._result.checks:
            return "The fit shown is the measured field with any noise filtered out."
        if self._result.method == "stations":
            return "The fit shown is each snapshot as the equations give it from the one before."
        return "The fit shown is the filtered field, moved by as much as it fails to obey the equations."

    def constants(self) -> list[Picture]:
        return self._painted(constant_panels(self._result.groups))

    def fit(self) -> list[Plate]:
        """Where the groups are too many, those with the worst status come first in line."""
        if not self._result.groups:
            return [Plate(r, self._painted([*fit_panels(p), *unmeasured_panels(p)])) for r, p in self.solved]
        most = MOST_PICTURES // max((len(predictor.series) for _, predictor in self.solved), default=1)
        by_need = sorted(range(len(self.solved)), key=lambda i: -STATUSES.index(self.solved[i][0].status))
        chosen = (self.solved[i] for i in sorted(by_need[: max(most, 1)]))
        panels = [(group, panel) for group, predictor in chosen for panel in fit_panels(predictor)][:MOST_PICTURES]
        paint = self._painter.thumbnails if len(panels) > MOST_DETAILED else self._painted
        pictures = paint([panel for _, panel in panels])
        return [Plate(group, [picture]) for (group, _), picture in zip(panels, pictures, strict=True)]

    def profiles(self) -> list[Picture]:
        return self._painted(profile_panels(self._result._profiles, self._result._constants))

    def residuals(self) -> list[Picture]:
        return self._painted(residual_panels([predictor for _, predictor in self.solved]))

    def functions(self) -> list[Plate]:
        owners = [self._result] if self._result.functions else [g for g in self._result.groups if g.functions]
        return [
            Plate(owner, self._painted(function_panels(f._predictor, name, f.range, _rivals(f))), f)
            for owner in owners[:MOST_DETAILED]
            for name, f in owner.functions.items()
        ]

    def fields(self) -> list[Plate]:
        snapshots = 1 if self._result.groups else SNAPSHOTS
        rows = ((r, row) for r, predictor in self.solved[:MOST_DETAILED] for row in field_panels(predictor, snapshots))
        return [Plate(result, self._painted(row)) for result, row in rows if row]

    def networks(self) -> Plate | None:
        """Those of the result, or of the first group that has any."""
        everyone: list[PlainResult] = [self._result, *self._result.groups]
        owner = next((member for member in everyone if member.training), None)
        if owner is None or owner.training is None:
            return None
        predictor = (owner.groups[0] if owner.groups else owner)._predictor
        domain = predictor.domain if predictor else None
        panels = layout_panels(owner.training["layout"], owner.training["region"], networks_of(owner), domain)
        if owner._history:
            panels.append(Panel("The loss at each training step, by term", loss_curves(owner._history).plot))
        return Plate(owner, self._painted(panels))

    def _painted(self, panels: Sequence[Panel]) -> list[Picture]:
        return [*map(self._painter.paint, panels[:MOST_PICTURES])]


def _leaves(result: PlainResult) -> list[PlainResult]:
    """The results that have a solution of their own, under their whole labels. A group may hold experiments."""
    inner = (replace(member, group={**(result.group or {}), **(member.group or {})}) for member in result.groups)
    return [leaf for member in inner for leaf in _leaves(member)] or [result]


def _rivals(function: Function) -> list[str]:
    return [rival.formula for rival in function.alternatives]


def _columns(reading: dict[str, Any]) -> dict[str, str]:
    """Axis labels that add a name's column, which is where users write its meaning and its unit."""
    labels = {}
    for name, columns in (reading.get("coordinates", {}) | reading.get("measured", {})).items():
        column, *replicates = [columns] if isinstance(columns, str) else columns or [name]
        if not replicates and column.lower() != name.lower() and len(column) < 30 and column.isprintable():
            labels[name] = f"{column} ({name})"
    return labels
