"""An ODE with nothing unknown and conditions at several places, by spline collocation."""

from collections.abc import Callable, Iterator

import numpy as np

from pinnpoint.inference.fit import Fit, Trial
from pinnpoint.integrators.splines import STAGES, Spline, SplineSolver
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.methods.accuracy import Tolerance, difference, quadrature, solved
from pinnpoint.methods.contract import Method
from pinnpoint.model.calculus import symbol, unpack
from pinnpoint.model.first_order import FirstOrder, first_order
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.traits import Trait

NOT_FOUND = "Newton's method found no solution. The problem may have none, or more than one."


class Splines(Method):
    supports = frozenset({Trait.FORWARD, Trait.ODE})

    def _obstacle(self, unknowns: Unknowns) -> str:
        model = unknowns.problem.model
        if model.periodic and model.conditions:
            return "It does not take a period together with other conditions."
        return "" if first_order(model) else "The equations cannot be solved for their highest derivatives."

    def fit(self, unknowns: Unknowns, earlier: Trial | None = None) -> Fit:
        self.job.progress("Solving by splines")
        system = first_order(unknowns.problem.model)
        assert system is not None
        solver = SplineSolver(unknowns, system)
        tolerance = Tolerance.of(unknowns.problem).aim / 10
        states = list(map(symbol, unknowns.problem.model.states))
        for guess in _guesses(unknowns, system):
            coarse = solver.solve(guess, tolerance)
            fine = coarse and solver.second_opinion(coarse, tolerance)
            if coarse and fine:
                places, weights = quadrature(fine.nodes)
                values, others = (spline.evaluate(states, places[:, None]) for spline in (fine, coarse))
                return solved(self.name, unknowns, fine, 2 * difference(values, others, weights))
        domain = unknowns.problem.experiments[0].domain
        nothing = np.full((2, len(system.variables)), np.nan)
        blank = Spline(
            Trajectory(unknowns, 0, system, 0.0),
            np.append(domain.low, domain.high),
            nothing,
            np.full((1, STAGES, nothing.shape[1]), np.nan),
        )
        return solved(self.name, unknowns, blank, np.inf, NOT_FOUND)


def _guesses(unknowns: Unknowns, system: FirstOrder) -> Iterator[Callable[[Floats], Floats]]:
    """Straight lines between the values that the conditions state. A state with none is zero, and then of its size."""
    model = unknowns.problem.model
    stated: dict[str, list[tuple[float, float]]] = {state: [] for state in model.states}
    for expression, face, _ in unknowns.problem.experiments[0].conditions(model):
        for state in model.states:
            value = (symbol(state) - expression).subs(symbol(system.axis), face.low[0])
            if value.is_number:
                stated[state].append((float(face.low[0]), float(value)))
    for lift in (0, 1):

        def guess(places: Floats, lift: int = lift) -> Floats:
            columns = []
            for state, axes in map(unpack, system.variables):
                known = np.array(sorted(stated[state]) or [(0.0, 0.0)]).T
                if axes:
                    rate = np.diff(known[1, [0, -1]])[0] / (np.ptp(known[0]) or 1)
                    columns.append(np.full(len(places), rate if len(axes) == 1 else 0.0))
                else:
                    columns.append(np.interp(places, *known) + lift * unknowns.scales.of(state))
            return np.column_stack(columns)

        yield guess
