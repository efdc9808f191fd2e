"""The problem file, and the same keys given from Python."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pinnpoint.errors import InputError, suggest

Method = Literal["auto", "pinn", "fbpinn", "xpinn"]
OPERATORS = ("+", "*", "/", "^", "exp", "log", "sqrt", "sin", "cos", "tanh", "abs")
Column = str | int
Count = Annotated[int, Meta(ge=1, le=256)]


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """A table of the problem file."""


class Bounds(Table, frozen=True):
    min: float = -math.inf
    max: float = math.inf
    guess: float | None = None
    each: bool = False


class Data(Table, frozen=True):
    file: Any = None  # a path, or from Python the data themselves
    columns: dict[str, Column | Annotated[list[Column], Meta(min_length=1)]] = {}
    where: dict[str, Any] = {}
    noise: str | dict[str, Column] = "separate"
    each: Column | list[Column] = []
    experiments: Column | list[Column] = []
    axes: list[str] | None = None


class Training(Table, frozen=True):
    method: str = "auto"
    patches: Count | dict[str, Count] | None = None
    overlap: Annotated[float, Meta(gt=1, le=4)] | None = None
    layers: Annotated[list[Annotated[int, Meta(ge=1, le=64)]], Meta(min_length=1, max_length=8)] | None = None
    conditions: str = "soft"
    whole_field: bool = False
    physics_weight: Annotated[float, Meta(gt=0, le=1e6)] | None = None


class Search(Table, frozen=True):
    degree: Annotated[int, Meta(ge=0, le=9)] | None = None
    operators: list[str] = []
    terms: Annotated[list[str], Meta(max_length=100)] = []


class Spec(Table, frozen=True):
    equations: str | Annotated[list[str], Meta(min_length=1)]
    conditions: str | list[str] = []
    parameters: dict[str, float | Bounds] = {}
    data: Data = Data()
    domain: dict[str, tuple[float, float]] = {}
    training: Training = Training()
    functions: dict[str, Search] = {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def read_keys(path: Path) -> dict[str, Any]:
    """The keys of a problem file, with its data file's path made relative to where we are."""
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"The problem file {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. A problem file is TOML; save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    if isinstance(data := keys.get("data"), dict) and isinstance(data.get("file"), str):
        data["file"] = path.parent / data["file"]
    return keys


def check(keys: Mapping[str, Any]) -> Spec:
    _check_keys(keys, Spec, "the problem")
    for name, table in (("data", Data), ("training", Training)):
        _check_keys(keys.get(name), table, f"[{name}]")
    for name, entry in (("parameters", Bounds), ("functions", Search)):
        for key, value in entries.items() if isinstance(entries := keys.get(name), Mapping) else ():
            _check_keys(value, entry, f"[{name}.{key}]")
            _convert(value, float | Bounds if entry is Bounds else entry, f"{name}.{key}")
    spec: Spec = _convert(keys, Spec, "")
    _check_choice("training.method", spec.training.method, Method.__args__)  # type: ignore[attr-defined]
    _check_choice("training.conditions", spec.training.conditions, ("soft", "hard"))
    if isinstance(spec.data.noise, str):
        _check_choice("data.noise", spec.data.noise, ("separate", "shared", "relative"))
    if spec.data.file is None:
        raise InputError("No data are named. Set 'file' under [data].")
    for axis, (low, high) in spec.domain.items():
        if not (math.isfinite(high - low) and low < high):
            raise InputError(f"domain.{axis} = [{low:g}, {high:g}] must be two finite numbers, the lower first.")
    for name, value in spec.parameters.items():
        _check_parameter(name, value)
    return spec


def _convert(value: Any, kind: Any, path: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`", "'").partition(" - at '$")
        cause = cause.replace("Object missing required field", "The problem needs").replace("'object", "'table")
        where = (path + place.rstrip("'")).strip(".")
        raise InputError(f"{where}: {cause}." if where else f"{cause}.") from None


def _check_keys(value: Any, table: type[Table], label: str) -> None:
    for key in value if isinstance(value, Mapping) else ():
        if key in table.__struct_fields__:
            continue
        homes = {"above the first [table]": Spec, "under [data]": Data, "under [training]": Training}
        home = next((place for place, other in homes.items() if key in other.__struct_fields__), None)
        hint = f"It belongs {home}." if home else suggest(str(key), table.__struct_fields__, "keys")
        raise InputError(f"Unknown key '{key}' in {label}. {hint}")


def _check_choice(key: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{key} cannot be '{value}'. {suggest(value, choices, 'choices')}")


def _check_parameter(name: str, value: float | Bounds) -> None:
    if not isinstance(value, Bounds):
        if not math.isfinite(value):
            raise InputError(f"parameters.{name} must be a finite number.")
    elif not value.min < value.max:
        raise InputError(f"parameters.{name}: min ({value.min:g}) must be below max ({value.max:g}).")
    elif value.guess is not None and not (math.isfinite(value.guess) and value.min <= value.guess <= value.max):
        raise InputError(f"parameters.{name}: the guess ({value.guess:g}) lies outside its bounds.")
