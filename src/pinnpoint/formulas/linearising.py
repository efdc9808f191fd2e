"""Surrogates: from the networks' Schur complement, or from the sensitivity of a classical solution."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp
from scipy.linalg import block_diag

from pinnpoint.formulas.formula import Candidate
from pinnpoint.formulas.surrogate import Surrogate
from pinnpoint.integrators.trajectory import Trajectory
from pinnpoint.model.calculus import Call, symbol, unpack
from pinnpoint.model.first_order import first_order
from pinnpoint.model.model import Model, Parameter
from pinnpoint.numerics import Floats, Mask, triangle
from pinnpoint.objective.matching import Derivatives
from pinnpoint.objective.objective import Block
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.survey.scales import find_scales

STEPS = 400  # along each trajectory
CHEBYSHEV = 7  # polynomials for each function


def with_formulas(free: Unknowns, constants: Floats, candidate: Candidate) -> tuple[Unknowns, Floats]:
    """The unknowns with a candidate's formulas in place, and where to start them."""
    problem = replace(free.problem, model=candidate.placed_in(free.problem.model))
    unknowns = Unknowns(problem, find_scales(problem, free.scales))
    new = [parameter.guess or 0.0 for parameter in problem.model.parameters[len(free.problem.model.parameters) :]]
    return unknowns, np.clip(np.append(constants, new), *unknowns.bounds)


def through_networks(
    unknowns: Unknowns,
    shared: Floats,
    design: Floats,
    residual: Floats,
    samples: Mapping[str, Floats],
    added: Candidate,
) -> tuple[Surrogate, float]:
    """A formula's values are matched by a change of the function networks' weights, whose effect is in `design`.

    The functions are the networks plus any `added` formulas. Also gives the surrogate's cost for them.
    """
    count = len(unknowns.entries)
    functions = {}
    rows = triangle(np.column_stack([design, residual]))
    for name, network in unknowns.networks.items():
        values, jacobian = network.with_jacobian(shared[count:], samples[name].T)
        norms = np.linalg.norm(jacobian, axis=0) + 1e-300
        response = rows[:, count:-1] / norms * (norms > 1e-300) @ np.linalg.pinv(jacobian / norms, rcond=1e-8)
        functions[name] = samples[name], values + added.values(name, samples[name]), response
    surrogate = Surrogate.of(rows[:, -1], shared[:count], rows[:, :count], _multipliers(unknowns), functions)
    return surrogate, float(residual @ residual)


def with_polynomials(
    unknowns: Unknowns, constants: Floats, formulas: Candidate, samples: Mapping[str, Floats]
) -> tuple[Unknowns, Floats]:
    """Formulas of one argument with Chebyshev polynomials added, and the point at which those are zero."""
    model = unknowns.problem.model
    nudges = []
    widened = formulas.numeric(unknowns.problem.model)
    for name, at in samples.items():
        z = (2 * model.functions[name].variables[0] - at.min() - at.max()) / np.ptp(at)
        own = [Parameter(f"nudge {name} {k}") for k in range(CHEBYSHEV)]
        widened[name] += unknowns.scales.of(name) * sp.Add(
            *(symbol(p.name) * sp.chebyshevt(k, z) for k, p in enumerate(own))
        )
        nudges += own
    problem = replace(unknowns.problem, model=model.with_formulas(widened, nudges))
    return Unknowns(problem, unknowns.scales), np.append(constants, np.zeros(len(nudges)))


def through_polynomials(
    unknowns: Unknowns,
    constants: Floats,
    formulas: Candidate,
    samples: Mapping[str, Floats],
    design: Floats,
    residual: Floats,
) -> tuple[Surrogate, float]:
    """From any objective's residual and jacobian at the point that `with_polynomials` gives."""
    functions = {}
    for (name, at), columns in zip(samples.items(), np.hsplit(design[:, len(constants) :], len(samples)), strict=True):
        basis = np.polynomial.chebyshev.chebvander(np.interp(at[0], (at.min(), at.max()), (-1, 1)), CHEBYSHEV - 1)
        functions[name] = at, formulas.values(name, at), columns @ np.linalg.pinv(unknowns.scales.of(name) * basis)
    surrogate = Surrogate.of(residual, constants, design[:, : len(constants)], _multipliers(unknowns), functions)
    return surrogate, float(residual @ residual)


def is_traceable(model: Model) -> bool:
    """Whether `along_trajectories` can take this model."""
    calls = [
        call for e in (*model.equations, *(q.expression for q in model.quantities.values())) for call in e.atoms(Call)
    ]
    is_plain = not any(any(call.orders) or any(a.has(Call) for a in call.arguments) for call in calls)
    is_explicit = model.is_ode and first_order(_perturbed(model, Candidate())[0]) is not None
    return is_plain and is_explicit and not any(condition.expression.has(Call) for condition in model.conditions)


def along_trajectories(
    unknowns: Unknowns,
    constants: Floats,
    formulas: Candidate,
    paths: Sequence[Derivatives],
    blocks: Sequence[Block],
    pull: float = 0,
) -> tuple[Surrogate, float]:
    """Linearise the ODEs, with these formulas in them, about paths that need not solve them.

    With a `pull`, departures from a path decay by that much in each length of the data. Errors then stay local,
    which matters where the path is only a smooth curve through the data.
    """
    model, calls = _perturbed(unknowns.problem.model, formulas)
    nudged = Unknowns(replace(unknowns.problem, model=model), unknowns.scales)
    own_rows: list[Floats] = []  # for each experiment: the residual, and its jacobian by all the constants
    samples: dict[str, list[Floats]] = {name: [] for name in unknowns.problem.model.functions}
    responses: dict[str, list[Floats]] = {name: [] for name in samples}
    for index, path in enumerate(paths):
        columns = unknowns.columns(index)
        own = [block for block in blocks if block.experiment == index]
        values = np.append(constants[columns], np.zeros(len(calls)))
        decay = pull / unknowns.scales.lengths[index][0]
        table, arguments = _sensitivities(nudged, index, values, path, own, calls, decay)
        own_rows.append(np.zeros((len(table), 1 + len(constants))))
        own_rows[-1][:, np.append(0, 1 + columns)] = table[:, : 1 + len(columns)]
        parts = np.hsplit(table[:, 1 + len(columns) :], len(calls))
        for name in samples:
            uses = [k for k, call in enumerate(calls) if call.name == name]
            samples[name] += [arguments[k] for k in uses]
            responses[name].append(np.hstack([parts[k] for k in uses]))
    rows = np.vstack(own_rows)
    joined = {name: np.hstack(parts) for name, parts in samples.items()}
    functions = {name: (at, formulas.values(name, at), block_diag(*responses[name])) for name, at in joined.items()}
    residual = rows[:, 0]
    return Surrogate.of(residual, constants, rows[:, 1:], _multipliers(unknowns), functions), float(residual @ residual)


def _perturbed(model: Model, formulas: Candidate) -> tuple[Model, list[Call]]:
    """The model with each use of a function as its formula plus a constant, whose derivative is that use's effect."""
    used = (*model.equations, *(quantity.expression for quantity in model.quantities.values()))
    calls = sorted({call for expression in used for call in expression.atoms(Call)}, key=str)
    nudges = [Parameter(f"nudge {k}") for k in range(len(calls))]
    marked = model.map(lambda e: e.xreplace({c: c + symbol(n.name) for c, n in zip(calls, nudges, strict=True)}))
    return marked.with_formulas(formulas.numeric(model), nudges), calls


def _sensitivities(
    unknowns: Unknowns,
    index: int,
    values: Floats,
    path: Derivatives,
    blocks: Sequence[Block],
    calls: Sequence[Call],
    decay: float,
) -> tuple[Floats, list[Floats]]:
    """The data's rows as: the residual, its jacobian by the constants, and those by each call's value at each time.

    Also gives each call's arguments at those times. The steps are Crank-Nicolson's, which stiffness cannot upset.
    """
    model = unknowns.problem.model
    experiment = unknowns.problem.experiments[index]
    system = first_order(model)
    assert system is not None
    observed = np.unique(np.concatenate([[experiment.start], *(b.series.points[:, 0] for b in blocks if b.series)]))
    steps = min(STEPS, max(STEPS // 4, 3 * STEPS // len(unknowns.problem.experiments)))
    observed = np.unique(np.quantile(observed, np.linspace(0, 1, min(len(observed), 2 * steps)), method="nearest"))
    between = -(-steps // (len(observed) - 1))
    times = np.interp(np.arange((len(observed) - 1) * between + 1) / between, np.arange(len(observed)), observed)
    trajectory = Trajectory(unknowns, index, system, 1e-6)
    points = times[:, None]
    count = len(system.variables)
    variables = path(system.variables, points)
    fixed = len(values) - len(calls)
    raised = path([symbol(name, axes + system.axis) for name, axes in map(unpack, system.variables)], points)

    def spread_out(table: Floats, step: int) -> Floats:
        """A Jacobian at one time, with each call's derivative moved to that time's column."""
        wide = np.zeros((len(table), 1 + fixed + len(calls) * len(times)))
        wide[:, 0] = table[:, 0]
        wide[:, 1 : 1 + fixed] = table[:, 1 + count : 1 + count + fixed]
        wide[:, 1 + fixed + step :: len(times)] = table[:, 1 + count + fixed :]
        return wide

    rates = trajectory.table(system.rates, points, variables, values)
    rates[..., 0] -= raised
    halves = np.diff(times) / 2
    growth = rates[..., 1 : 1 + count] - decay * np.eye(count)
    implicit = np.linalg.inv(np.eye(count) - halves[:, None, None] * growth[1:])
    start = trajectory.start(values)
    forcing = spread_out(rates[0], 0)
    states = [np.zeros_like(forcing)]
    states[0][:, 0] = start[0] - variables[0]
    states[0][:, 1 : 1 + fixed] = start[1 : 1 + fixed].T
    now = states[0]
    for step, half in enumerate(halves):
        previous = forcing
        forcing = spread_out(rates[step + 1], step + 1)
        now = implicit[step] @ (now + half * (growth[step] @ now + previous + forcing))
        if (step + 1) % between == 0:
            states.append(now)

    rows = []
    for block in blocks:
        assert block.series is not None
        quantity = (model.quantities[block.name].expression,)
        series = block.series
        misfit = trajectory.table(quantity, series.points, path(system.variables, series.points), values)[:, 0, 0]
        squares = (block.weights * unknowns.problem.noise[block.name].derivative(series.values)) ** 2
        squares[series.is_censored] *= 1e-6
        # Observations are pooled at the nearest of the times, which bounds the rows however long the series.
        nodes, nearest = np.unique(
            np.searchsorted((observed[1:] + observed[:-1]) / 2, series.points[:, 0]), return_inverse=True
        )
        table = trajectory.table(quantity, points[nodes * between], variables[nodes * between], values)
        table[:, 0, 0] = np.bincount(nearest, squares * (misfit - series.values)) / np.bincount(nearest, squares)
        own = [t[:, 1 : 1 + count] @ states[k] + spread_out(t, k * between) for t, k in zip(table, nodes, strict=True)]
        rows.append(np.vstack(own) * np.sqrt(np.bincount(nearest, squares))[:, None])
    return np.vstack(rows), [trajectory.table(call.arguments, points, variables, values)[..., 0].T for call in calls]


def _multipliers(unknowns: Unknowns) -> Mask:
    """Constants that multiply an unknown function. They are held, or any formula could be scaled away to nothing."""
    equations = unknowns.problem.model.equations
    return np.array([any(e.diff(symbol(p.name)).has(Call) for e in equations) for p, _ in unknowns.entries], bool)
