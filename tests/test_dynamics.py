"""A fitted equation put to further use."""

from pathlib import Path

import numpy as np
import pytest
from helpers import logistic, noisy, values_of
from scipy.integrate import solve_ivp

import pinnpoint

TIMES = np.linspace(0, 12, 40)


@pytest.fixture(scope="module")
def growth():
    return pinnpoint.fit(["N_t = r*N*(1 - N/K)", "room = K - N"], {"t": TIMES, "N": noisy(logistic(TIMES), 0.01)})


def test_a_simulation_starts_at_its_first_time_from_the_values_given(growth):
    r, K, _ = values_of(growth).values()
    found = growth.simulate({"N": 80}, t=100 + TIMES, band=True)
    assert found["N"] == pytest.approx(logistic(TIMES, r, K, 80), rel=1e-7)
    assert found["room"] == pytest.approx(K - found["N"])
    # The start is exact, and the end is as unsure as the capacity.
    assert found["N_low"][0] == found["N_high"][0] == 80
    assert (found["N_low"][-1], found["N_high"][-1]) == pytest.approx(growth.parameters["K"].interval, rel=1e-4)


def test_what_is_not_given_is_taken_from_the_fit(growth):
    times = np.array([3, 1, 9])
    fitted = growth.predict(t=times, band=True)
    for name, values in growth.simulate(t=times, band=True).items():
        assert values == pytest.approx(fitted[name], rel=1e-4)
    expected = logistic(times - 3, values_of(growth)["r"], 70, fitted["N"][0])
    assert growth.simulate(t=times, parameters={"K": 70})["N"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"initial": {"n": 1}}, "Did you mean 'N'"),
        ({"initial": [1]}, "in a dict"),
        ({"initial": {"N": np.nan}}, "finite number"),
        ({"parameters": {"k": 1}}, "Did you mean 'K'"),
        ({"initial": {"N": -1}}, "runs away"),
    ],
)
def test_mistakes_in_a_simulation_are_explained(growth, arguments, cause):
    with pytest.raises(pinnpoint.InputError, match=cause):
        growth.simulate(t=TIMES, **arguments)


def test_scipy_integrates_the_right_hand_side_of_a_driven_oscillator():
    data = {"t": TIMES, "u": np.cos(TIMES) + 0.1 * TIMES, "push": TIMES}
    rates = pinnpoint.fit("u_tt = -k*u + a*push", data).right_hand_side()
    assert rates.variables == ["u", "u_t"]
    path = solve_ivp(rates, (0, 12), [0, 1.1], t_eval=TIMES, rtol=1e-9, atol=1e-9, vectorized=True)
    assert path.y[0] == pytest.approx(np.sin(TIMES) + 0.1 * TIMES, abs=1e-5)


def test_a_fitted_pde_is_solved_under_other_conditions():
    t, x = (axis.ravel() for axis in np.meshgrid(np.linspace(0.1, 1, 8), np.linspace(0.1, 0.9, 5)))
    data, ends = {"t": t, "x": x, "u": np.exp(-0.2 * np.pi**2 * t) * np.sin(np.pi * x)}, ["u(x=0) = 0", "u(x=1) = 0"]
    result = pinnpoint.fit("u_t = D*u_xx", data, conditions=["u(t=0) = A*sin(pi*x)", *ends])
    assert pinnpoint.solve(result).predict(t=t, x=x)["u"] == pytest.approx(data["u"], abs=1e-4)
    other = pinnpoint.solve(
        result, conditions=["u(t=0) = h*sin(2*pi*x)", *ends], parameters={"h": 3}, domain={"t": [0, 2]}
    )
    expected = 3 * np.exp(-0.8 * np.pi**2 * np.array([0.1, 2]))
    assert other.predict(t=[0.1, 2], x=0.25)["u"] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(pinnpoint.InputError, match=r"pinnpoint\.solve\(result"):
        result.simulate(t=t)


def test_a_formula_goes_into_the_equations_that_are_solved():
    result = pinnpoint.load(Path(__file__).with_name("format1") / "formula")
    solved = pinnpoint.solve(result, conditions="N(t=0) = 80")
    assert solved.predict(t=TIMES)["N"] == pytest.approx(result.simulate({"N": 80}, t=TIMES)["N"], rel=1e-5)


def test_equations_come_as_latex(growth):
    assert growth.latex()[0].startswith(r"\frac{")
