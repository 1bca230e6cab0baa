"""Gated recurrent units (Cho et al., 2014)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from ctrnn_synergies.configuration import settings
from ctrnn_synergies.networks.ctrnn import weighted_sums
from ctrnn_synergies.networks.genome import Genes
from ctrnn_synergies.networks.module import PerNeuron, Signals
from ctrnn_synergies.networks.tanh_units import TanhUnits

_GATES = ("reset_", "update_")


@settings
class GRU(TanhUnits):
    """Every neuron with incoming connections is a gated unit, so each connection has three weights.

    r = sigmoid(h W_r + b_r),  z = sigmoid(h W_z + b_z),  h' = (1 - z) h + z tanh((r h) W + b)
    """

    def genes(self) -> dict[str, Genes]:
        groups = super().genes()
        gated = ["weights", "biases"] + ["sensor_gains"] * bool(self.wiring.sensor_connections)
        return groups | {gate + name: groups[name] for gate in _GATES for name in gated}

    def prepare(self) -> dict[str, Array]:
        return {x: self.matrix(getattr(self.numbers, f"{x}weights")) for x in ("", *_GATES)}

    def advance(
        self, network: dict[str, Array], states: PerNeuron, signals: Signals, dt: float
    ) -> PerNeuron:
        numbers = self.numbers._asdict()
        own = self.drive(signals) + numbers["biases"]

        def incoming(gate: str, remembered: PerNeuron) -> PerNeuron:
            return weighted_sums(jnp.where(self.is_source, own, remembered), network[gate])

        def opening(gate: str) -> PerNeuron:
            gains = numbers.get(f"{gate}sensor_gains")
            sensed = 0 if gains is None else self.drive(signals, gains)
            return jax.nn.sigmoid(incoming(gate, states) + sensed + numbers[f"{gate}biases"])

        reset, update = map(opening, _GATES)
        candidate = jnp.tanh(incoming("", reset * states) + own)
        return jnp.where(self.is_source, candidate, states + update * (candidate - states))
