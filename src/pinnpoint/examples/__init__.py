"""Worked examples: a commented problem file and data simulated from known values."""

from dataclasses import dataclass
from pathlib import Path

from pinnpoint.errors import InputError, suggest


@dataclass(frozen=True)
class Example:
    summary: str
    builder: str  # a function in `problems`, by name, so that listing examples does not load NumPy


EXAMPLES = {
    "growth": Example("One ODE: the carrying capacity of a growing population", "growth"),
    "competition": Example("Two ODEs: five rates of competing species, by FBPINN", "competition"),
    "allen-cahn": Example("A 2-D PDE: the formula of an unknown reaction term, by X-PINN", "allen_cahn"),
    "epidemic": Example("Epidemics: an outbreak's rates, with the susceptible never counted", "epidemic"),
    "drug": Example("Pharmacokinetics: absorption and elimination, fitted for each of six subjects", "drug"),
    "enzyme": Example("Chemical kinetics: an unknown rate law, from four runs fitted jointly", "enzyme"),
    "heated-rod": Example("Heat conduction: a rod's diffusivity and heat loss, from five thermocouples", "heated_rod"),
}


def write(name: str, folder: Path) -> Path:
    """Write an example into `folder` and return its problem file. Nothing is ever overwritten."""
    if name not in EXAMPLES:
        raise InputError(f"There is no example named '{name}'. {suggest(name, EXAMPLES, 'examples')}")
    from pinnpoint.examples import problems

    files = {folder / file: content for file, content in getattr(problems, EXAMPLES[name].builder)().items()}
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} already exists and differs from the example's. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write the example to {error.filename or folder}: {error.strerror}.") from error
    return folder / "problem.toml"
