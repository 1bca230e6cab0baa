"""The continuous-time recurrent neural network, in Beer's form:

tau_i dy_i/dt = -y_i + sum_j w[j, i] sigmoid(gain_j (y_j + bias_j)) + I_i
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

States = Float[Array, " neuron"]
Method = Literal["euler", "rk4"]

_SMALL_MATRIX = 256  # on a CPU, XLA's call of a library for each product would take longer


class CTRNN(NamedTuple):
    """A bare network: `time_constants`, `biases` and `gains` by neuron, and `weights`.

    The weights have one row for each source neuron. A module's is its `network`.
    """

    time_constants: Float[Array, " neuron"]  # tau, in seconds
    biases: Float[Array, " neuron"]
    gains: Float[Array, " neuron"]
    weights: Float[Array, "source target"]


def outputs(network: CTRNN, states: States) -> States:
    """Firing rates, between 0 and 1."""
    return jax.nn.sigmoid(network.gains * (states + network.biases))


def weighted_sums(
    values: Float[Array, " source"], weights: Float[Array, "source target"]
) -> States:
    if weights.size <= _SMALL_MATRIX:
        return jnp.sum(values[..., None] * weights, axis=-2)
    return jnp.dot(values, weights, precision="highest")


Rates = Callable[[CTRNN, States], States]


def change(
    network: CTRNN, states: States, inputs: ArrayLike, dt: ArrayLike = 1.0, rates: Rates = outputs
) -> States:
    """dy/dt, times `dt`."""
    drive = weighted_sums(rates(network, states), network.weights)
    return dt / network.time_constants * (drive + inputs - states)


def euler_step(
    network: CTRNN, states: States, inputs: ArrayLike, dt: ArrayLike, rates: Rates = outputs
) -> States:
    """The states after `dt` seconds. This overshoots if a time constant is below `dt`."""
    return states + change(network, states, inputs, dt, rates)


def rk4_step(
    network: CTRNN, states: States, inputs: ArrayLike, dt: ArrayLike, rates: Rates = outputs
) -> States:
    """The classical fourth-order Runge-Kutta step, with the inputs held constant."""
    first = change(network, states, inputs, dt, rates)
    second = change(network, states + first / 2, inputs, dt, rates)
    third = change(network, states + second / 2, inputs, dt, rates)
    fourth = change(network, states + third, inputs, dt, rates)
    return states + (first + 2 * second + 2 * third + fourth) / 6


STEPS = {"euler": euler_step, "rk4": rk4_step}


def centre_crossing_biases(weights: Float[Array, "source target"]) -> Float[Array, " neuron"]:
    """Biases that put every neuron at half its rate when all the others are at half theirs."""
    return -weights.sum(axis=0) / 2
