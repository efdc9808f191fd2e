from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import random_networks
from hypothesis import given, settings
from hypothesis import strategies as st

from pinnpoint.bases import jets
from pinnpoint.bases.perceptron import Perceptron
from pinnpoint.data.domain import Box
from pinnpoint.model.calculus import symbol
from pinnpoint.networks.cover import Cover
from pinnpoint.networks.residuals import Collocation
from pinnpoint.networks.sampling import Sampler, continuous_across

SEEDED = settings(max_examples=40, derandomize=True, deadline=None)


@st.composite
def covers(draw, overlaps):
    counts = draw(st.lists(st.integers(1, 3), min_size=1, max_size=3))
    low = np.array([draw(st.floats(-100, 100)) for _ in counts])
    cover = Cover.grid(Box(low, low + [draw(st.floats(0.1, 50)) for _ in counts]), counts, draw(overlaps))
    for _ in range(draw(st.integers(0, 3))):
        cover = cover.split({draw(st.integers(0, len(cover) - 1)): draw(st.integers(0, len(counts) - 1))})[0]
    return cover


@SEEDED
@given(covers(st.one_of(st.just(1.0), st.floats(1.001, 2.5))))
def test_windows_sum_to_one_and_their_derivatives_to_zero(cover):
    points = np.vstack([cover.domain.sample(200, np.random.default_rng(0)), cover.domain.low, cover.domain.high])
    derivatives = jets.closure(map(tuple, 2 * np.eye(points.shape[1], dtype=int)))
    for orders in derivatives:
        total, size = np.zeros(len(points)), np.zeros(len(points))
        for sites, window in cover.windows(points, derivatives):
            total[sites] += window[orders]
            size[sites] += np.abs(window[orders])
        slack = 1e-4 / np.prod(cover.domain.size ** np.array(orders)) if any(orders) else 0
        assert np.all(np.abs(total - (not any(orders))) <= 1e-9 * size + slack)


def test_window_is_the_normalised_cosine_of_the_paper():
    cover = Cover.grid(Box(np.array([0.0]), np.array([24.0])), [2], overlap=1.9)
    times = np.linspace(0, 24, 49)
    bumps = [(abs(times - mid) < 11.4) * (1 + np.cos(np.pi * (times - mid) / 11.4)) ** 2 / 4 for mid in (6, 18)]
    sites, window = cover.windows(times[:, None], [(0,)])[0]
    np.testing.assert_allclose(window[(0,)], (bumps[0] / sum(bumps))[sites], atol=1e-12)
    assert times[sites].max() < 17.4


@SEEDED
@given(covers(st.just(1.0)))
def test_interfaces_cover_every_face_once_when_all_edges_are_periodic(cover):
    cover = replace(cover, periodic=tuple(range(len(cover.domain.low))))
    for axis in cover.periodic:
        found = sum(np.delete(i.faces[0].size, axis).prod() for i in cover.interfaces() if i.axis == axis)
        assert found == pytest.approx(sum(np.delete(cell.size, axis).prod() for cell in cover.cells))


@pytest.mark.parametrize("orders", [(1, 0), (0, 2), (1, 2), (0, 4), (2, 2)])
def test_jet_matches_automatic_differentiation(orders):
    network, rng = Perceptron((2, 5, 4, 1)), np.random.default_rng(0)
    weights, point = rng.normal(size=network.size), rng.normal(size=2)

    def function(a, b):
        return network.jet(jnp, weights, jnp.array([a, b]), [(0, 0)])[0, 0][0]

    for axis, count in enumerate(orders):
        for _ in range(count):
            function = jax.grad(function, axis)
    with jax.enable_x64(True):
        expected = float(jax.jit(function)(*point))
    assert network.jet(np, weights, point, jets.closure([orders]))[orders][0] == pytest.approx(expected, rel=1e-10)


def test_blended_derivatives_are_those_of_the_blended_values():
    solution = random_networks(["u_t = D*u_xx"], "fbpinn", patches={"t": 2, "x": 3}).solutions[0]
    points, step = np.random.default_rng(0).uniform([0.1, 0.1], [1.9, 6], (20, 2)), np.array([0, 1e-4])
    behind, here, ahead = (solution.evaluate([symbol("u")], points + k * step)[:, 0] for k in (-1, 0, 1))
    curvature = solution.evaluate([symbol("u", "xx")], points)[:, 0]
    np.testing.assert_allclose((behind - 2 * here + ahead) / 1e-8, curvature, atol=1e-4)


def test_widening_keeps_the_function():
    solution = random_networks(["u_t = D*u_xx"], "pinn").solutions[0]
    field, weights = solution.field.widen(solution.weights, [7, 6], np.random.default_rng(0))
    points, wanted = solution.region.sample(20, np.random.default_rng(0)), [symbol("u"), symbol("u", "xx")]
    wider = replace(solution, field=field, weights=weights)
    assert weights.size > solution.weights.size
    np.testing.assert_allclose(wider.evaluate(wanted, points), solution.evaluate(wanted, points), atol=1e-12)


def test_hard_conditions_hold_for_any_weights_and_the_rest_stay_soft():
    conditions = ["u(t=0) = a*sin(x/2)", "u(x=0) = t^2", "u_x(x=2*pi) = 0"]
    solution = random_networks(["u_t = D*u_xx"], "fbpinn", conditions, hard=True).solutions[0]
    along = np.linspace(0, 2, 9)
    start = solution.evaluate([symbol("u")], np.column_stack([0 * along, along]))[:, 0]
    edge = solution.evaluate([symbol("u")], np.column_stack([along, 0 * along]))[:, 0]
    np.testing.assert_allclose(start, solution.shared[1] * np.sin(along / 2), atol=1e-12)
    np.testing.assert_allclose(edge, along**2, atol=1e-12)
    assert [term.block.name for term in Sampler(solution, np.random.default_rng(0), 1).conditions()] == conditions[2:]


def interface_jumps(solution):
    """The largest weighted jump of each expression, by the axis that its interface lies across."""
    jumps = {}
    for term in Sampler(solution, np.random.default_rng(0), 1.0).interfaces():
        rows = Collocation(solution, [term]).residual(solution.weights, solution.shared)
        jumps[term.block.name] = np.abs(rows.reshape(-1, len(term.expressions))).max(axis=0)
    return jumps


@pytest.mark.parametrize(
    ("equation", "counts"),
    [("u_t = div((1 + a*u^2)*grad(u))", {"t": 2, "x": 3}), ("u_tt = -a*u_xxxx", {"t": 3, "x": 5})],
)
def test_each_interface_term_is_zero_for_a_smooth_field_and_not_for_a_broken_one(equation, counts):
    whole = random_networks([equation], "pinn").solutions[0]
    field, weights = whole.field.split(whole.weights, {0: 1})
    field, weights = field.split(weights, {0: 0})
    smooth = replace(whole, field=field, weights=weights)
    noise = 0.3 * np.random.default_rng(0).normal(size=weights.shape)
    assert {axis: len(jumps) for axis, jumps in interface_jumps(smooth).items()} == counts
    assert all(jumps.max() < 1e-12 for jumps in interface_jumps(smooth).values())
    assert all(jumps.min() > 1e-4 for jumps in interface_jumps(replace(smooth, weights=weights + noise)).values())


@pytest.mark.parametrize("method", ["pinn", "fbpinn", "xpinn"])
def test_periodic_edges_are_tied(method):
    patches = {} if method == "pinn" else {"patches": {"t": 2}}
    broken = random_networks(["u_t = D*u_xx"], method, ["periodic(x)"], **patches).solutions[0]
    level = broken.weights.copy()
    for weights in level:
        broken.field.perceptron.layers(weights)[0][:, 1] = 0  # no longer varies with x
    assert interface_jumps(broken)["x"].min() > 1e-4
    assert interface_jumps(replace(broken, weights=level))["x"].max() < 1e-12


def test_the_flux_stands_for_the_first_derivative():
    model = random_networks(["u_t = div((1 + a*u^2)*grad(u))"], "pinn").unknowns.problem.model
    value, flux = continuous_across(model, "x")
    assert value == symbol("u")
    assert flux.subs({symbol("a"): 2, symbol("u"): 3, symbol("u", "x"): 5}) == pytest.approx(95)
