from dataclasses import replace

import jax
import numpy as np
import pytest
import sympy as sp
from helpers import heat, random_networks, simulate, values_of

import pinnpoint
from pinnpoint.api.fitting import prepare
from pinnpoint.bases.functions import FunctionNetwork
from pinnpoint.formulas.regression import regress
from pinnpoint.methods.collocation.recipe import Follower
from pinnpoint.methods.progress import Progress
from pinnpoint.model.calculus import symbol
from pinnpoint.networks.prescription import Prescription
from pinnpoint.networks.starting import glorot, untrained
from pinnpoint.networks.tracing import traced_loss
from pinnpoint.optimise.descent import adam, lbfgs
from pinnpoint.problem.settings import Search
from pinnpoint.survey.scales import find_scales

TIMES = np.linspace(0, 4, 41)
DECAY = {"t": TIMES, "u": 2 * np.exp(-0.7 * TIMES)}
U, SLOPE = symbol("u"), symbol("u", "t")


def started(equation="u_t = -k*u", data=DECAY, **keys):
    problem = prepare(equation, data, **keys).groups[0][1]
    rng = np.random.default_rng(0)
    networks = glorot(untrained(problem, find_scales(problem), problem.training.method, rng), rng)
    return replace(networks, physics_weight=1.0)


def costs(networks):
    objective = networks.objective(None)
    return objective.costs(objective.residual(networks.x))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"optimiser": "adam", "method": "auto"}, 'does not apply to method "auto"'),
        ({"steps": 5}, "part of a recipe"),
        ({"optimiser": "adan"}, "Did you mean 'adam'"),
        ({"optimiser": ["adam", "lbfgs"], "steps": [5]}, "one for each optimiser"),
        ({"optimiser": "lm", "learning_rate": 0.1}, "only to the optimiser"),
        ({"optimiser": "lm", "physics_weight": 3}, "weights = "),
        ({"optimiser": "lm", "weights": {"equatoin": 2}}, "Did you mean 'equation'"),
        ({"optimiser": "lm", "weights": {"mean": 2}}, "no effect"),
        ({"optimiser": "lm", "method": "fbpinn", "turns": 1}, "does not apply"),
        ({"optimiser": "lm", "cuts": {"t": [2.05]}, "interface": ["mean"]}, "observations on an interface"),
        ({"optimiser": "lm", "hold_out": 0.001}, "nothing on one side"),
        ({"ramp": 0.1}, "hard"),
        ({"cuts": {"t": [3, 1]}}, "must rise"),
        ({"cuts": {"t": [4]}}, "inside the domain"),
        ({"cuts": {"x": [1]}}, "no coordinate"),
        ({"cuts": {"t": [1]}, "patches": 3}, "Remove training.patches"),
        ({"functions": {"F": {"per_patch": True}}}, "training.cuts"),
        ({"functions": {"F": {"layers": [4]}}}, "part of a recipe"),
        ({"functions": {"F": {"population": 50}}}, "apply only"),
        ({"functions": {"F": {"regression": "two-powers", "terms": ["u"]}}}, "do not apply"),
        ({"functions": {"F": {"per_patch": True}}, "cuts": {"t": [5]}, "domain": {"t": [0, 6]}}, "F_2 has none"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(keys, message):
    with pytest.raises(pinnpoint.InputError, match=message):
        pinnpoint.fit("u_t = F(u)", DECAY, **({"method": "xpinn"} | keys))


@pytest.mark.parametrize(
    ("window", "supports"), [((0, 10), [-4.5, 14.5, 9.9965, 24.0035]), ((10, 24), [-0.0025, 10.0025, 3.7, 30.3])]
)
def test_subdomains_without_data_have_their_own_overlap(window, supports):
    data = {"t": np.linspace(*window, 30), "u": np.linspace(2, 1, 30)}
    keys = {"method": "fbpinn", "cuts": {"t": [10]}, "overlap": 1.9, "empty_overlap": 1.0005}
    cover = started(data=data, domain={"t": [0, 24]}, **keys).solutions[0].field.cover
    assert [end[0] for k in (0, 1) for end in (cover.support(k).low, cover.support(k).high)] == pytest.approx(supports)


def test_the_loss_is_the_weighted_mean_squares_in_the_users_units():
    weights = {"data": 2, "equation": 3, "condition": 5, "bounds": 7}
    keys = {"method": "fbpinn", "optimiser": "adam", "weights": weights, "sampling": "grid", "points": {"equation": 9}}
    networks = started(conditions=["u(t=0) = 2"], parameters={"k": {"min": 0, "max": 1}}, **keys)
    networks = networks.with_unknowns(networks.unknowns, np.array([-0.5]))
    [solution] = networks.solutions
    u, slope = solution.evaluate([U, SLOPE], np.linspace(0, 4, 9)[:, None]).T
    assert costs(networks) == pytest.approx(
        {
            "data": 2 * np.mean((solution.evaluate([U], TIMES[:, None])[:, 0] - DECAY["u"]) ** 2),
            "equation": 3 * np.mean((slope - 0.5 * u) ** 2),
            "condition": 5 * (u[0] - 2) ** 2,
            "bounds": 7 * 0.5**2,
        }
    )


def test_each_interface_term_is_on_only_when_listed_and_each_side_has_its_own_function():
    def networks(*terms):
        keys = {"method": "xpinn", "optimiser": "lm", "cuts": {"t": [2]}, "interface": terms}
        return started("u_tt = F(u)", functions={"F": {"per_patch": True}}, **keys)

    plain, sides = networks(), []
    for patch, name in enumerate(["F_1", "F_2"]):
        u, slope, bend = plain.solutions[0].evaluate([U, SLOPE, symbol("u", "tt")], np.c_[2.0], np.array([patch]))[0]
        sides.append([u, slope, bend - plain.unknowns.networks[name](np, plain.solutions[0].shared[2:], (0,), u)])
    assert "interface" not in costs(plain)
    for term, jump in zip(["value", "flux", "residual"], np.subtract(*sides), strict=True):
        assert costs(networks(term))["interface"] == pytest.approx(jump**2, rel=1e-6)
    objective = networks("mean").objective(None)
    [mean] = [rows for block, rows in objective.split(objective.residual(plain.x)) if block.series][1:]
    assert mean == pytest.approx(np.mean(sides, axis=0)[0] - DECAY["u"][20])


def test_latin_points_fill_every_stratum_and_avoid_a_hole():
    keys = {"method": "pinn", "optimiser": "lm", "points": {"equation": 50}}
    domain = {"t": [0, 2], "x": [0, 7]}

    def points(domain):
        [solution] = started("u_t = D*u_xx", heat(60), domain=domain, **keys).solutions
        return Prescription(solution, np.random.default_rng(0), 1.0).equations().sides[0].points

    assert (np.sort(points(domain) // [2 / 50, 7 / 50], axis=0) == np.arange(50)[:, None]).all()
    carved = points(domain | {"inside": ["(x - 3)^2 > 1"]})
    assert len(carved) > 30
    assert np.abs(carved[:, 1] - 3).min() >= 1


@pytest.mark.parametrize("method", ["fbpinn", "xpinn"])
def test_the_traced_loss_is_the_collocation_loss(method):
    conditions, equations = ["periodic(x)", "u(t=0) = sin(x)"], ["u_t = D*u_xx + F(u)"]
    networks = random_networks(equations, method, conditions, cuts={"x": [1, 2]}, optimiser="adam")
    objective = networks.objective(None)
    with jax.enable_x64(True):
        traced = float(jax.jit(traced_loss(objective))(networks.x))
    assert traced == pytest.approx(np.sum(objective.residual(networks.x) ** 2), rel=1e-12)


def test_the_traced_loss_takes_a_patch_with_a_single_observation():
    networks = started(method="fbpinn", optimiser="adam", cuts={"t": [3.95]}, overlap=1.01, layers=[3])
    with jax.enable_x64(True):
        traced = float(jax.jit(traced_loss(networks.objective(None)))(networks.x))
    assert traced == pytest.approx(sum(costs(networks).values()), rel=1e-12)


@pytest.mark.parametrize("descend", [lbfgs, lambda *arguments: adam(*arguments, 0.02)], ids=["lbfgs", "adam"])
def test_descent_keeps_bounds_and_stops_at_the_loss_asked_for(descend):
    def loss(x):
        return (x[0] - 1) ** 4 + (x[1] + 1) ** 2

    bounds, steps = (np.array([-np.inf, 0]), np.full(2, np.inf)), []
    with jax.enable_x64(True):
        assert descend(loss, np.array([3.0, 2.0]), bounds, 5000, 0, lambda *_: None) == pytest.approx([1, 0], abs=0.05)
        early = descend(loss, np.array([3.0, 2.0]), bounds, 5000, 1.01, lambda done, _: steps.append(done))
    assert 1.001 < loss(early) <= 1.01
    assert steps[-1] < 5000


def test_adam_and_then_lbfgs_fit_and_predict_the_snapshots_held_out():
    keys = {"optimiser": ["adam", "lbfgs"], "steps": [200, 300], "start": "glorot", "hold_out": 0.2, "ramp": 1}
    keys |= {"method": "pinn", "layers": [6], "conditions": "hard"}
    result = pinnpoint.fit("u_t = -k*u", DECAY, conditions=["u(t=0) = 2"], training=keys, raw=True)
    assert (result.status, result.observations) == ("ok", {"given": 41, "used": 33})
    assert values_of(result) == pytest.approx({"k": 0.7}, rel=1e-3)
    assert 0 < result.training["held_out"]["u"] < 1e-3
    assert result.training["steps"] > 200


def test_a_recipe_that_ends_too_soon_says_so():
    result = pinnpoint.fit("u_t = -k*u", DECAY, method="pinn", optimiser="lm", steps=1, start="glorot", raw=True)
    assert result.status == "not_converged"


@pytest.mark.parametrize("optimiser", ["lm", "adam"])
def test_in_its_turn_a_subdomain_ignores_the_untrained_and_leaves_the_trained(optimiser):
    def first_subdomain(late):
        keys = {"method": "xpinn", "optimiser": optimiser, "steps": 5, "turns": 1, "cuts": {"t": [2]}, "layers": [4]}
        networks = started("u_t = F(u)", functions={"F": {"per_patch": True}}, **keys)
        before = networks.solutions[0].weights.copy()
        networks.solutions[0].weights[1] *= late
        with jax.enable_x64(True):
            [after] = Follower("xpinn", 0, np.random.default_rng(0), Progress(print)).train(networks).networks.solutions
        assert np.all(np.any(after.weights != before, axis=1))
        return np.append(after.weights[0], after.shared[1:][after.unknowns.networks["F_1"].weights])

    np.testing.assert_allclose(first_subdomain(1.0), first_subdomain(-2.0), atol=1e-12)


def test_each_subdomain_learns_its_own_function_and_the_result_can_be_saved(tmp_path):
    times = np.linspace(0, 4, 81)
    [u] = simulate(lambda t, u: u - u**2 if t < 2 else 0.3 * u**2 - u, [0.1], times)
    function = {"per_patch": True, "regression": "two-powers", "layers": [5, 4]}
    keys = {"method": "xpinn", "optimiser": "lm", "cuts": {"t": [2]}, "interface": ["value"]}
    pinnpoint.fit("u_t = F(u)", {"t": times, "u": u}, functions={"F": function}, **keys).save(tmp_path)
    result = pinnpoint.load(tmp_path)
    for name, expected in {"F_1": [-1, 1, 0], "F_2": [0.3, -1, 0]}.items():
        found = sp.Poly(sp.sympify(result.functions[name].formula)).all_coeffs()
        assert np.array(found, float) == pytest.approx(expected, abs=0.01)
        assert result.functions[name].predict(u=0.3)[name] == pytest.approx(np.polyval(expected, 0.3), abs=1e-3)
    assert len(result.equations) == 2
    assert not any("No short formula" in warning for warning in result.warnings)


def test_a_deep_function_network_has_the_right_slopes_and_is_unchanged_by_holding():
    rng = np.random.default_rng(0)
    at = rng.normal(size=(7, 2))
    network = FunctionNetwork.over(at, 2.0, 0, hidden=[4, 3])
    weights = rng.normal(size=network.weights.stop)
    values, slopes = network.with_jacobian(weights, at)
    moved = [network.with_jacobian(weights + step, at)[0] for step in 1e-7 * np.eye(len(weights))]
    np.testing.assert_allclose((moved - values).T / 1e-7, slopes, atol=1e-5)
    held, last = network.holding(weights, 0)
    np.testing.assert_allclose(np.c_[held.with_jacobian(last, at)], np.c_[values, slopes[:, -len(last) :]])


def test_gplearn_finds_a_formula_in_the_users_units():
    pytest.importorskip("gplearn")
    rng, u = np.random.default_rng(0), sp.Symbol("u")
    at, search = np.linspace(-20, 20, 41), Search(regression="gplearn", population=200, generations=5)
    formula = regress(search, (u,), at[:, None], 0.1 * at**2 - 2 * at, rng)
    assert np.array(sp.Poly(formula, u).all_coeffs(), float) == pytest.approx([0.1, -2, 0], rel=0.2, abs=0.01)
