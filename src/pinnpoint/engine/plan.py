"""The plan: which methods work on a problem, and in what order. Nothing else chooses one.

`auto` takes the cheapest method whose numerics pass their checks. Networks come last. Where they run, an integration
finishes from their answer if one can.
"""

from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from pinnpoint.discovery.refitting import Refitter
from pinnpoint.discovery.regression import regressed
from pinnpoint.discovery.rounds import discover, from_quadratics
from pinnpoint.errors import InputError
from pinnpoint.formulas.formula import Discovery
from pinnpoint.halting import Overdue, halted
from pinnpoint.inference.check import status_of
from pinnpoint.inference.fit import Fit, Trial
from pinnpoint.methods.contract import Job, Method
from pinnpoint.methods.registry import METHODS
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.settings import NETWORKS

STRUGGLING = 0.025  # a residual of the equations, against their terms, that free functions should get below
CLEARLY = 1.3  # a formula's misfit over the free function's, beyond which the formula is not kept


class Answer(NamedTuple):
    fit: Fit
    discovery: Discovery | None = None


class Plan:
    def __init__(self, job: Job, raw: bool) -> None:
        problem = job.unknowns.problem
        named = problem.training.method
        if raw and named not in ("auto", *NETWORKS):
            raise InputError(f"raw gives the networks' own answer, so it cannot go with the method {named}.")
        self.job = job
        self.notes: dict[str, tuple[str, str]] = {}  # for each method that was asked: "declined" or "tried", and why
        self.latest: Discovery | None = None  # of the trial that is being finished
        self._methods: dict[str, Method] = {}
        self._named = named
        self._networks = (
            named if named in NETWORKS else "fbpinn" if problem.model.is_ode and problem.measured else "xpinn"
        )
        self._classical = [] if raw else [name for name in METHODS if name not in NETWORKS]
        if named in self._classical:
            self._classical = [named]

    def method(self, name: str) -> Method:
        if name not in self._methods:
            module, _, kind = METHODS[name].partition(":")
            self._methods[name] = getattr(import_module(f"pinnpoint.methods.{module}"), kind)(name, self.job)
        return self._methods[name]

    def run(self) -> Answer:
        problem = self.job.unknowns.problem
        if any(search.regression for search in problem.searches.values()):
            fit = self.method(self._networks).fit(self.job.unknowns)
            assert fit.trial is not None
            return Answer(fit, regressed(self.job, fit.trial))
        if self._named in NETWORKS:
            return self._by_named_networks()
        fallback = None
        for name in self._classical:
            answer = self._by(name) if self._takes(name, self.job.unknowns) else None
            if answer is None:
                continue
            shortcoming = _shortcoming(answer)
            if not shortcoming or answer.fit.is_conclusive or halted() or self._named == name:
                return answer
            self.notes[name] = "tried", shortcoming
            is_usable = self.method(name).integrates or not (answer.discovery or answer.fit.estimate is None)
            fallback = answer if is_usable else fallback
        if self._named != "auto" and self.notes.get(self._named, ("",))[0] == "declined":
            raise InputError(f"The method {self._named} declines this problem. {self.notes[self._named][1]}")
        return self._with_functions(fallback) if problem.model.functions else self._by_networks(fallback)

    def _takes(self, name: str, unknowns: Unknowns) -> bool:
        reason = self.method(name).declines(unknowns)
        if reason:
            self.notes.setdefault(name, ("declined", reason))
        return not reason

    def _integrator(self, unknowns: Unknowns) -> Method | None:
        methods = (self.method(name) for name in self._classical)
        return next((method for method in methods if method.integrates and self._takes(method.name, unknowns)), None)

    def _by(self, name: str) -> Answer | None:
        """None where the method needs networks to give it a start."""
        method = self.method(name)
        if not self.job.unknowns.problem.model.functions:
            return Answer(method.fit(self.job.unknowns))
        self.job.progress(f"Searching for formulas: by {name}")
        first = method.linearise(None, None, {})
        found = first and discover(first, Refitter(method))
        if not found:
            self.notes[name] = "tried", "It found no formula that it could fit from the data alone."
        return self._finished(method, *found) if found else None

    def _finished(self, method: Method, trial: Trial, discovery: Discovery) -> Answer:
        self.latest = discovery
        self.job.progress.best = lambda: trial
        return Answer(method.fit(trial.unknowns, trial), discovery)

    def _by_named_networks(self) -> Answer:
        """A method on the grid may find the formulas for them, or see a field that they cannot."""
        problem = self.job.unknowns.problem
        is_free = problem.measured and not problem.training.optimiser
        is_integrable = not problem.model.functions and is_free and self._integrator(self.job.unknowns)
        for name in self._classical if is_free and not is_integrable else ():
            method = self.method(name)
            is_useful = not method.integrates and (method.outranks_networks or problem.model.functions)
            answer = self._by(name) if is_useful and self._takes(name, self.job.unknowns) else None
            if answer is None or _shortcoming(answer):
                continue
            networks = self.method(self._networks)
            if method.outranks_networks:
                return answer._replace(fit=self._after(answer.fit, networks.trial(answer.fit.unknowns, None)))
            self.notes[name] = "tried", "It found the formulas, whose constants the networks then fitted."
            return answer._replace(fit=networks.fit(answer.fit.unknowns))
        return self._with_functions(None) if problem.model.functions else self._by_networks(None)

    def _by_networks(self, failed: Answer | None) -> Answer:
        """`failed` is an earlier answer with a shortcoming. It stands unless the networks lead to a better one."""
        unknowns = self.job.unknowns
        networks = self.method(self._networks)
        integrator = self._integrator(unknowns) if unknowns.problem.measured else None
        if integrator is None:
            answer = Answer(networks.fit(unknowns))
            if failed and _shortcoming(answer):
                self.notes[networks.name] = "tried", _shortcoming(answer)
                return failed
            return answer
        begun = networks.trial(unknowns, None)
        assert begun is not None
        earlier = integrator.trial(unknowns, begun.values) if failed else begun
        fit = integrator.fit(unknowns, earlier) if earlier else None
        if fit and fit.estimate and not (failed and failed.fit.estimate and _cost(failed.fit) <= _cost(fit)):
            return Answer(self._after(fit, begun))
        if failed and failed.fit.estimate:
            self.notes[networks.name] = "tried", "Its values led the integration to nothing better."
            return failed
        self.notes[integrator.name] = "tried", "The equations could not be integrated from the networks' values."
        return Answer(networks.fit(unknowns, begun))

    def _with_functions(self, wanting: Answer | None) -> Answer:
        """Networks give each function as a curve. Formulas follow from those, unless some were found already."""
        networks = self.method(self._networks)
        curves = networks.trial(self.job.unknowns, None)
        assert curves is not None
        answer = wanting or self._from_curves(networks, curves)
        assert answer.discovery is not None
        if halted() or self._named not in ("auto", *NETWORKS) or not _is_wanting(answer):
            return answer
        free = networks.fit(curves.unknowns, curves)
        assert free.estimate is not None
        levels = (
            answer.fit.estimate.levels if answer.fit.estimate else dict.fromkeys(free.estimate.levels, float("inf"))
        )
        is_better = any(levels[name] > CLEARLY * level for name, level in free.estimate.levels.items())
        if (is_better or answer.discovery.unwieldy) and status_of(free.checks) != "not_converged":
            return answer._replace(fit=free)
        self.notes[networks.name] = "tried", "Free functions fit no better than the formulas."
        return answer

    def _from_curves(self, networks: Method, curves: Trial) -> Answer:
        integrator = self._integrator(self.job.unknowns)
        if integrator:
            refitter = Refitter(integrator)
            first = None
            if self.job.unknowns.problem.model.is_ode:
                first = networks.linearise(None, curves, {})
            elif curves.training["equation_residual"] > STRUGGLING or self._named == integrator.name:
                # Networks follow a rough initial profile badly, where the method of lines has no trouble.
                first = from_quadratics(refitter, curves)
            found = first and discover(first, refitter)
            answer = self._finished(integrator, *found) if found else None
            if answer and answer.fit.estimate:
                return answer._replace(fit=self._after(answer.fit, curves))

        first = networks.linearise(None, curves, {})
        found = first and discover(first, Refitter(networks, curves))
        if not found:  # only when time has run out, as training always ends in some fit
            raise Overdue
        trial, discovery = found
        self.latest = discovery
        integrator = self._integrator(trial.unknowns)
        finishing = integrator and integrator.trial(trial.unknowns, trial.values, expected=float("inf"))
        answer = self._finished(integrator, finishing, discovery) if integrator and finishing else None
        if answer and answer.fit.estimate:
            return answer._replace(fit=self._after(answer.fit, trial))
        return self._finished(networks, trial, discovery)

    def _after(self, fit: Fit, networks: Trial | None) -> Fit:
        """With a record of the networks that were trained for it."""
        assert networks is not None
        self.notes[networks.method] = "tried", f"The networks were trained, and {fit.method} finished the fit."
        return replace(fit, training=networks.training, history=networks.history)


def _shortcoming(answer: Answer) -> str:
    """Why another method is worth a try, if one is."""
    fit, discovery = answer
    failed = [check.detail for check in fit.checks if check.status == "not_converged"]
    if failed:
        return failed[0]
    if fit.is_imprecise:
        return "Its errors are larger than networks may achieve."
    if discovery and (_is_wanting(answer) or (discovery.mimicked and not fit.is_exhaustive)):
        return "Its formulas leave room for a free function to do better."
    return ""


def _is_wanting(answer: Answer) -> bool:
    """Whether the free functions might do clearly better than these formulas."""
    fit, discovery = answer
    if fit.estimate is None:
        return True
    misfits = fit.estimate.misfits.values()
    is_patterned = any(m.size > max(2 * m.noise, 0.005 * m.signal) and m.pattern > 0.3 for m in misfits)
    return is_patterned or bool(discovery and discovery.unwieldy)


def _cost(fit: Fit) -> float:
    """Rounded, so that a tie goes to the first."""
    assert fit.estimate is not None
    return float(f"{sum((misfit.size / misfit.signal) ** 2 for misfit in fit.estimate.misfits.values()):.2e}")
