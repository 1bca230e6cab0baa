"""Modules wired together by named signals."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from ctrnn_synergies.configuration import Real, part, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks import ctrnn
from ctrnn_synergies.networks.genome import Encoding, Genome, Parameters, gene_counts
from ctrnn_synergies.networks.wiring import Wiring

Signals = Mapping[str, ArrayLike]
NeuronStates = dict[str, Array]  # by module name
Networks = dict[str, ctrnn.CTRNN]


@settings
class Module:
    """One CTRNN. It evolves while it has no `parameters`, and is frozen once it has."""

    wiring: Wiring = static(hidden=True)
    encoding: Encoding = part(Encoding(), inline=True)
    parameters: Parameters | None = part(None, hidden=True)

    def thawed(self) -> "Module":
        return dataclasses.replace(self, parameters=None)

    @property
    def gene_count(self) -> int:
        wiring = self.wiring
        return len(wiring.shared_genes[0]) if wiring.twin_neurons else sum(gene_counts(wiring))

    @property
    def numbers(self) -> Parameters:
        if self.parameters is None:
            raise InputError("This module has no parameters yet. Decode a genome first.")
        return self.parameters

    @property
    def network(self) -> ctrnn.CTRNN:
        return self.numbers.network(self.wiring)

    def reversed(self) -> "Module":
        """The module that pushes the other way: each motor's two neurons change places."""
        partner = np.arange(self.wiring.size)
        for _, neuron, antagonist, _ in self.wiring.outputs:
            if neuron is not None and antagonist is not None:
                partner[[neuron, antagonist]] = antagonist, neuron
        time_constants, biases, _, weights = self.network
        sources, targets = self.wiring.endpoints
        swapped = self.numbers._replace(
            weights=weights[partner[sources], partner[targets]],
            biases=biases[partner],
            time_constants=time_constants[partner],
        )
        return dataclasses.replace(self, parameters=swapped)

    def initial_states(self, key: PRNGKeyArray) -> Array:
        # Drawn in float32, so that a float64 check of a trial starts from the same states.
        noise = jax.random.uniform(key, (self.wiring.size,), jnp.float32, -1, 1)
        offsets = self.numbers.biases * (not self.encoding.start_at_zero)
        return self.encoding.state_noise * noise - offsets

    def emit(self, network: ctrnn.CTRNN, states: Array) -> list[tuple[str, Array]]:
        rates, gains = ctrnn.outputs(network, states), iter(self.numbers.motor_gains)
        emitted = []
        for signal, neuron, antagonist, has_gain in self.wiring.outputs:
            plus, minus = (jnp.zeros(()) if n is None else rates[n] for n in (neuron, antagonist))
            value = plus - minus
            emitted.append((signal, value * next(gains) if has_gain else value))
        return emitted

    def advance(self, network: ctrnn.CTRNN, states: Array, signals: Signals, dt: float) -> Array:
        sensed = jnp.array([signals[name] for name in self.wiring.inputs], states.dtype)
        inputs, gains = jnp.zeros_like(states), self.numbers.sensor_gains
        if self.wiring.sensor_connections:
            sources, targets = self.wiring.sensor_endpoints
            inputs = inputs.at[targets].add(gains * sensed[sources])
        else:  # a slice, which XLA runs far faster than a scatter
            inputs = inputs.at[: len(sensed)].set(gains * sensed)
        return ctrnn.STEPS[self.encoding.method](network, states, inputs, dt)


@settings
class Trait:
    """A setting of the task, such as a leg's length, that is a gene while it has no `value`."""

    low: Real
    high: Real
    usual: Real  # what it was for a controller that evolved without it
    value: Any = None


@settings
class Controller:
    """Any number of modules. Signals of one name are summed, whoever emits them.

    So two modules that both emit `shoulder_torque` share that motor, and a module that emits `up`
    drives every module with an input of that name. The genome covers the modules that are not
    frozen, in the alphabetical order of their names, and then the traits, likewise.
    """

    modules: dict[str, Module] = part(hidden=True)
    traits: dict[str, Trait] = dataclasses.field(default_factory=dict, metadata={"hidden": True})

    def with_modules(self, modules: Mapping[str, Module]) -> "Controller":
        return dataclasses.replace(self, modules=dict(modules))

    def _evolving_traits(self) -> list[tuple[str, Trait]]:
        return [(key, trait) for key, trait in sorted(self.traits.items()) if trait.value is None]

    def _evolving(self) -> list[tuple[str, Module]]:
        return [(name, m) for name, m in sorted(self.modules.items()) if m.parameters is None]

    @property
    def gene_count(self) -> int:
        return sum(m.gene_count for _, m in self._evolving()) + len(self._evolving_traits())

    @property
    def neuron_count(self) -> int:
        return sum(module.wiring.size for module in self.modules.values())

    @property
    def outputs(self) -> set[str]:
        """The signals that modules emit."""
        return {out.signal for module in self.modules.values() for out in module.wiring.outputs}

    @property
    def sensors(self) -> set[str]:
        """The signals that modules read and none emits."""
        return {name for m in self.modules.values() for name in m.wiring.inputs} - self.outputs

    def random_genome(self, key: PRNGKeyArray) -> Genome:
        genes = [
            module.encoding.random_genome(module.wiring, jax.random.fold_in(key, place))
            for place, (_, module) in enumerate(self._evolving())
        ]
        if count := len(self._evolving_traits()):
            genes.append(jax.random.uniform(jax.random.fold_in(key, len(genes)), (count,)))
        return jnp.concatenate(genes)

    def decode(self, genome: Genome) -> "Controller":
        """This controller with the genome's parameters in its evolving modules, ready to run."""
        if genome.shape != (self.gene_count,):
            raise InputError(f"A genome has {self.gene_count} genes here, not {genome.shape}.")
        modules, start = dict(self.modules), 0
        for name, module in self._evolving():
            genes, start = genome[start : start + module.gene_count], start + module.gene_count
            parameters = module.encoding.decode(module.wiring, genes)
            modules[name] = dataclasses.replace(module, parameters=parameters)
        traits = {
            key: dataclasses.replace(x, value=x.low + (x.high - x.low) * genome[start + place])
            for place, (key, x) in enumerate(self._evolving_traits())
        }
        return Controller(modules=modules, traits=self.traits | traits)

    def encode(self, trained: "Controller") -> Genome:
        """The genome that gives this controller's evolving modules the parameters of `trained`."""
        genes = []
        for name, module in self._evolving():
            if name not in trained.modules or trained.modules[name].wiring != module.wiring:
                raise InputError(f"The given controller has no module {name!r} with this wiring.")
            genes.append(module.encoding.encode(module.wiring, trained.modules[name].numbers))
        for key, trait in self._evolving_traits():
            value = trained.traits[key].value if key in trained.traits else trait.usual
            genes.append(jnp.array([(value - trait.low) / (trait.high - trait.low)]))
        return jnp.concatenate(genes)

    def initial_states(self, key: PRNGKeyArray) -> NeuronStates:
        return {
            name: module.initial_states(jax.random.fold_in(key, place))
            for place, (name, module) in enumerate(sorted(self.modules.items()))
        }

    def networks(self) -> Networks:
        return {name: module.network for name, module in self.modules.items()}

    def step(
        self,
        states: NeuronStates,
        sensors: Signals,
        dt: float,
        misreadings: Signals | None = None,
        networks: Networks | None = None,
    ) -> tuple[NeuronStates, dict[str, Array]]:
        """The next states, and every signal as it stood at the start of the step.

        A module's own share of a signal is there too, as `module.signal`.
        `misreadings` are added to what the modules read, but not to the signals returned. A loop
        should pass in `networks()`, or XLA builds the weight matrices again in every step.
        """
        networks = networks or self.networks()
        signals = {name: jnp.asarray(value, float) for name, value in sensors.items()}
        modules = sorted(self.modules.items())
        for name, module in modules:
            for signal, value in module.emit(networks[name], states[name]):
                for label in (signal, f"{name}.{signal}"):
                    signals[label] = signals.get(label, 0.0) + value
        self._require_inputs(signals)
        read = signals | {name: signals[name] + x for name, x in (misreadings or {}).items()}
        after = {name: m.advance(networks[name], states[name], read, dt) for name, m in modules}
        return after, signals

    def _require_inputs(self, available: Collection[str]) -> None:
        for name, module in self.modules.items():
            for signal in module.wiring.inputs:
                if signal not in available:
                    raise InputError(
                        f"Module {name!r} reads the signal {signal!r}, which no sensor or module "
                        f"provides. There are: {', '.join(sorted(available))}."
                    )
