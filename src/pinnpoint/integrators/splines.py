"""An ODE with conditions anywhere, by collocation at Gauss's points on an adaptive mesh (de Boor and Swartz, 1973).

On a cell of width h, y(x₀ + hτ) = y₀ + h Σⱼ Lⱼ(τ) Kⱼ, where Lⱼ is the integral of a Lagrange polynomial and Kⱼ is the
rate at the j-th point. Newton's method eliminates the Kⱼ cell by cell, which leaves a sparse system in the y₀. The
equations are never evaluated at a node, so they may jump or be singular there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from numpy.polynomial import legendre

from pinnpoint.data.domain import Box
from pinnpoint.halting import check_overdue, halted
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.model.calculus import unpack
from pinnpoint.model.first_order import FirstOrder
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.features import meshes
from pinnpoint.problem.mesh import rounding

STAGES = 7
FIRST_CELLS, MOST_CELLS = 12, 20_000
ROUNDS = 60  # of refinement
NEWTON_STEPS = 40
NO_CONSTANTS = np.zeros(0)

_POINTS, _WEIGHTS = legendre.leggauss(STAGES)
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_POINTS, STAGES - 1))
_INTEGRALS = legendre.legint(_TO_LEGENDRE, lbnd=-1, scl=0.5)
_A = legendre.legvander(_POINTS, STAGES) @ _INTEGRALS


@dataclass(frozen=True, eq=False)
class Spline:
    equations: Trajectory  # which evaluates expressions of the variables
    nodes: Floats
    values: Floats  # (nodes, variables)
    rates: Floats  # (cells, stages, variables)

    @property
    def region(self) -> Box:
        return Box(self.nodes[:1], self.nodes[-1:])

    @property
    def stages(self) -> Floats:
        """The variables at the collocation points."""
        return self.values[:-1, None] + np.diff(self.nodes)[:, None, None] * (_A @ self.rates)

    def variables(self, places: Floats) -> Floats:
        cells = np.clip(np.searchsorted(self.nodes, places, "right") - 1, 0, len(self.rates) - 1)
        widths = np.diff(self.nodes)[cells]
        shapes = legendre.legvander(2 * (places - self.nodes[cells]) / widths - 1, STAGES) @ _INTEGRALS
        return self.values[cells] + widths[:, None] * np.einsum("ps,psv->pv", shapes, self.rates[cells])

    def evaluate(self, expressions: Sequence[sp.Expr], points: Floats) -> Floats:
        return self.equations.table(tuple(expressions), points, self.variables(points[:, 0]), NO_CONSTANTS, False)[
            ..., 0
        ]

    def moved(self, weights: Floats, shared: Floats) -> "Spline":
        return self


class SplineSolver:
    def __init__(self, unknowns: Unknowns, system: FirstOrder) -> None:
        model = unknowns.problem.model
        experiment = unknowns.problem.experiments[0]
        self._system = system
        self._equations = Trajectory(unknowns, 0, system, 0.0)
        self._conditions = [(e, float(face.low[0])) for e, face, _ in experiment.conditions(model)]
        self._is_periodic = bool(model.periodic)
        [self._mesh] = meshes(system.rates, model, experiment, NO_CONSTANTS, experiment.domain)

    def solve(self, guess: Callable[[Floats], Floats], tolerance: float) -> Spline | None:
        """`guess` gives the variables at some places. None if Newton's method finds no solution from there."""
        spline = self._newton(self._through(self._first_nodes(guess), guess), tolerance)
        for _ in range(ROUNDS):
            if spline is None:
                break
            # The last Legendre coefficients of the rates show what a cell leaves out.
            tails = np.abs(_TO_LEGENDRE[-2:] @ spline.rates).max(axis=1) * np.diff(spline.nodes)[:, None]
            errors = np.max(tails / self._sizes(spline), axis=1)
            is_rough = errors > max(tolerance, 1e-3 * errors.max())
            is_rough &= np.diff(spline.nodes) > 10 * rounding(spline.nodes[0], spline.nodes[-1])
            if not is_rough.any() or len(spline.nodes) > MOST_CELLS or halted():
                break
            middles = (spline.nodes[1:] + spline.nodes[:-1])[is_rough] / 2
            nodes = np.union1d(spline.nodes, middles)
            spline = self._newton(self._through(nodes, spline.variables), tolerance) or self._newton(
                self._through(nodes, guess), tolerance
            )
        return spline

    def second_opinion(self, spline: Spline, tolerance: float) -> Spline | None:
        """On a finer mesh whose points share nothing with this one's."""
        nodes = np.union1d(spline.nodes, spline.nodes[:-1] + 0.382 * np.diff(spline.nodes))
        return self._newton(self._through(nodes, spline.variables), tolerance)

    def _first_nodes(self, guess: Callable[[Floats], Floats]) -> Floats:
        """Those of the features and conditions, graded towards each down to the thinnest layer that can form."""
        low, high = self._mesh.edges[[0, -1]]
        fixed = np.union1d(
            [low, high, *(place for _, place in self._conditions)], self._mesh.edges[self._mesh.is_break]
        )
        nodes = _merged(np.union1d(fixed, self._mesh.nodes), np.linspace(low, high, FIRST_CELLS + 1))
        middles = (nodes[1:] + nodes[:-1]) / 2
        f_y = self._table(middles, guess(middles), True)[..., 1:]
        quickest = np.abs(np.linalg.eigvals(np.nan_to_num(f_y, posinf=0, neginf=0))).max()
        levels = np.log2(np.clip(quickest * (high - low) / FIRST_CELLS, 1, 1e10))
        for distance in (high - low) / FIRST_CELLS / 2.0 ** np.arange(1, int(levels)):
            nodes = _merged(nodes, np.append(fixed - distance, fixed + distance))
        return nodes

    def _through(self, nodes: Floats, guess: Callable[[Floats], Floats]) -> Spline:
        values = guess(nodes)
        stages = guess(_places(nodes).ravel()).reshape(len(nodes) - 1, STAGES, -1)
        rates = np.linalg.solve(_A, (stages - values[:-1, None]) / np.diff(nodes)[:, None, None])
        return Spline(self._equations, nodes, values, rates)

    def _newton(self, spline: Spline, tolerance: float) -> Spline | None:
        """Damped until the next correction, by the same Jacobian, is smaller (Deuflhard's test)."""
        for _ in range(NEWTON_STEPS):
            check_overdue()
            try:
                correct = self._linearised(spline)
            except (np.linalg.LinAlgError, RuntimeError):  # how SuperLU reports a singular matrix
                return None
            step = correct(spline)
            sizes = np.maximum(self._sizes(spline), self._sizes(_stepped(spline, step, 1)))
            length = _length(step, sizes)
            for share in 0.5 ** np.arange(12):
                trial = _stepped(spline, step, share)
                following = correct(trial)
                left = _length(following, sizes)
                if left <= max((1 - share / 4) * length, tolerance):
                    break
            else:
                return spline if length < 1e-5 else None  # rounding, which the error estimate will show
            if share == 1 and left <= tolerance / 10:
                return _stepped(trial, following, 1)
            spline = trial
        return spline if length < 1e-5 else None

    def _linearised(self, about: Spline) -> Callable[[Spline], Spline]:
        """A function that gives Newton's correction of any spline on this mesh."""
        from scipy.sparse import coo_array, diags_array
        from scipy.sparse.linalg import splu

        cells, _, count = about.rates.shape
        widths = np.diff(about.nodes)[:, None, None]
        places = _places(about.nodes).ravel()
        sizes = self._sizes(about)
        # In units of the sizes, since the derivatives in a thin layer differ by many powers of ten.
        f_y = self._table(places, about.stages.reshape(-1, count), True)[..., 1:] * sizes / sizes[:, None]
        f_y = f_y.reshape(cells, STAGES, count, count)
        coupling = np.einsum("csij,st->csitj", f_y, _A).reshape(cells, STAGES * count, -1)
        inverse = np.linalg.inv(np.eye(STAGES * count) - widths * coupling)
        by_start = (inverse @ f_y.reshape(cells, -1, count)).reshape(f_y.shape)
        transfer = np.eye(count) + widths * np.einsum("s,csij->cij", _WEIGHTS / 2, by_start)

        cell, row, column = np.indices(transfer.shape).reshape(3, -1)
        own = np.arange(cells * count)
        entries = [
            (cell * count + row, cell * count + column, -transfer.ravel()),
            (own, own + count, np.ones(len(own))),
        ]
        for index, (_, derivatives) in enumerate(self._condition_rows(about)):
            for node, gradient in derivatives:
                entries.append((np.full(count, len(own) + index), node * count + np.arange(count), gradient * sizes))
        rows, columns, numbers = (np.concatenate(part) for part in zip(*entries, strict=True))
        matrix = coo_array((numbers, (rows, columns)), shape=(len(own) + count,) * 2).tocsr()
        scales = 1 / (abs(matrix).max(axis=1).toarray().ravel() + 1e-300)
        factor = splu((diags_array(scales) @ matrix).tocsc())

        def correct(spline: Spline) -> Spline:
            missed = self._table(places, spline.stages.reshape(-1, count), False).reshape(spline.rates.shape)
            own_change = (inverse @ ((missed - spline.rates) / sizes).reshape(cells, -1, 1)).reshape(missed.shape)
            gaps = widths[:, 0] * (_WEIGHTS / 2 @ (spline.rates / sizes + own_change))
            gaps -= np.diff(spline.values, axis=0) / sizes
            unmet = [-residual for residual, _ in self._condition_rows(spline)]
            values = factor.solve(scales * np.append(gaps, unmet)).reshape(-1, count)
            rates = own_change + np.einsum("csij,cj->csi", by_start, values[:-1])
            return replace(spline, values=values * sizes, rates=rates * sizes)

        return correct

    def _condition_rows(self, spline: Spline) -> list[tuple[float, list[tuple[int, Floats]]]]:
        """Each condition's residual, and its gradient by the variables at each node that it names."""
        rows = []
        for expression, place in self._conditions:
            node = int(np.abs(spline.nodes - place).argmin())
            table = self._equations.table((expression,), np.array([[place]]), spline.values[[node]], NO_CONSTANTS)[0, 0]
            rows.append((float(table[0]), [(node, table[1:])]))
        count = spline.values.shape[1]
        for unit in np.eye(count)[len(rows) :] if self._is_periodic else ():
            rows.append((float(unit @ (spline.values[-1] - spline.values[0])), [(len(spline.rates), unit), (0, -unit)]))
        return rows

    def _table(self, places: Floats, variables: Floats, derivatives: bool) -> Floats:
        return self._equations.table(self._system.rates, places[:, None], variables, NO_CONSTANTS, derivatives)

    def _sizes(self, spline: Spline) -> Floats:
        """Of each variable. One that is zero but for rounding takes its size from the one that it derives from."""
        sizes = np.abs(spline.stages).max(axis=(0, 1))
        sizes = np.where(sizes > 0, sizes, self._equations.sizes)
        for index, variable in enumerate(self._system.variables):
            if unpack(variable)[1]:
                sizes[index] = max(sizes[index], 1e-3 * sizes[index - 1] / np.ptp(spline.nodes))
        return sizes


def _places(nodes: Floats) -> Floats:
    return nodes[:-1, None] + np.diff(nodes)[:, None] * (_POINTS + 1) / 2


def _merged(nodes: Floats, further: Floats) -> Floats:
    """With those further nodes that lie inside a cell, and leave no sliver of it."""
    further = further[(further > nodes[0]) & (further < nodes[-1])]
    cells = np.searchsorted(nodes, further) - 1
    room = np.minimum(further - nodes[cells], nodes[cells + 1] - further)
    return np.union1d(nodes, further[room > 1e-3 * np.diff(nodes)[cells]])


def _stepped(spline: Spline, step: Spline, share: float) -> Spline:
    return replace(spline, values=spline.values + share * step.values, rates=spline.rates + share * step.rates)


def _length(step: Spline, sizes: Floats) -> float:
    return float(np.nan_to_num(np.abs(step.stages / sizes).max(), nan=np.inf))
