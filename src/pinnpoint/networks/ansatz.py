"""Hard conditions: a state is G + Φ·N, where G meets the conditions, Φ vanishes on them, and N is the networks'."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import sympy as sp

from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import Call, differentiate, partials, symbol, unpack
from pinnpoint.model.model import Model
from pinnpoint.numerics import Floats
from pinnpoint.problem.problem import Experiment


@dataclass(frozen=True, eq=False)
class Ansatz:
    forms: dict[str, sp.Expr] = field(default_factory=dict)  # in these, a state's symbol means the networks' output
    met: frozenset[int] = frozenset()  # which of the experiment's conditions need no residual

    def __call__(self, expression: sp.Expr) -> sp.Expr:
        """The expression in terms of the networks' outputs."""
        replaced = {}
        for partial in partials([expression], self.forms):
            state, axes = unpack(partial)
            replaced[partial] = self.forms[state]
            for axis in axes:
                replaced[partial] = differentiate(replaced[partial], axis, [state])
        return expression.xreplace(replaced)


def build_ansatz(model: Model, experiment: Experiment, lengths: Floats) -> Ansatz:
    """Build in every condition that gives a state's value on a whole face. The others stay soft."""
    forms = {}
    met = set()
    values = [_value(model, experiment, expression, face) for expression, face, _ in experiment.conditions(model)]
    for state in model.states:
        lift = sp.S.Zero
        vanishing = sp.S.One
        done = list[tuple[sp.Symbol, float, sp.Expr]]()
        for index, axis in enumerate(map(symbol, model.coordinates)):
            faces = {
                found[2]: (number, found[3])
                for number, found in enumerate(values)
                if found and found[:2] == (state, index) and _compatible(found[3], axis, found[2], done)
            }
            gaps = {place: value - lift.subs(axis, place) for place, (_, value) in faces.items()}
            for place, (number, value) in faces.items():
                lift += gaps[place] * sp.Mul(*((axis - other) / (place - other) for other in faces if other != place))
                vanishing *= sp.tanh((axis - place) / float(lengths[index]))
                done.append((axis, place, value))
                met.add(number)
        if done:
            forms[state] = lift + vanishing * symbol(state)
    return Ansatz(forms, frozenset(met))


def _value(
    model: Model, experiment: Experiment, expression: sp.Expr, face: Box
) -> tuple[str, int, float, sp.Expr] | None:
    """A condition as its state, axis, place and smooth value, if it is of that kind."""
    constants = {symbol(n): float(p.values[0]) for n, p in experiment.profiles.items() if len(p.values) == 1}
    expression = expression.xreplace(constants)
    involved = partials([expression], {*model.states, *model.inputs})
    closed = np.flatnonzero(face.size == 0)
    if len(closed) != 1 or face.is_partial or len(involved) != 1 or involved[0].name not in model.states:
        return None
    index = int(closed[0])
    factor = expression.diff(involved[0])
    if not factor.is_number or expression.has(Call, sp.Heaviside, sp.sign, sp.Abs, sp.Min, sp.Max):
        return None
    place = float(face.low[index])
    value = -expression.subs({involved[0]: 0, symbol(model.coordinates[index]): place}) / factor
    return involved[0].name, index, place, value


def _compatible(
    value: sp.Expr, axis: sp.Symbol, place: float, done: Sequence[tuple[sp.Symbol, float, sp.Expr]]
) -> bool:
    """Whether a face's value agrees with those already built in where they meet. No smooth G exists if not."""
    for other_axis, other_place, other in done:
        gap = (value - other).subs({axis: place, other_axis: other_place})
        probe = {s: 0.37 + 0.11 * k for k, s in enumerate(sorted(gap.free_symbols, key=str))}
        if other_axis != axis and not abs(complex(gap.subs(probe))) < 1e-9:
            return False
    return True
