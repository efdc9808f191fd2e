"""Each in a process of its own, since JAX reads its devices once."""

import json
import os
import subprocess
import sys

import pytest

FIT = """
import json, sys
import numpy as np
import pinnpoint

t, x = np.random.default_rng(0).uniform([0, 0], [2, 6], (900, 2)).T
result = pinnpoint.fit(
    "u_t = D*u_xx", {"t": t, "x": x, "u": np.exp(-0.3 * t) * np.sin(x)}, method="xpinn", patches={"t": 3, "x": 6},
    layers=[9, 9], optimiser="lm", steps=5, points={"equation": 1800},
)
import jax
from pinnpoint.networks import kernels

stack = kernels.Kernel(lambda common, point: point, 8).stacked(8, np.ones((5, 1)), [np.ones((8, 2))] * 5)
print(json.dumps({
    "D": result.parameters["D"].value, "stderr": result.parameters["D"].stderr, "rss": result.rss,
    "devices": len(stack.sharding.device_set), "stacked": "pinnpoint.optimise.stacked" in sys.modules,
    "settings": [jax.config.jax_enable_x64, jax.config.jax_compilation_cache_dir],
}))
"""


def run(code, cache, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    environment = inherited | {"XDG_CACHE_HOME": str(cache), "JAX_PLATFORMS": "cpu", **variables}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return run(FIT, cache), cache


def test_patches_spread_over_devices_give_the_same_answer(alone, tmp_path):
    one, several = alone[0], run(FIT, tmp_path, JAX_NUM_CPU_DEVICES="2")
    assert (one["devices"], one["stacked"], several["devices"], several["stacked"]) == (1, False, 2, True)
    for key in ("D", "stderr", "rss"):
        assert several[key] == pytest.approx(one[key], rel=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="the cache lies elsewhere")
def test_kernels_are_cached_for_the_user_and_the_program_keeps_its_settings(alone):
    found, cache = alone
    [folder] = (cache / "pinnpoint").iterdir()
    assert folder.stat().st_mode & 0o077 == 0
    assert 0 < len(list(folder.glob("*-cache"))) <= 6
    assert found["settings"] == [False, None]


def test_networks_for_an_ode_need_no_jax(tmp_path):
    code = """
import json, sys, numpy as np, pinnpoint
t = np.linspace(0, 5, 30)
result = pinnpoint.fit("u_t = -k*u", {"t": t, "u": np.exp(-0.7 * t)}, method="fbpinn", raw=True)
print(json.dumps([result.parameters["k"].value, "jax" in sys.modules]))
"""
    assert run(code, tmp_path) == [pytest.approx(0.7, rel=1e-5), False]
