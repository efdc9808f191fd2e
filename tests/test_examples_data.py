"""The examples' simulators against exact solutions, and the files that they write."""

import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pinnpoint
from pinnpoint import examples
from pinnpoint.errors import InputError
from pinnpoint.examples import datasets
from pinnpoint.examples.simulate import solve_periodic

ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)


def test_growth_follows_the_logistic_curve() -> None:
    data = datasets.growth(np.random.default_rng(0), {"C": 1.0})
    assert_allclose(data["u"], 1 / (1 + 99 * np.exp(-data["t"])), rtol=1e-9)


@pytest.mark.parametrize("shape", [(9,), (8, 6), (8, 6, 7)])
def test_each_state_of_a_system_diffuses_at_its_own_rate(shape: tuple[int, ...]) -> None:
    periods = np.array([3.0, 4.0, 5.0][: len(shape)])
    wave = np.sin(2 * np.pi * sum(index / size for index, size in zip(np.indices(shape), shape, strict=True)))
    diffusivities = np.array([0.1, 0.3])
    field = solve_periodic(
        np.stack([wave, wave]),
        list(periods),
        lambda *k: -np.multiply.outer(diffusivities, sum(axis**2 for axis in k)),
        lambda u: 0.5 * u,
        interval=1,
        frames=2,
        substeps=50,
    )
    gain = np.exp(0.5 - diffusivities * np.sum((2 * np.pi / periods) ** 2))
    assert_allclose(field[-1], np.multiply.outer(gain, wave), atol=1e-8)


def test_the_spectral_solver_is_fourth_order_on_a_drifting_cubic_reaction() -> None:
    # u_t = -u_x + u - u^3 carries the solution of u' = u - u^3 along x.
    origin = 0.5 + 0.1 * np.sin(ANGLES - 1)
    exact = origin / np.sqrt(origin**2 + (1 - origin**2) * np.exp(-2))

    def error(substeps: int) -> float:
        start = 0.5 + 0.1 * np.sin(ANGLES)
        field = solve_periodic(
            start, [2 * np.pi], lambda k: 1 - 1j * k, lambda u: -(u**3), interval=1, frames=2, substeps=substeps
        )
        return np.abs(field[-1] - exact).max()

    assert error(40) < 1e-7
    assert error(20) / error(40) == pytest.approx(16, rel=0.2)


def test_the_allen_cahn_example_satisfies_its_equation(tmp_path: Path) -> None:
    problem = tomllib.loads(examples.write("allen-cahn", tmp_path).read_text())
    with np.load(tmp_path / problem["data"]["file"]) as data:
        field, step = data["u"], data["t"][1]
    assert field.shape == (101, 100, 100)
    u, k = field[30], 2 * np.pi * np.fft.fftfreq(100)
    u_t = np.tensordot([1, -8, 0, 8, -1], field[28:33], 1) / (12 * step)
    lap = np.fft.ifft2(-np.add.outer(k**2, k**2) * np.fft.fft2(u)).real
    assert_allclose(u_t, lap + u - u**3, atol=1e-3 * u_t.std())


@pytest.mark.parametrize(
    ("name", "truths", "tolerance"),
    [
        ("epidemic", [datasets.EPIDEMIC], 0.05),
        (
            "drug",
            [dict(zip(datasets.DRUG, row, strict=True)) for row in zip(*datasets.DRUG.values(), strict=True)],
            0.1,
        ),
        ("enzyme", [{"R[S/(K + S)]": datasets.ENZYME["Vmax"], "R[K]": datasets.ENZYME["Km"]}], 0.02),
        ("heated-rod", [datasets.ROD], 0.01),
    ],
)
def test_a_fit_recovers_the_truth(name: str, truths: list[dict[str, float]], tolerance: float, tmp_path: Path) -> None:
    result = pinnpoint.fit(examples.write(name, tmp_path))
    assert (result.status, result.warnings) == ("ok", [])
    for member, truth in zip(result.groups if truths[1:] else [result], truths, strict=True):
        assert set(member._constants) == set(truth)
        for key, found in member._constants.items():
            assert abs(found.value - truth[key]) < min(3 * found.stderr, tolerance * truth[key]), key


@pytest.mark.parametrize("name", examples.EXAMPLES)
def test_an_example_can_be_written_twice(name: str, tmp_path: Path) -> None:
    path = examples.write(name, tmp_path / "new")
    assert examples.write(name, tmp_path / "new") == path
    assert (path.parent / tomllib.loads(path.read_text())["data"]["file"]).exists()


def test_a_file_of_the_users_is_kept_and_nothing_else_is_written(tmp_path: Path) -> None:
    theirs = tmp_path / "growth.csv"
    theirs.write_text("mine")
    with pytest.raises(InputError, match=r"growth\.csv already exists"):
        examples.write("growth", tmp_path)
    with pytest.raises(InputError, match="Cannot write"):
        examples.write("growth", theirs)
    assert list(tmp_path.iterdir()) == [theirs]
    assert theirs.read_text() == "mine"


def test_a_misspelt_name_gets_a_suggestion(tmp_path: Path) -> None:
    with pytest.raises(InputError, match="Did you mean 'allen-cahn'"):
        examples.write("allencahn", tmp_path)


def test_listing_the_examples_loads_no_numerical_library() -> None:
    check = "import sys, pinnpoint.examples; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
