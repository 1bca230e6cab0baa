"""A module's parameters, and their encoding as genes between 0 and 1."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ctrnn_synergies.configuration import (
    Fraction,
    NonNegative,
    Positive,
    require_ordered,
    settings,
    static,
)
from ctrnn_synergies.networks.ctrnn import CTRNN, Method, centre_crossing_biases
from ctrnn_synergies.networks.wiring import Wiring

Genome = Float[Array, " gene"]


class Parameters(NamedTuple):
    """One module's numbers, in the order of their genes."""

    weights: Float[Array, " connection"]
    biases: Float[Array, " neuron"]
    time_constants: Float[Array, " neuron"]
    sensor_gains: Float[Array, " input"]
    motor_gains: Float[Array, " motor"]

    def network(self, wiring: Wiring) -> CTRNN:
        weights = jnp.zeros((wiring.size,) * 2, self.weights.dtype)
        weights = weights.at[wiring.endpoints].set(self.weights, wrap_negative_indices=False)
        return CTRNN(self.time_constants, self.biases, jnp.ones_like(self.biases), weights)


def gene_counts(wiring: Wiring) -> tuple[int, ...]:
    """How many genes each field of `Parameters` takes, before twins share theirs."""
    size, sensor_gains = wiring.size, len(wiring.sensor_endpoints[0])
    return len(wiring.connections), size, size, sensor_gains, wiring.motor_gain_count


def _distinct(wiring: Wiring, genes: Genome) -> Genome:
    return genes[wiring.shared_genes[0]] if wiring.twin_neurons else genes


class _Range(NamedTuple):
    low: float
    high: float
    exponential: bool

    def decode(self, genes: Array) -> Array:
        if self.exponential:
            return self.low * (self.high / self.low) ** genes
        return self.low + (self.high - self.low) * genes

    def encode(self, values: Array) -> Array:
        warp = jnp.log if self.exponential else jnp.asarray
        span = warp(self.high) - warp(self.low)
        return jnp.where(span > 0, (warp(values) - warp(self.low)) / span, 0.5)


@settings
class Encoding:
    """The parameters' ranges, and how a run and a trial start. Defaults are the thesis's.

    Weights and biases map linearly from their genes; time constants and gains, exponentially.
    """

    max_weight: NonNegative = 7.0
    max_bias: NonNegative = 3.0
    min_time_constant: Positive = 0.05
    max_time_constant: Positive = 5.0
    min_gain: Positive = 0.1
    max_gain: Positive = 20.0
    # The share of each range that first genomes are drawn from: its middle, but the fast end for
    # time constants. Small weights and fast neurons respond to their inputs from the start.
    initial_spread: Fraction = 1.0
    state_noise: NonNegative = 0.5  # states start at -bias, plus or minus up to this
    start_at_zero: bool = static(False)  # states start around 0 instead
    # First genomes get centre-crossing biases, as far as the range allows. Such networks are the
    # likeliest to oscillate (Mathayomchan and Beer, 2002).
    centre_crossing: bool = static(False)
    method: Method = static("euler")

    def check(self) -> None:
        require_ordered(self, "network", "min_time_constant", "max_time_constant")
        require_ordered(self, "network", "min_gain", "max_gain")

    def _ranges(self, wiring: Wiring) -> tuple[_Range, ...]:
        gains = _Range(self.min_gain, self.max_gain, exponential=True)
        weights = _Range(-self.max_weight, self.max_weight, exponential=False)
        return (
            weights,
            _Range(-self.max_bias, self.max_bias, exponential=False),
            _Range(self.min_time_constant, self.max_time_constant, exponential=True),
            weights if wiring.sensor_connections else gains,
            gains,
        )

    def decode(self, wiring: Wiring, genome: Genome) -> Parameters:
        genome = genome[wiring.shared_genes[1]] if wiring.twin_neurons else genome
        groups = jnp.split(genome, np.cumsum(gene_counts(wiring))[:-1])
        return Parameters(*(r.decode(x) for r, x in zip(self._ranges(wiring), groups, strict=True)))

    def encode(self, wiring: Wiring, parameters: Parameters) -> Genome:
        """The inverse of `decode`. Parameters out of range give genes outside [0, 1]."""
        pairs = zip(self._ranges(wiring), parameters, strict=True)
        return _distinct(wiring, jnp.concatenate([span.encode(values) for span, values in pairs]))

    def random_genome(self, wiring: Wiring, key: PRNGKeyArray) -> Genome:
        anchors = _distinct(wiring, np.repeat([0.5, 0.5, 0.0, 0.5, 0.5], gene_counts(wiring)))
        genome = anchors + self.initial_spread * (jax.random.uniform(key, anchors.shape) - anchors)
        if not self.centre_crossing:
            return genome
        parameters = self.decode(wiring, genome)
        biases = centre_crossing_biases(parameters.network(wiring).weights)
        return jnp.clip(self.encode(wiring, parameters._replace(biases=biases)), 0, 1)
