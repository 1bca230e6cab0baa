"""A CTRNN whose weights and biases change during a trial."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ctrnn_synergies.configuration import Fraction, NonNegative, Positive, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks import ctrnn
from ctrnn_synergies.networks.ctrnn import CTRNN
from ctrnn_synergies.networks.genome import Genes
from ctrnn_synergies.networks.module import Module, PerNeuron, Signals

PerConnection = Float[Array, " connection"]

_TERMS = ("hebb_both", "hebb_source", "hebb_target", "hebb_constant")


class PlasticStates(NamedTuple):
    neurons: PerNeuron
    weights: PerConnection
    biases: PerNeuron


@settings
class Plastic(Module):
    """A plastic CTRNN. Each trial starts from the evolved weights and biases.

        result = evolve("categorical", neuron_model=Plastic(homeostatic=True))

    With `hebbian`, each connection from rate x to rate y has an evolved rule, whose four terms
    lie within `max_learning_rate` of 0:

        dw/dt = A x y + B x + C y + D

    With `homeostatic`, a neuron whose rate is below `low_rate` or above `high_rate` is steered
    back, by the rule of Williams and Noble (2007). Its need p rises from 0 at either bound to 1 at
    a rate of 0, and falls to -1 at a rate of 1:

        `weight_time` dw/dt = p |w|,    `bias_time` db/dt = p

    Weights and biases stay within `network.max_weight` and `network.max_bias`.
    """

    hebbian: bool = static(True)
    homeostatic: bool = static(False)
    max_learning_rate: NonNegative = 0.1  # per second
    low_rate: Fraction = 0.25
    high_rate: Fraction = 0.75
    weight_time: Positive = 40.0  # seconds
    bias_time: Positive = 20.0

    def check(self) -> None:
        if not 0 < self.low_rate <= self.high_rate < 1:
            raise InputError(
                f"neuron_model.low_rate = {self.low_rate} and neuron_model.high_rate = "
                f"{self.high_rate} must be in that order, above 0 and below 1."
            )
        if not (self.hebbian or self.homeostatic):
            raise InputError(
                "A plastic network needs neuron_model.hebbian or neuron_model.homeostatic. For "
                'fixed weights, set neuron_model.name = "ctrnn".'
            )

    def genes(self) -> dict[str, Genes]:
        term = Genes("connection", -self.max_learning_rate, self.max_learning_rate)
        return super().genes() | dict.fromkeys(_TERMS * self.hebbian, term)

    def initial_states(self, key: PRNGKeyArray) -> PlasticStates:
        return PlasticStates(super().initial_states(key), self.numbers.weights, self.numbers.biases)

    def rates(self, network: CTRNN, states: PlasticStates) -> PerNeuron:
        return ctrnn.outputs(network._replace(biases=states.biases), states.neurons)

    def advance(
        self, network: CTRNN, states: PlasticStates, signals: Signals, dt: float
    ) -> PlasticStates:
        """The neurons step with the weights held, and the slow variables take an Euler step."""
        now = network._replace(weights=self.matrix(states.weights), biases=states.biases)
        neurons = ctrnn.STEPS[self.encoding.method](now, states.neurons, self.drive(signals), dt)
        rates, weights, biases = self.rates(network, states), states.weights, states.biases
        sources, targets = self.wiring.endpoints
        if self.hebbian:
            both, source, target, constant = (getattr(self.numbers, name) for name in _TERMS)
            x, y = rates[sources], rates[targets]
            weights += dt * ((both * y + source) * x + target * y + constant)
        if self.homeostatic:
            need = jnp.maximum(1 - rates / self.low_rate, 0)
            need -= jnp.maximum(rates - self.high_rate, 0) / (1 - self.high_rate)
            weights += dt / self.weight_time * need[targets] * jnp.abs(states.weights)
            biases = _within(self.encoding.max_bias, biases, biases + dt / self.bias_time * need)
        weights = _within(self.encoding.max_weight, states.weights, weights)
        return PlasticStates(neurons, weights, biases)


def _within(limit: float, before: Array, after: Array) -> Array:
    """A centred bias may start beyond the limit, and must not jump back to it."""
    return jnp.clip(after, jnp.minimum(before, -limit), jnp.maximum(before, limit))
