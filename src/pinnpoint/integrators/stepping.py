"""Time stepping by LSODA, which turns to a stiff method when it must. It restarts at every switch.

The range is cut at the switches in time, and steps are kept short across narrow pulses. A switch in a state is found
as it is crossed.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from pinnpoint.halting import check_overdue
from pinnpoint.numerics import Floats
from pinnpoint.objective.unknowns import Unknowns
from pinnpoint.problem.features import Features
from pinnpoint.problem.mesh import rounding

# A trial of a search is given up beyond these. Any other integration may go on far longer.
EVALUATIONS = 20_000  # for every ten lengths of the data
EVALUATIONS_PER_CELL = 600  # for every cell of the forcing
RUNAWAY = 1e8  # times a variable's natural size
PATIENCE, OVERFLOW = 100, 1e100
RESTART_COST = 100  # a restart counts as so many cells
SWITCH_COST = 50  # a switch in a state counts as so many evaluations
RUNS_AWAY = "runs away"


class Guards(NamedTuple):
    """Functions of the state that stay above their floors until something switches."""

    at: Callable[[Floats, float], tuple[Floats, Floats]]  # their values and rates
    floors: Floats
    is_peak: Sequence[bool]  # the middle of a narrow, smooth feature, where the equations do not change


class Dynamics:
    """What is integrated. The defaults suit equations with no switch in a state."""

    rates: Callable[[Floats, float], Any]
    jacobian: Callable[[Floats, float], Floats] | None = None  # in LAPACK's packed form, if there is a band
    band: int | None
    rtol: float
    atol: Floats

    def restart(self, values: Floats, before: float, after: float, motion: Floats) -> Floats:
        """The values beyond a break in time, which lies between two times and moves with the constants by `motion`."""
        return values

    def guards(self, values: Floats, time: float) -> Guards | None:
        return None

    def switch(self, guard: int, values: Floats, time: float) -> Floats:
        """The values once a guard has reached its floor."""
        raise NotImplementedError


class Path(NamedTuple):
    values: Floats  # a row for each time, NaN from where the integration failed
    failure: str = ""


class _Failure(Exception):
    pass


class Stepper:
    def __init__(self, unknowns: Unknowns, index: int, driving: Sequence[sp.Expr], sizes: Floats) -> None:
        experiment = unknowns.problem.experiments[index]
        self.features = Features(driving, unknowns.problem.model, experiment, 0)
        self._axis = unknowns.problem.model.coordinates[0]
        self._sizes = sizes
        lengths = experiment.domain.size[0] / unknowns.scales.lengths[index][0]
        self._budget = EVALUATIONS * max(1, min(lengths, max(map(len, experiment.series), default=np.inf)) / 10)

    def run(
        self,
        dynamics: Dynamics,
        first: Floats,
        start: float,
        times: Floats,
        constants: Floats,
        is_trial: bool,
        copies: Floats | None = None,
    ) -> Path:
        """The values at `times`, which lead away from the start.

        The first row of `first` is the solution itself, and any others ride along. `copies` are changes of the
        constants for which those rows are solutions, each with its own times of switching.
        """
        values = np.full((len(times), first.size), np.nan)
        shape = (len(times), *first.shape)
        if not len(times):
            return Path(values.reshape(shape))
        if not np.isfinite(first).all():
            return Path(values.reshape(shape), "The conditions at the start have no finite solution.")
        mesh = self.features.mesh(constants, *sorted((start, float(times[-1]))))
        mesh = mesh.simplified(RESTART_COST) if len(mesh.widths) > 1 else mesh
        edges = mesh.edges
        if copies is not None:
            moved = (edges + copies @ mesh.motion.T)[:, mesh.is_break]
            edges = np.unique(np.clip(np.append(edges, moved), edges[0], edges[-1]))
        ends = edges[1:] if times[-1] >= start else edges[-2::-1]
        scale = (np.maximum(self._sizes, np.abs(first[0]))).ravel()
        run = _Run(
            dynamics,
            budget=(self._budget + EVALUATIONS_PER_CELL * mesh.counts.sum()) * (1 if is_trial else PATIENCE),
            ceiling=scale * (RUNAWAY if is_trial else OVERFLOW),
            direction=1.0 if times[-1] >= start else -1.0,
            margin=rounding(edges[0], edges[-1]) if self.features.is_present else -np.inf,
            origin=start,
        )
        state = first.ravel()
        done = 0
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            try:
                for end in ends.tolist():
                    if done or run.origin != start:
                        place = np.flatnonzero(mesh.edges == run.origin)
                        step = run.direction * run.margin
                        state = dynamics.restart(state, run.origin - step, run.origin + step, mesh.motion[place].sum(0))
                    count = int((run.direction * times).searchsorted(run.direction * end, "right"))
                    piece = min(mesh.edges.searchsorted((run.origin + end) / 2, "right"), len(mesh.widths)) - 1
                    state = run.advance(state, end, times[done:count], values[done:count], mesh.widths[piece], is_trial)
                    done = count
            except _Failure as failure:
                text = f"The solution could not be followed beyond {self._axis} = {run.reached:.9g}: it {failure}."
                return Path(values.reshape(shape), text)
        return Path(values.reshape(shape))


@dataclass
class _Run:
    """One integration. Its clock starts at zero on each piece, so that a far origin costs no digits."""

    dynamics: Dynamics
    budget: float
    ceiling: Floats
    direction: float
    margin: float
    origin: float
    length: float = 0.0
    calls: int = 0
    elapsed: float = 0.0  # at the last step that is known to be good

    @property
    def reached(self) -> float:
        return self.origin + self.direction * self.elapsed

    def advance(self, state: Floats, end: float, times: Floats, into: Floats, width: float, is_trial: bool) -> Floats:
        """The state at the end of a piece. The values at `times` are written `into` an array."""
        self.length = abs(end - self.origin)
        self.elapsed = 0.0
        clock = np.abs(times - self.origin)
        into[clock == 0] = state
        if self.length:
            guards = self.dynamics.guards(state, self._time(0))
            path = None if guards else self._at_once(state, clock, width / 2, is_trial)
            if path is None:
                state = self._step_by_step(state, clock, into, width / 2, guards)
            else:
                into[:] = path[1:-1]
                state = path[-1]
        self.origin = end
        return state

    def _time(self, elapsed: float) -> float:
        """Held a little inside the piece, so that a step at either end has its inner value."""
        if elapsed < self.margin:
            elapsed = self.margin
        elif elapsed > self.length - self.margin:
            elapsed = self.length - self.margin
        return self.origin + self.direction * elapsed

    def _rates(self, values: Floats, elapsed: float) -> Any:
        self.calls += 1
        if not self.calls % 32:
            check_overdue()
            if self.calls > self.budget:
                raise _Failure("changes too quickly to be followed")
            self._check(values)
        if self.direction < 0:
            return np.negative(self.dynamics.rates(values, self._time(elapsed)))
        return self.dynamics.rates(values, self.origin + elapsed if self.margin < 0 else self._time(elapsed))

    def _jacobian(self, values: Floats, elapsed: float) -> Floats:
        assert self.dynamics.jacobian is not None
        return self.direction * self.dynamics.jacobian(values, self._time(elapsed))

    def _check(self, values: Floats) -> None:
        own = np.abs(values[: len(self.ceiling)])
        if not np.all(own < self.ceiling):
            raise _Failure("is undefined" if np.isnan(own).any() else RUNS_AWAY)

    def _at_once(self, state: Floats, clock: Floats, longest: float, is_trial: bool) -> Floats | None:
        """The quick way. It cannot tell how far it came, so a failure that matters is left to the slow way."""
        from scipy.integrate import ODEintWarning, odeint

        dynamics = self.dynamics
        warnings.simplefilter("error", ODEintWarning)
        try:
            path: Floats = odeint(
                self._rates,
                state,
                np.concatenate([[0.0], clock, [self.length]]),
                Dfun=self._jacobian if dynamics.jacobian else None,
                ml=dynamics.band,
                mu=dynamics.band,
                rtol=dynamics.rtol,
                atol=dynamics.atol,
                tcrit=[self.length] if self.margin > 0 else None,
                hmax=longest if longest < np.inf else 0.0,
                mxstep=10**8,
            )
            if np.isfinite(path).all():
                return path
        except (ArithmeticError, ValueError, ODEintWarning, _Failure):
            pass
        if is_trial:
            raise _Failure("is lost")
        self.budget = self.calls + min(self.calls, self.budget / 10) + EVALUATIONS
        return None

    def _step_by_step(
        self, state: Floats, clock: Floats, into: Floats, longest: float, guards: Guards | None
    ) -> Floats:
        bound = self.length
        has_approached = False
        try:
            while self.elapsed < self.length:
                state, guard, crossing = self._until_switch(state, bound, clock, into, longest, guards, has_approached)
                has_approached = crossing > self.elapsed or guard is None
                bound = crossing if crossing > self.elapsed else self.length
                if guard is not None and not has_approached:
                    self.calls += SWITCH_COST
                    state = self.dynamics.switch(guard, state, self._time(self.elapsed))
                    guards = self.dynamics.guards(state, self._time(self.elapsed))
        except OverflowError:
            raise _Failure(RUNS_AWAY) from None
        except (ArithmeticError, ValueError):
            raise _Failure("is undefined") from None
        into[clock == self.length] = state
        return state

    def _until_switch(
        self,
        state: Floats,
        bound: float,
        clock: Floats,
        into: Floats,
        longest: float,
        guards: Guards | None,
        has_approached: bool,
    ) -> tuple[Floats, int | None, float]:
        """The state at the bound or at the first crossing, with the guard and the time of that.

        A step across a narrow peak has not seen it. The state is then that before the step, to be taken again.
        """
        from scipy.integrate import LSODA

        warnings.filterwarnings("ignore", "lsoda")  # `run` reports the failure, and restores the filters
        dynamics = self.dynamics
        since = self.elapsed
        solver = LSODA(
            lambda own, values: self._rates(values, since + own),
            0.0,
            state,
            bound - since,
            max_step=longest,
            rtol=dynamics.rtol,
            atol=dynamics.atol,
            jac=(lambda own, values: self._jacobian(values, since + own)) if dynamics.jacobian else None,
            lband=dynamics.band,
            uband=dynamics.band,
        )
        row = int(np.searchsorted(clock, since))
        before = guards and guards.at(state, self._time(since))
        while solver.status == "running":
            if solver.step() or solver.t == solver.t_old:
                raise _Failure(RUNS_AWAY if np.any(np.abs(state) > self.ceiling.max() * 1e-94) else "is singular")
            self._check(solver.y)
            guard = None
            reached = solver.t
            if guards and before:
                after = guards.at(solver.y, self._time(since + reached))
                guard, reached = self._first_crossing(solver, since, guards, before, after)
                before = after
                if (
                    guard is not None
                    and guards.is_peak[guard]
                    and not has_approached
                    and since + reached > self.elapsed
                ):
                    return state, guard, since + reached
            state = solver.y if guard is None else solver.dense_output()(reached)
            self.elapsed = bound if guard is None and solver.status == "finished" else since + reached
            if row < len(clock) and clock[row] <= self.elapsed:
                stop = int(np.searchsorted(clock, self.elapsed, "right"))
                into[row:stop] = solver.dense_output()(clock[row:stop] - since).T
                row = stop
            if guard is not None:
                return state, guard, self.elapsed
        return state, None, self.elapsed

    def _first_crossing(
        self, solver: Any, since: float, guards: Guards, before: tuple[Floats, Floats], after: tuple[Floats, Floats]
    ) -> tuple[int | None, float]:
        """In the solver's last step. A guard may also dip below its floor and come back."""
        from scipy.optimize import brentq

        fall = self.direction * before[1] * (solver.t - solver.t_old)
        may_dip = (before[0] + 2 * fall < guards.floors) & (self.direction * after[1] > 0)
        suspects = np.flatnonzero((after[0] < guards.floors) | may_dip)
        if not len(suspects):
            return None, solver.t
        path = solver.dense_output()

        def guard_at(own: float, guard: int, order: int) -> float:
            found = guards.at(path(own), self._time(since + own))[order][guard]
            return float(self.direction * found if order else found - guards.floors[guard])

        crossings = []
        precision = {"xtol": 1e-15 * solver.t + 1e-300, "disp": False}
        for guard in suspects.tolist():
            end = solver.t
            if guard_at(end, guard, 0) >= 0 and guard_at(solver.t_old, guard, 1) < 0 < guard_at(end, guard, 1):
                end = brentq(guard_at, solver.t_old, end, (guard, 1), **precision)
            if guard_at(end, guard, 0) < 0:
                is_inside = guard_at(solver.t_old, guard, 0) > 0
                root = brentq(guard_at, solver.t_old, end, (guard, 0), **precision) if is_inside else solver.t_old
                crossings.append((root, guard))
        root, first = min(crossings, default=(solver.t, None))
        return first, root
