"""Networks to start from: a smooth fit of the data alone, and the unknowns that its derivatives suggest."""

from dataclasses import replace

import numpy as np

from pinnpoint.bases.functions import FunctionNetwork
from pinnpoint.data.domain import Box
from pinnpoint.model.model import UnknownFunction
from pinnpoint.networks.ansatz import Ansatz, build_ansatz
from pinnpoint.networks.layout import choose_perceptron, lay_out, scaled_field, within
from pinnpoint.networks.residuals import NetworkSolution
from pinnpoint.networks.state import Networks, Stage, Watcher
from pinnpoint.numerics import Floats
from pinnpoint.objective.matching import Matching, Probes
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.objective.weighting import first_levels, noise_cost
from pinnpoint.problem.placement import region_of
from pinnpoint.problem.problem import Problem
from pinnpoint.problem.settings import Search
from pinnpoint.survey.scales import Scales


def untrained(problem: Problem, scales: Scales, method: str, rng: np.random.Generator) -> Networks:
    covers = lay_out(problem, scales, method)
    perceptron = choose_perceptron(problem, scales, covers)
    unknowns = Unknowns(problem, scales)
    solutions = []
    for index, (experiment, cover) in enumerate(zip(problem.experiments, covers, strict=True)):
        field = scaled_field(problem, scales, index, cover, perceptron)
        weights = np.array([perceptron.initial(rng) for _ in cover.cells])
        soft = NetworkSolution(unknowns, within(experiment, cover.domain), field, Ansatz(), weights, np.zeros(0))
        solutions.append(hardened(soft, scales.lengths[index]))
    networks = Networks(tuple(solutions), np.zeros(0), first_levels(unknowns))
    return with_function_networks(networks, rng, trained=False)


def hardened(solution: NetworkSolution, lengths: Floats) -> NetworkSolution:
    """Untrained networks with the conditions built in, if that was asked for."""
    model = solution.unknowns.problem.model
    training = solution.unknowns.problem.training
    if training.conditions != "hard":
        return solution
    ansatz = build_ansatz(
        model, solution.experiment, np.full_like(lengths, training.ramp) if training.ramp else lengths
    )
    offsets = np.where([state in ansatz.forms for state in model.states], 0, solution.field.offsets)
    return replace(solution, ansatz=ansatz, field=replace(solution.field, offsets=offsets))


def sharpened(networks: Networks, rng: np.random.Generator) -> Networks:
    """A start for patches that may span many lengths of the data: their first neurons bend as sharply as those."""
    solutions = []
    for solution, lengths in zip(networks.solutions, networks.unknowns.scales.lengths, strict=True):
        cover = solution.field.cover
        perceptron = solution.field.perceptron
        slopes = (0.5 * cover.support(patch).size / lengths for patch in range(len(cover)))
        weights = np.array([perceptron.initial(rng, np.maximum(slope, 1)) for slope in slopes])
        solutions.append(replace(solution, weights=weights))
    return replace(networks, solutions=tuple(solutions))


def glorot(networks: Networks, rng: np.random.Generator) -> Networks:
    """The usual cold start. It takes nothing from the data but each state's size."""
    unknowns = networks.unknowns
    solutions = []
    shared = networks.shared.copy()
    sizes = [unknowns.scales.of(state) for state in unknowns.problem.model.states]
    for solution in networks.solutions:
        field = replace(solution.field, offsets=0 * solution.field.offsets, gains=0 * solution.field.gains + sizes)
        weights = np.array([field.perceptron.glorot(rng) for _ in solution.weights])
        solutions.append(replace(solution, field=field, weights=weights))
    for network in unknowns.networks.values():
        shared[len(unknowns.entries) :][network.weights] = network.extended(network.perceptron.glorot(rng))
    return replace(networks, solutions=tuple(solutions)).with_unknowns(unknowns, shared)


def with_function_networks(networks: Networks, rng: np.random.Generator, trained: bool = True) -> Networks:
    """Give each unknown function a fresh network over the range of its arguments, and draw the unknowns anew."""
    unknowns = networks.unknowns
    found = {}
    start = 0
    for name, function in unknowns.problem.model.functions.items():
        arguments = (
            arguments_of(networks, function)
            if trained
            else np.outer([-1, 1], [unknowns.scales.of(a) for a in function.calls[0]])
        )
        # Given a field's derivatives, a free function can explain any field, by an equation that holds for no other.
        is_rigid = len(unknowns.problem.model.derivative_arguments(name)) > 1
        hidden = unknowns.problem.searches.get(name, Search()).layers
        network = FunctionNetwork.over(arguments, unknowns.scales.of(name), start, is_rigid and not hidden, hidden)
        found[name] = network.rounded() if unknowns.problem.training.optimiser else network
        start = found[name].weights.stop
    unknowns = replace(unknowns, networks=found)
    return networks.with_unknowns(unknowns, unknowns.draw(rng, 0))


def smoothed(networks: Networks, rng: np.random.Generator, watch: Watcher, steps: int = 12) -> Stage:
    """Fit the data alone, and stop at the noise: beyond it the derivatives only get worse."""
    objective = networks.objective(rng)
    floor = noise_cost(networks.unknowns, objective.blocks)
    return networks.trained(objective, steps, 0.1, lambda _, now: watch(objective, now) or now.cost < floor)


def matching(networks: Networks) -> list[Matching]:
    """The equations on the smoothed field: averaged over the patches where data fill them, else at the data."""
    unknowns = networks.unknowns
    problem = networks.unknowns.problem
    parts = []
    for solution, experiment in zip(networks.solutions, problem.experiments, strict=True):
        cells = solution.field.cover.cells
        points = informed_points(solution, None)
        is_filled = np.bincount(solution.field.cover.owners(points), minlength=len(cells)) > solution.weights.shape[1]
        probes = Probes.at(points[:1500])
        # A recipe's patches may be so large that an average over one says little.
        can_average = not problem.model.is_ode and problem.model.inside is None and not problem.training.optimiser
        if can_average and is_filled.sum() > 1:
            probes = Probes.over([cell for cell, keep in zip(cells, is_filled, strict=True) if keep], problem.model)
        parts.append(Matching(unknowns, experiment, problem.measured, solution.evaluate, probes))
    return parts


def informed_points(solution: NetworkSolution, most: int | None = 1500, region: Box | None = None) -> Floats:
    """Where the data are, and so where the networks can be believed."""
    points = np.concatenate([series.points for series in solution.experiment.series])
    points = points if region is None else points[region.contains(points)]
    return points[np.random.default_rng(0).permutation(len(points))[:most]]


def arguments_of(networks: Networks, function: UnknownFunction) -> Floats:
    """The values that an unknown function's arguments take where there are data, a row for each point."""
    region = region_of(networks.unknowns.problem, function.name)
    places = [(solution, informed_points(solution, region=region)) for solution in networks.solutions]
    return np.concatenate([s.evaluate(call, points) for s, points in places if len(points) for call in function.calls])
