"""What the neuron models of machine learning share: tanh units, with no time constants."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from ctrnn_synergies.configuration import settings
from ctrnn_synergies.networks.genome import Genes
from ctrnn_synergies.networks.module import Module, PerNeuron


@settings
class TanhUnits(Module):
    """States lie between -1 and 1. A neuron that nothing connects to passes on its input."""

    @property
    def is_source(self) -> np.ndarray:
        return ~np.isin(np.arange(self.wiring.size), self.wiring.endpoints[1])

    def genes(self) -> dict[str, Genes]:
        groups, targets = super().genes(), self.wiring.endpoints[1]
        del groups["time_constants"]
        # As in Glorot's scheme, a neuron with many sources is no likelier to saturate.
        limits = self.encoding.max_weight / np.sqrt(np.bincount(targets)[targets])
        return groups | {"weights": Genes("connection", -limits, limits)}

    def centring_biases(self, values: Mapping[str, Array]) -> PerNeuron:
        return jnp.zeros(self.wiring.size)

    def initial_states(self, key: PRNGKeyArray) -> PerNeuron:
        # Drawn in float32, so that a float64 check of a trial starts from the same states.
        noise = jax.random.uniform(key, (self.wiring.size,), jnp.float32, -1, 1)
        return self.encoding.state_noise * noise.astype(float)

    def rates(self, network: Any, states: PerNeuron) -> PerNeuron:
        return (1 + jnp.clip(states, -1, 1)) / 2
