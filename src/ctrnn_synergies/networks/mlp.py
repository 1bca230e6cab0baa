"""A multilayer perceptron: a controller with no memory."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from ctrnn_synergies.configuration import settings
from ctrnn_synergies.networks.ctrnn import weighted_sums
from ctrnn_synergies.networks.genome import Genes
from ctrnn_synergies.networks.module import PerNeuron, Signals
from ctrnn_synergies.networks.tanh_units import TanhUnits


@settings
class MLP(TanhUnits):
    """Two hidden layers, each as wide as the wiring's hidden neurons.

    The connections among those neurons, which are recurrent in a CTRNN, lead from the first layer
    to the second. So it has as many parameters as a CTRNN on the same wiring.
    """

    def genes(self) -> dict[str, Genes]:
        groups = super().genes()
        return groups | {"second_biases": groups["biases"]}

    def prepare(self) -> Array:
        return self.matrix(self.numbers.weights)

    def initial_states(self, key: PRNGKeyArray) -> PerNeuron:
        return jnp.zeros(self.wiring.size)

    def advance(self, network: Array, states: PerNeuron, signals: Signals, dt: float) -> PerNeuron:
        wiring, neurons = self.wiring, np.arange(self.wiring.size)
        driving = [n for x in wiring.outputs for n in (x.neuron, x.antagonist) if n is not None]
        is_hidden = ~self.is_source & ~np.isin(neurons, driving)
        sources, targets = wiring.endpoints
        is_deep = is_hidden & np.isin(neurons, targets[is_hidden[sources]])

        def sent_by(senders: np.ndarray, values: PerNeuron) -> PerNeuron:
            return weighted_sums(jnp.where(senders, values, 0), network)

        own = self.drive(signals) + self.numbers.biases
        direct = own + sent_by(self.is_source, own)
        first = jnp.tanh(direct)
        second = jnp.tanh(sent_by(is_hidden, first) + self.numbers.second_biases)
        last = jnp.where(is_deep, second, first)
        return jnp.where(is_hidden, last, jnp.tanh(direct + sent_by(is_hidden, last)))
