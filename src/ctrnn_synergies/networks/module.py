"""The `Module` interface: one network, of any neuron model."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from ctrnn_synergies import names
from ctrnn_synergies.configuration import part, settings, static
from ctrnn_synergies.configuration.declaring import short_repr
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.extension import Registry
from ctrnn_synergies.networks import ctrnn
from ctrnn_synergies.networks.genome import (
    Encoding,
    Genes,
    Genome,
    Layout,
    layout_of,
    parameter_type,
)
from ctrnn_synergies.networks.input_scaling import InputStatistics
from ctrnn_synergies.networks.wiring import Wiring

Signals = Mapping[str, Any]  # numbers by name, and on request whole arrays
PerNeuron = Float[Array, " neuron"]


@settings
class Module:
    """One network. It evolves while it has no `parameters`, and is frozen once it has.

    As it stands it is a CTRNN. For another neuron model, subclass it under `@settings`, override
    the hooks that differ, and give it to any task as the setting `neuron_model`. Fields that you
    add become the settings `neuron_model.*`.

        @settings
        class Rectified(Module):
            def rates(self, network, states):
                return jnp.clip(states + self.numbers.biases, 0, 1)
    """

    wiring: Wiring = static(Wiring(1, (), (), ()), hidden=True)
    encoding: Encoding = part(Encoding(), hidden=True)  # the task's `network`
    parameters: Any = part(None, hidden=True)
    statistics: InputStatistics | None = part(None, hidden=True)

    # The hooks.

    def genes(self) -> dict[str, Genes]:
        """The groups of parameters by name. `self.numbers.NAME` holds each one's values.

        `motor_gains` scale the outputs that have a gain, and `drive` uses `sensor_gains`.
        """
        ranges = self.encoding
        weights = -ranges.max_weight, ranges.max_weight
        gains = ranges.min_gain, ranges.max_gain, True
        return {
            "weights": Genes("connection", *weights),
            "biases": Genes("neuron", -ranges.max_bias, ranges.max_bias),
            "time_constants": Genes(
                "neuron", ranges.min_time_constant, ranges.max_time_constant, True, anchor=0.0
            ),
            "sensor_gains": Genes(
                "sensor", *(weights if self.wiring.sensor_connections else gains)
            ),
            "motor_gains": Genes("motor", *gains),
        }

    def prepare(self) -> Any:
        """What is worked out once for a whole trial. The other hooks get it as `network`."""
        numbers = self.numbers
        gains, weights = jnp.ones_like(numbers.biases), self.matrix(numbers.weights)
        return ctrnn.CTRNN(numbers.time_constants, numbers.biases, gains, weights)

    def initial_states(self, key: PRNGKeyArray) -> Any:
        """The states at the start of a trial: an array, or any pytree of them."""
        # Drawn in float32, so that a float64 check of a trial starts from the same states.
        noise = jax.random.uniform(key, (self.wiring.size,), jnp.float32, -1, 1)
        offsets = self.numbers.biases * (not self.encoding.start_at_zero)
        return self.encoding.state_noise * noise - offsets

    def rates(self, network: Any, states: Any) -> PerNeuron:
        """What each neuron sends to the others and to the outputs."""
        return ctrnn.outputs(network, states)

    def advance(self, network: Any, states: Any, signals: Signals, dt: float) -> Any:
        """The states `dt` seconds later, given the signals by name."""
        step, inputs = ctrnn.STEPS[self.encoding.method], self.drive(signals)
        return step(network, states, inputs, dt, self.rates)

    def centring_biases(self, values: Mapping[str, Array]) -> PerNeuron:
        """The biases that put every neuron at half its rate, given the other parameters."""
        if not values.keys() >= {"weights", "biases"}:
            raise InputError(
                f"The neuron model {self.kind} has no `weights` and `biases`, so set "
                "network.centre_crossing and network.centred_biases to false."
            )
        return ctrnn.centre_crossing_biases(self.matrix(values["weights"]))

    def shortest_time_constant(self) -> float:
        """A task whose time step is longer than this is refused."""
        if "time_constants" not in (groups := self.genes()):
            return np.inf
        is_frozen = self.parameters is not None
        return np.min(self.numbers.time_constants if is_frozen else groups["time_constants"].low)

    def check(self) -> Self | None:
        """Test the fields against each other, and raise `InputError` if they do not fit."""
        return None

    # Helpers for the hooks.

    @property
    def numbers(self) -> Any:
        """The parameters, as a named tuple with one array for each group of `genes`."""
        if self.parameters is None:
            raise InputError("This module has no parameters yet. Decode a genome first.")
        return self.parameters

    def matrix(self, weights: Float[Array, " connection"]) -> Float[Array, "source target"]:
        """One number for each connection, as a matrix with zeros for the missing ones."""
        zeros = jnp.zeros((self.wiring.size,) * 2, jnp.result_type(weights))
        return zeros.at[self.wiring.endpoints].set(weights, wrap_negative_indices=False)

    def sensed(self, signals: Signals) -> Float[Array, " input"]:
        """The module's inputs in the wiring's order, scaled if `network.scale_inputs` says so."""
        values = jnp.array([signals[name] for name in self.wiring.inputs], float)
        known = self.statistics
        return values if known is None else (values - known.mean) * known.scale

    def drive(self, signals: Signals, gains: Array | None = None) -> PerNeuron:
        """What the inputs add to each neuron, through the `sensor_gains` or through these."""
        sensed, gains = self.sensed(signals), self._gains("sensor") if gains is None else gains
        inputs = jnp.zeros(self.wiring.size, sensed.dtype)
        if not self.wiring.sensor_connections:  # a slice, which XLA runs far faster than a scatter
            return inputs.at[: len(sensed)].set(gains * sensed)
        if self.wiring.has_dense_inputs:
            return ctrnn.weighted_sums(sensed, gains.reshape(len(sensed), -1))
        sources, targets = self.wiring.sensor_endpoints
        return inputs.at[targets].add(gains * sensed[sources])

    # The rest is the same for every neuron model.

    @property
    def kind(self) -> str:
        """The neuron model's name, as it is stored."""
        return NEURON_MODELS.name_of(self)

    @property
    def network(self) -> ctrnn.CTRNN:
        """The bare CTRNN, for `simulate`, `equilibria` and network files."""
        if type(self) is not Module:
            raise InputError(f"This needs a plain CTRNN, and the module's kind is {self.kind}.")
        return self.prepare()

    def __repr__(self) -> str:
        if self.wiring == Module.wiring:  # it stands for a neuron model only
            return short_repr(self)
        return short_repr(
            self, repr(self.wiring), "evolving" if self.parameters is None else "frozen"
        )

    def _gains(self, per: str) -> Array:
        if (name := f"{per}_gains") not in self.numbers._fields:
            raise InputError(
                f"This wiring's {per}s have gains, and the neuron model {self.kind} has none. Add "
                f'"{name}": Genes("{per}", low, high) to its `genes`.'
            )
        return getattr(self.numbers, name)

    def emit(self, network: Any, states: Any) -> list[tuple[str, Array]]:
        rates, emitted, place = self.rates(network, states), [], 0
        for signal, neuron, antagonist, has_gain in self.wiring.outputs:
            plus, minus = (jnp.zeros(()) if n is None else rates[n] for n in (neuron, antagonist))
            value = plus - minus
            emitted.append((signal, value * self._gains("motor")[place] if has_gain else value))
            place += has_gain
        return emitted

    def thawed(self) -> Self:
        return dataclasses.replace(self, parameters=None)

    def with_numbers(self, **arrays: ArrayLike) -> Self:
        """A frozen copy, with these groups of parameters in place of its own."""
        values = ({} if self.parameters is None else self.parameters._asdict()) | arrays
        return dataclasses.replace(self, parameters=parameter_type(tuple(self.genes()))(**values))

    @property
    def layout(self) -> Layout:
        return layout_of(self.wiring, self.genes(), self.encoding.share_twin_gains)

    @property
    def gene_count(self) -> int:
        return self.layout.gene_count

    def decode(self, genome: Genome) -> Self:
        """A frozen copy with the parameters that these genes stand for."""
        groups, layout = self.genes(), self.layout
        pieces = jnp.split(genome[layout.genes], np.cumsum(layout.counts)[:-1])
        decoded = {name: x.decode(p) for (name, x), p in zip(groups.items(), pieces, strict=True)}
        if self.encoding.centred_biases:
            decoded["biases"] = self.centring_biases(decoded) + decoded["biases"]
        return self.with_numbers(**decoded)

    def encode(self, numbers: Any) -> Genome:
        """The inverse of `decode`. Parameters out of range give genes outside [0, 1]."""
        values = numbers._asdict()
        if self.encoding.centred_biases:
            values["biases"] = -self.centring_biases(values) + values["biases"]
        genes = [group.encode(values[name]) for name, group in self.genes().items()]
        return jnp.concatenate(genes)[self.layout.firsts]

    def random_genome(self, key: PRNGKeyArray) -> Genome:
        layout, anchors = self.layout, [group.anchor for group in self.genes().values()]
        anchor = np.repeat(anchors, layout.counts)[layout.firsts]
        shares = jax.random.uniform(key, anchor.shape)
        genome = anchor + self.encoding.initial_spread * (shares - anchor)
        if not self.encoding.centre_crossing:
            return genome
        numbers = self.decode(genome).numbers
        biases = self.centring_biases(numbers._asdict())
        return jnp.clip(self.encode(numbers._replace(biases=biases)), 0, 1)


NEURON_MODELS: Registry[Module] = Registry(
    "neuron model", names.NEURON_MODELS, lambda: Module, "task=YourTask(neuron_model=...)"
)
