"""A fitted problem posed again with nothing unknown, so that it can be solved under other conditions."""

import re
from typing import Any

import sympy as sp

from pinnpoint.errors import InputError
from pinnpoint.model.grammar import parse_all
from pinnpoint.model.model import UnknownFunction
from pinnpoint.problem.spec import listed
from pinnpoint.results.equations import fill_in
from pinnpoint.results.result import Result


def keys_of_fitted(result: Result, conditions: Any) -> dict[str, Any]:
    """The keys of a problem file. `conditions`, unless None, take the place of those of the fit."""
    given = result.problem
    if given is None or given["data"].get("each"):
        raise InputError("Each group has its own equations. Give result.groups[i].equations, conditions and a domain.")
    curves = [name for name, function in result.functions.items() if function.sympy is None]
    if curves:
        raise InputError(f"{curves[0]} has no formula, so the equations cannot be written out and solved.")
    predictor = (result.groups or [result])[0]._solved()
    formulas = {
        name: (UnknownFunction(name, (*function.arguments,), ()), [*sp.Add.make_args(function.sympy)])
        for name, function in result.functions.items()
    }

    def filled(key: str, noun: str) -> list[str]:
        return [fill_in(line, {}, formulas) for line in parse_all(listed(given.get(key, [])), noun)]

    keys = {"equations": filled("equations", "equation")}
    keys["conditions"] = filled("conditions", "condition") if conditions is None else conditions
    inside = given.get("inside", given.get("domain", {}).get("inside", []))
    texts = (str(text) for value in (*keys.values(), inside) for text in listed(value))
    words = set(re.findall(r"\w+", " ".join(texts)))
    values = predictor.model.fixed | {name: found.value for name, found in result.parameters.items()}
    box = predictor.unknowns.problem.experiments[predictor.index].domain
    ranges = zip(predictor.model.coordinates, box.low.tolist(), box.high.tolist(), strict=True)
    return keys | {
        "parameters": {
            name: value for name, value in values.items() if name in words - set(predictor.model.quantities)
        },
        "domain": {axis: [low, high] for axis, low, high in ranges} | {"inside": inside},
    }
