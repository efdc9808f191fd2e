"""What a problem asks of a method. A method declines any trait that it does not list, so none is ignored in silence."""

from enum import Enum

from pinnpoint.model.calculus import Call
from pinnpoint.problem.problem import Problem


class Trait(Enum):
    """Each value completes "It does not take ..."."""

    DATA = "a fit to data"
    FORWARD = "a problem with nothing unknown"
    ODE = "an ODE"
    PDE = "a PDE"
    FUNCTIONS = "unknown functions"
    EXPERIMENTS = "several experiments"
    CARVED = "a carved domain"
    HIDDEN = "states that are not measured, or measurements of other quantities"
    STATED_NOISE = "stated standard deviations"
    TRANSFORMED_NOISE = "noise that is not additive"
    CENSORED = "censored values"
    PRIORS = "priors"
    UNKNOWN_CONDITIONS = "unknowns in the conditions"
    PER_PATCH = "a function for each subdomain"


def traits_of(problem: Problem) -> list[Trait]:
    model = problem.model
    series = [own for experiment in problem.experiments for own in experiment.series]
    present = {
        Trait.DATA: bool(series),
        Trait.FORWARD: not series,
        Trait.ODE: model.is_ode,
        Trait.PDE: not model.is_ode,
        Trait.FUNCTIONS: bool(model.functions),
        Trait.EXPERIMENTS: len(problem.experiments) > 1,
        Trait.CARVED: model.inside is not None,
        Trait.HIDDEN: bool(series) and set(problem.measured) != set(model.states),
        Trait.STATED_NOISE: any(own.deviations is not None for own in series),
        Trait.TRANSFORMED_NOISE: not all(noise.is_additive for noise in problem.noise.values()),
        Trait.CENSORED: any(own.censoring is not None for own in series),
        Trait.PRIORS: any(parameter.prior for parameter in model.parameters),
        Trait.UNKNOWN_CONDITIONS: any(c.expression.has(*model.constants, Call) for c in model.conditions),
        Trait.PER_PATCH: any(search.per_patch for search in problem.searches.values()),
    }
    return [trait for trait, is_present in present.items() if is_present]
