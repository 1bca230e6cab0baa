"""A module's parameters, and their encoding as genes between 0 and 1."""

import collections
import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from ctrnn_synergies.configuration import (
    Fraction,
    NonNegative,
    Positive,
    require_ordered,
    settings,
    static,
)
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.ctrnn import Method
from ctrnn_synergies.networks.wiring import Wiring

Genome = Float[Array, " gene"]
Per = Literal["connection", "neuron", "sensor", "motor"] | int


class Genes(NamedTuple):
    """One group of a neuron model's parameters, such as `Genes("neuron", low=0, high=1)`.

    There is one for each `"connection"`, `"neuron"`, `"sensor"` connection or `"motor"` gain, and
    twins share theirs. A whole number gives that many, which nothing shares.

    That choice is `per`. An `exponential` range has equal factors for equal steps of a gene, and
    first genomes are drawn around the gene `anchor`.
    """

    per: Per
    low: ArrayLike
    high: ArrayLike
    exponential: bool = False  # equal steps of a gene then give equal factors
    anchor: float = 0.5  # the gene around which `network.initial_spread` draws the first genomes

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
    """The ranges of a module's parameters, and how it starts and runs. These are `network.*`.

    Weights and biases map linearly from their genes; time constants and gains, exponentially.

    The ranges are `max_weight` and `max_bias` about 0, `min_time_constant` to `max_time_constant`,
    and `min_gain` to `max_gain`. First genomes come from the share `initial_spread` of each.
    `centre_crossing` centres their biases, and `centred_biases` does so throughout the search.

    States start within `state_noise` of minus the bias, or with `start_at_zero` of 0. The `method`
    is `euler` or `rk4`. `outputs_after_update` saves a step of lag, `scale_inputs` standardises the
    sensors, and `share_twin_gains` gives twin motors one gain.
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
    # A bias gene is an offset from the centre-crossing bias, throughout the search. A change of
    # weight then does not also push its neuron towards saturation.
    centred_biases: bool = static(False)
    method: Method = static("euler")
    # The motors get the outputs that follow this step's inputs, as in Beer's code.
    outputs_after_update: bool = static(False)
    # Each input is shifted and scaled by its mean and spread over the training trials so far.
    scale_inputs: bool = static(False)
    share_twin_gains: bool = static(True)  # whether twin motors have one gain between them

    def check(self) -> None:
        require_ordered(self, "network", "min_time_constant", "max_time_constant")
        require_ordered(self, "network", "min_gain", "max_gain")


@functools.cache
def parameter_type(names: tuple[str, ...]) -> Any:
    """The named tuple that holds one array for each group of genes."""
    return collections.namedtuple("Parameters", names)


class Layout(NamedTuple):
    """Where a module's parameters lie in its genome."""

    counts: tuple[int, ...]  # of each group's parameters
    # With twins: the first parameter of each gene, and the gene of each parameter.
    firsts: np.ndarray | slice
    genes: np.ndarray | slice

    @property
    def gene_count(self) -> int:
        return sum(self.counts) if isinstance(self.firsts, slice) else len(self.firsts)


def layout_of(wiring: Wiring, groups: Mapping[str, Genes], share_gains: bool) -> Layout:
    return _layout(wiring, tuple(group.per for group in groups.values()), share_gains)


@functools.lru_cache(maxsize=256)
def _layout(wiring: Wiring, kinds: tuple[Per, ...], share_gains: bool) -> Layout:
    counts = tuple(_count(wiring, per) for per in kinds)
    if not wiring.twin_neurons:
        return Layout(counts, slice(None), slice(None))
    names = [
        (number, *name)
        for number, per in enumerate(kinds)
        for name in _shared_names(wiring, per, share_gains)
    ]
    _, firsts, genes = np.unique(names, axis=0, return_index=True, return_inverse=True)
    return Layout(counts, firsts, genes.ravel())


def _count(wiring: Wiring, per: Per) -> int:
    counts = {
        "connection": len(wiring.connections),
        "neuron": wiring.size,
        "sensor": len(wiring.sensor_endpoints[0]),
        "motor": wiring.motor_gain_count,
    }
    if not isinstance(per, int) and per not in counts:
        raise InputError(f"Genes are per {', '.join(counts)}, or a number of them, not {per!r}.")
    return per if isinstance(per, int) else counts[per]


def _shared_names(wiring: Wiring, per: Per, share_gains: bool) -> list[tuple[int, int]]:
    """A name for each parameter, which it has in common with its twin."""
    twin = wiring.twin_neurons
    if per == "connection":
        return [min((a, b), (twin[a], twin[b])) for a, b in wiring.connections]
    if per == "neuron":
        return [(min(n, twin[n]), 0) for n in range(wiring.size)]
    if per == "sensor":
        pairs = zip(*wiring.sensor_endpoints, strict=True)
        return [min((a, b), (wiring.twin_inputs[a], twin[b])) for a, b in pairs]
    if per == "motor" and share_gains:
        return [(min(n, other), 0) for n, other in enumerate(wiring.twin_motors)]
    return [(n, 0) for n in range(_count(wiring, per))]
