"""The problem file, and the same keys given from Python."""

import math
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta

from pinnpoint.errors import InputError, suggest
from pinnpoint.noise import NOISE_MODELS
from pinnpoint.problem.settings import Search, Section, Training, check_choice, check_search, check_training

_KINDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}
_ADVICE = {"training.conditions": ' It is "soft" or "hard"; the conditions themselves belong above the first [table].'}

Column = str | int


class Bounds(Section, frozen=True):
    min: float = -math.inf
    max: float = math.inf
    guess: float | None = None
    each: bool = False
    prior: str | None = None


class Data(Section, frozen=True):
    file: Any = None  # a path, or from Python the data themselves
    sheet: Column | None = None  # of a workbook, by name or position
    columns: dict[str, Column | Annotated[list[Column], Meta(min_length=1)]] = {}
    where: dict[str, Any] = {}
    noise: str | float | dict[str, str | int | float] = "auto"
    each: Column | list[Column] = []
    experiments: Column | list[Column] = []
    axes: list[str] | None = None


class Spec(Section, frozen=True):
    equations: str | Annotated[list[str], Meta(min_length=1)]
    conditions: str | list[str] = []
    parameters: dict[str, float | Bounds] = {}
    data: Data = Data()
    domain: dict[str, tuple[float, float]] = {}
    inside: str | list[str] = []  # a problem file has it under [domain]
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
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    data = keys.get("data")
    if isinstance(data, dict) and isinstance(data.get("file"), str):
        if "\0" in data["file"]:
            raise InputError("data.file holds a null character.")
        data["file"] = path.parent / data["file"]
    return keys


def check(keys: Mapping[str, Any]) -> Spec:
    domain = keys.get("domain")
    if isinstance(domain, Mapping) and "inside" in domain:
        _convert(domain["inside"], str | list[str], "domain.inside")
        keys = {"inside": domain["inside"], **keys, "domain": {k: v for k, v in domain.items() if k != "inside"}}
    if isinstance(keys.get("data"), str):
        raise InputError('data is a table. Write [data], and under it file = "...".')
    spec: Spec = _convert(keys, Spec, "")
    check_training(spec.training)
    if isinstance(spec.data.noise, str):
        check_choice("data.noise", spec.data.noise, tuple(NOISE_MODELS))
    for level in spec.data.noise.values() if isinstance(spec.data.noise, dict) else [spec.data.noise]:
        if not isinstance(level, str) and not 0 < level < 1e300:
            raise InputError("data.noise: a known standard deviation must be a finite number above 0.")
    for axis, (low, high) in spec.domain.items():
        if not (math.isfinite(high - low) and low < high):
            raise InputError(f"domain.{axis} = [{low:g}, {high:g}] must be two finite numbers, the lower first.")
    for name, search in spec.functions.items():
        check_search(name, search)
    for name, value in spec.parameters.items():
        _check_parameter(name, value)
        if isinstance(value, Bounds) and value.each and not (spec.data.experiments or spec.data.each):
            raise InputError(f"parameters.{name} has each = true, but data.experiments names no column.")
    return spec


def _convert(value: Any, kind: Any, path: str) -> Any:
    """From the leaves up, so that an error names its key in full."""
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    for option in options if isinstance(value, Mapping) else ():
        for key, item in value.items():
            if get_origin(option) is dict:
                _convert(item, get_args(option)[1], f"{path}.{key}")
            elif isinstance(option, type) and issubclass(option, Section):
                _check_key(key, option, f"[{path}]" if path else "the problem")
                _convert(item, get_type_hints(option, include_extras=True)[key], f"{path}.{key}".lstrip("."))
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause = str(error).partition(" - at `")[0].replace("Object missing required field", "The problem needs")
        cause = re.sub(r"`(.*?)`", lambda match: _in_words(match[1]), cause)
        raise InputError(f"{path}: {cause}.{_ADVICE.get(path, '')}" if path else f"{cause}.") from None


def _in_words(kinds: str) -> str:
    return " or ".join(_KINDS.get(kind, f"'{kind}'") for kind in kinds.split(" | ") if kind != "null") or "nothing"


def _check_key(key: object, table: type[Section], label: str) -> None:
    if key not in table.__struct_fields__:
        homes = {"above the first [table]": Spec, "under [data]": Data, "under [training]": Training}
        home = next((place for place, other in homes.items() if key in other.__struct_fields__), None)
        hint = f"It belongs {home}." if home else suggest(str(key), table.__struct_fields__, "keys")
        raise InputError(f"Unknown key '{key}' in {label}. {hint}")


def _check_parameter(name: str, value: float | Bounds) -> None:
    if not isinstance(value, Bounds):
        if not math.isfinite(value):
            raise InputError(f"parameters.{name} must be a finite number.")
    elif not value.min < value.max:
        raise InputError(f"parameters.{name}: min ({value.min:g}) must be below max ({value.max:g}).")
    elif value.guess is not None and not (math.isfinite(value.guess) and value.min <= value.guess <= value.max):
        raise InputError(f"parameters.{name}: the guess ({value.guess:g}) lies outside its bounds.")
