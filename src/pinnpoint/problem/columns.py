"""Which column of the data stands for which name of the model."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import permutations

from pinnpoint.data.selection import Source, tidy
from pinnpoint.errors import InputError, suggest
from pinnpoint.model.model import Model
from pinnpoint.noise import NOISE_MODELS
from pinnpoint.noise.contract import NoiseModel
from pinnpoint.problem.spec import Data, listed


@dataclass(frozen=True)
class Columns:
    coordinates: dict[str, str]
    measured: dict[str, list[str]]  # replicates have several
    inputs: dict[str, str]
    deviations: dict[str, str]
    levels: dict[str, float]  # known standard deviations that need no column
    noise: dict[str, NoiseModel]

    @property
    def values(self) -> list[str]:
        replicates = [column for columns in self.measured.values() for column in columns]
        return list(dict.fromkeys([*replicates, *self.inputs.values(), *self.deviations.values()]))


def match_columns(model: Model, source: Source, data: Data, declared: Collection[str]) -> Columns:
    names = [*model.coordinates, *model.quantities, *model.inputs]
    for key, value in data.columns.items():
        if key not in names:
            raise InputError(f"data.columns lists '{key}', which the model does not measure. {suggest(key, names)}")
        if isinstance(value, list) and key not in model.quantities:
            raise InputError(f"data.columns.{key} must be one column: only a measured quantity has replicates.")
    found = {name: [source.resolve(key) for key in listed(keys)] for name, keys in data.columns.items()}
    claimed = {column for columns in found.values() for column in columns}
    for name in names:
        if name not in found and name in source.names and (name not in claimed or name in model.inputs):
            found[name] = [source.resolve(name)]
    claimed |= {*found, *declared}
    for name in (*model.coordinates, *model.states):
        if name not in found and (alike := spelled_like(name, [c for c in source.names if c not in claimed])):
            found[name] = [source.resolve(alike)]
            claimed.add(alike)

    offer = f"The data have: {', '.join(source.names[:30])}."
    measured = {name: found[name] for name in model.quantities if name in found}
    if not measured:
        raise InputError(
            f"{source.label} has no column for {_either(list(model.quantities))}. {offer} "
            f'Say which is measured: columns = {{ {model.states[0]} = "..." }} under [data].'
        )
    for axis in model.coordinates:
        if axis not in found and not all(axis in model.quantities[name].place for name in measured):
            raise InputError(
                f"{source.label} has no column for the coordinate {axis}. {offer} Name it with "
                f'columns = {{ {axis} = "..." }} under [data] or, if {axis} is a constant, list it under [parameters].'
            )
    deviations, levels, noise = _noise(data, source, measured, {c for own in found.values() for c in own})
    columns = Columns(
        coordinates={axis: found[axis][0] for axis in model.coordinates if axis in found},
        measured=measured,
        inputs={name: found[name][0] for name in model.inputs},
        deviations=deviations,
        levels=levels,
        noise=noise,
    )
    groups = {key: [source.resolve(name) for name in listed(getattr(data, key))] for key in ("each", "experiments")}
    _check_roles(columns, groups)
    return columns


def _noise(
    data: Data, source: Source, measured: Collection[str], taken: Collection[str]
) -> tuple[dict[str, str], dict[str, float], dict[str, NoiseModel]]:
    """The columns of standard deviations, the known levels, and a model for every quantity.

    A whole number is a column's position if that column has no other use, and otherwise a level.
    """
    if isinstance(data.noise, str):
        return {}, {}, dict.fromkeys(measured, NOISE_MODELS[data.noise])
    given = data.noise if isinstance(data.noise, dict) else dict.fromkeys(measured, data.noise)
    deviations = {}
    levels = {}
    models = dict.fromkeys(measured, NOISE_MODELS["auto"])
    for name, value in given.items():
        if name not in measured:
            raise InputError(f"data.noise lists '{name}', which is not measured. {suggest(name, measured)}")
        models[name] = NOISE_MODELS["separate"]
        is_position = isinstance(value, int) and value <= len(source.names) and source.resolve(value) not in taken
        if not isinstance(value, str) and not is_position:
            levels[name] = float(value)
        elif not isinstance(value, str):
            deviations[name] = source.resolve(int(value))
        elif tidy(value) in source.names:
            deviations[name] = source.resolve(value)
        elif value in NOISE_MODELS:
            models[name] = NOISE_MODELS[value]
        elif get_close_matches(value.lower(), NOISE_MODELS, cutoff=0.75):
            raise InputError(f"data.noise.{name}: '{value}' is no column or model. {suggest(value, NOISE_MODELS)}")
        else:
            deviations[name] = source.resolve(value)
    return deviations, levels, models


def spelled_like(name: str, columns: Sequence[str]) -> str | None:
    """The one column that differs from the name only in case, or that calls t time."""
    alike = [column for column in columns if column.lower() in (name.lower(), "time" if name == "t" else None)]
    return alike[0] if len(alike) == 1 else None


def lookalikes(model: Model, columns: Columns, available: Sequence[str]) -> list[str]:
    """Warnings about names that may be slips of the keyboard."""
    unknowns = [parameter.name for parameter in model.parameters]
    others = {column: f"the column '{column}'" for column in available}
    others |= {n: f"'{n}'" for n in ("pi", *model.coordinates, *model.quantities, *model.inputs, *model.fixed)}
    alike: dict[str, list[str]] = {}
    for name in others:
        alike.setdefault(_plain(name), []).append(name)
    products = {a + b: f"{a}*{b}" for a, b in permutations(model.states, 2)}
    derivative = re.compile(rf"({'|'.join(map(re.escape, model.states))})_*([txyzTXYZ]+|rr)")
    warnings = []
    for name in unknowns:
        lead = f"'{name}' is estimated as an unknown of its own, though it"
        twins = alike.setdefault(_plain(name), [])
        warnings += [
            f"{lead} differs from {others.get(other, repr(other))} only by case, accents or underscores. "
            "If they are one thing, spell them alike."
            for other in twins
            if other != name
        ]
        twins.append(name)
        if name in products:
            warnings.append(f"{lead} may be meant as the product {products[name]}.")
        elif match := derivative.fullmatch(name):
            warnings.append(f"{lead} looks like a derivative. Those are written as {match[1]}_t or {match[1]}_xx.")
    used = {*columns.coordinates.values(), *columns.values}
    return warnings + [
        f"'{name}' is taken as not measured. If the column '{column}' measures it, say so in data.columns."
        for name in model.quantities
        if name not in columns.measured
        for column in alike[_plain(name)]
        if column in available and column not in used
    ]


def _check_roles(columns: Columns, groups: dict[str, list[str]]) -> None:
    """A coordinate or a measurement has its column to itself. Inputs, deviations and labels may share theirs."""
    own = [(column, f"the coordinate {axis}") for axis, column in columns.coordinates.items()]
    own += [(column, f"a measurement of {name}") for name, found in columns.measured.items() for column in found]
    shared = [(column, f"the input {name}") for name, column in columns.inputs.items()]
    shared += [(column, f"the standard deviation of {name}") for name, column in columns.deviations.items()]
    shared += [(column, f"a label in data.{key}") for key, found in groups.items() for column in found]
    roles: dict[str, str] = {}
    for index, (column, role) in enumerate([*own, *shared]):
        if column in roles:
            hint = f" To estimate {column}, list it under [parameters]." if column in columns.inputs else ""
            raise InputError(f"The column '{column}' is used as {roles[column]} and again as {role}.{hint}")
        if index < len(own):
            roles[column] = role
    both = [column for column in groups["each"] if column in groups["experiments"]]
    if both:
        raise InputError(f"The column '{both[0]}' is in both data.each and data.experiments. Choose one.")


def _plain(name: str) -> str:
    return "".join(
        c for c in unicodedata.normalize("NFKD", name).casefold() if c != "_" and not unicodedata.combining(c)
    )


def _either(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"any of {', '.join(names)}"
