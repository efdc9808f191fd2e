"""jinns on the competition model: 1,000 Adam steps, then 3,000 of SSBroyden. Usage: jinns_competition.py SEED"""

import sys
from itertools import pairwise
from typing import Any

import competition_model as model
import equinox as eqx
import jax
import jax.numpy as jnp
import jinns
import optax
from jinns.parameters import Params
from jinns.solver import GetJinnsVariableName as Variable

jax.config.update("jax_enable_x64", True)


def unknowns(params: Params) -> list[jax.Array]:
    return [getattr(params.eq_params, name) for name in model.NAMES]


class Competition(jinns.loss.ODE):
    def equation(self, t: jax.Array, u: Any, params: Params) -> jax.Array:
        state, slope = jax.jvp(lambda time: u(time, params), (t,), (jnp.ones_like(t),))
        return slope - jnp.stack(model.rates(*state, unknowns(params)))


# jinns recognises the line search's callbacks by this prefix.
def callback_value(params: Params, batch: Any, loss: Any) -> jax.Array:
    return loss.evaluate(params, batch)[0]


def callback_gradient(params: Params, batch: Any, loss: Any) -> Params:
    return jax.grad(callback_value)(params, batch, loss)


network_key, collocation_key, data_key = jax.random.split(jax.random.key(int(sys.argv[1])), 3)
layers = [layer for sizes in pairwise(model.LAYERS) for layer in ((eqx.nn.Linear, *sizes), (jnp.tanh,))][:-1]
network, weights = jinns.nn.PINN_MLP.create(
    key=network_key, eqx_list=tuple(layers), eq_type="ODE", input_transform=lambda t, _: model.scaled(t)
)
params = Params(nn_params=weights, eq_params={name: jnp.array(model.GUESS) for name in model.NAMES})
times, states = map(jnp.asarray, model.load())
setting = {
    "loss": jinns.loss.LossODE(
        u=network,
        dynamic_loss=Competition(),
        initial_condition=(0.0, jnp.array(model.START)),
        loss_weights=jinns.loss.LossWeightsODE(dyn_loss=1.0, initial_condition=1.0, observations=1.0),
        derivative_keys=jinns.parameters.DerivativeKeysODE.from_str(params, dyn_loss="both"),
    ),
    "data": jinns.data.DataGeneratorODE(
        key=collocation_key, nt=model.COLLOCATION, tmin=0.0, tmax=model.END, method="grid"
    ),
    "obs_data": jinns.data.DataGeneratorObservations(key=data_key, observed_pinn_in=times, observed_values=states),
    "verbose": False,
}
params, *_ = jinns.solve(n_iter=1000, init_params=params, optimizer=optax.adam(1e-3), **setting)
params, *_ = jinns.solve(
    n_iter=3000,
    init_params=params,
    optimizer=jinns.optimizers.scale_by_SSBroyden_family(),
    extra_optax_args_and_kwargs={
        "value": Variable("train_loss_value"),
        "grad_pt": Variable("grads"),
        "value_fn": callback_value,
        "grad_fn": callback_gradient,
        "batch": Variable("batch"),
        "loss": Variable("loss"),
    },
    **setting,
)
model.report(unknowns(params))
