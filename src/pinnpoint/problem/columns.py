"""Which column of the data stands for which name of the model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pinnpoint.data.source import Source
from pinnpoint.errors import InputError, suggest
from pinnpoint.model.model import Model
from pinnpoint.problem.spec import Data, listed


@dataclass(frozen=True)
class Columns:
    coordinates: dict[str, str]
    measured: dict[str, list[str]]  # replicates have several
    inputs: dict[str, str]
    deviations: dict[str, str]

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
        spellings = (name.lower(), "time") if name == "t" else (name.lower(),)
        alike = [column for column in source.names if column.lower() in spellings and column not in claimed]
        if name not in found and len(alike) == 1:
            found[name] = [source.resolve(alike[0])]
            claimed.add(alike[0])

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
    known = data.noise if isinstance(data.noise, dict) else {}
    if stray := [name for name in known if name not in measured]:
        raise InputError(f"data.noise lists '{stray[0]}', which is not measured. {suggest(stray[0], measured)}")
    return Columns(
        coordinates={axis: found[axis][0] for axis in model.coordinates if axis in found},
        measured=measured,
        inputs={name: found[name][0] for name in model.inputs},
        deviations={name: source.resolve(key) for name, key in known.items()},
    )


def lookalikes(model: Model, columns: Sequence[str]) -> list[str]:
    """Warnings about unknowns that may be slips of the keyboard for another name."""

    def plain(name: str) -> str:
        return name.lower().replace("_", "")

    unknowns = [parameter.name for parameter in model.parameters]
    named = dict.fromkeys([*model.coordinates, *model.quantities, *model.inputs, *model.fixed], "")
    others = dict.fromkeys(columns, "the column ") | named
    return [
        f"'{name}' is estimated as an unknown of its own, though it differs from {others.get(other, '')}'{other}' "
        "only by case or underscores. If they are one thing, spell them alike."
        for index, name in enumerate(unknowns)
        for other in (*unknowns[:index], *others)
        if other != name and plain(other) == plain(name)
    ]


def _either(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"any of {', '.join(names)}"
