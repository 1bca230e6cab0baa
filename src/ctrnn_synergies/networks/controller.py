"""Modules wired together by named signals."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from ctrnn_synergies.configuration import Real, part, settings
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.genome import Genome
from ctrnn_synergies.networks.input_scaling import InputStatistics, Statistics
from ctrnn_synergies.networks.module import Module, Signals

NeuronStates = dict[str, Any]  # by module name
Networks = dict[str, Any]  # what each module has prepared


@settings
class Trait:
    """A setting of the task, such as a leg's length, that is a gene while it has no `value`."""

    low: Real
    high: Real
    usual: Real  # what it was for a controller that evolved without it
    value: Any = None

    def unset(self) -> "Trait":
        return dataclasses.replace(self, value=None)


@settings
class Controller:
    """Any number of modules, by name. Outputs of one name are summed, whoever emits them.

    So two modules that both emit `shoulder_torque` share that motor, and a module that emits `up`
    drives every module with an input of that name. The genome covers the modules that are not
    frozen, in the alphabetical order of their names, and then the traits, likewise.
    """

    modules: dict[str, Module] = part(hidden=True)
    traits: dict[str, Trait] = part(dict, hidden=True)

    def __repr__(self) -> str:
        modules = [f"{name!r}: {x.wiring.size} neurons" for name, x in self.modules.items()]
        traits = [f"{key}={trait.value}" for key, trait in self.traits.items()]
        return f"Controller({', '.join([*modules, *traits])})"

    def with_modules(self, modules: Mapping[str, Module]) -> "Controller":
        return dataclasses.replace(self, modules=dict(modules))

    def _evolving_traits(self) -> list[tuple[str, Trait]]:
        return [(key, trait) for key, trait in sorted(self.traits.items()) if trait.value is None]

    @property
    def evolving(self) -> dict[str, Module]:
        """The modules that are not frozen, in the genome's order."""
        return {name: m for name, m in sorted(self.modules.items()) if m.parameters is None}

    @property
    def gene_count(self) -> int:
        return sum(m.gene_count for m in self.evolving.values()) + len(self._evolving_traits())

    @property
    def neuron_count(self) -> int:
        return sum(module.wiring.size for module in self.modules.values())

    @property
    def outputs(self) -> set[str]:
        """The signals that modules emit."""
        return {out.signal for module in self.modules.values() for out in module.wiring.outputs}

    @property
    def shares(self) -> set[str]:
        """The names `module.signal`, of each module's own part in the signals that it emits."""
        return {f"{name}.{x.signal}" for name, m in self.modules.items() for x in m.wiring.outputs}

    @property
    def inputs(self) -> set[str]:
        """The signals that modules read."""
        return {name for module in self.modules.values() for name in module.wiring.inputs}

    @property
    def sensors(self) -> set[str]:
        """The signals that modules read and none emits."""
        return self.inputs - self.outputs - self.shares

    @property
    def statistics(self) -> Statistics:
        """Of each evolving module that scales its inputs: what it knows of them so far."""
        return {
            name: module.statistics or InputStatistics.blank(len(module.wiring.inputs))
            for name, module in self.evolving.items()
            if module.encoding.scale_inputs
        }

    def with_statistics(self, statistics: Statistics) -> "Controller":
        changed = {
            name: dataclasses.replace(self.modules[name], statistics=known)
            for name, known in statistics.items()
        }
        return self.with_modules(self.modules | changed)

    def random_genome(self, key: PRNGKeyArray) -> Genome:
        genes = [
            module.random_genome(jax.random.fold_in(key, place))
            for place, module in enumerate(self.evolving.values())
        ]
        if count := len(self._evolving_traits()):
            genes.append(jax.random.uniform(jax.random.fold_in(key, len(genes)), (count,)))
        return jnp.concatenate(genes)

    def decode(self, genome: Genome) -> "Controller":
        """This controller with the genome's parameters in its evolving modules, ready to run."""
        if genome.shape != (self.gene_count,):
            raise InputError(f"A genome has {self.gene_count} genes here, not {genome.shape}.")
        modules, start = dict(self.modules), 0
        for name, module in self.evolving.items():
            modules[name] = module.decode(genome[start : start + module.gene_count])
            start += module.gene_count
        traits = {
            key: dataclasses.replace(x, value=x.low + (x.high - x.low) * genome[start + place])
            for place, (key, x) in enumerate(self._evolving_traits())
        }
        return Controller(modules=modules, traits=self.traits | traits)

    def require_heir_of(self, trained: "Controller") -> None:
        """Refuse a controller whose modules cannot hand their parameters to the evolving ones."""
        for name, module in self.evolving.items():
            source = trained.modules.get(name)
            if source is None or source.wiring != module.wiring:
                raise InputError(f"The earlier controller has no module {name!r} with this wiring.")
            if (source.kind, source.layout.counts) != (module.kind, module.layout.counts):
                raise InputError(
                    f"The earlier module {name!r} is of the kind {source.kind}, and its "
                    f"parameters do not fit this one of the kind {module.kind}."
                )
            if source.encoding.scale_inputs != module.encoding.scale_inputs:
                raise InputError(f"The earlier module {name!r} differs in network.scale_inputs.")

    def encode(self, trained: "Controller") -> Genome:
        """The genome that gives this controller's evolving modules the parameters of `trained`."""
        self.require_heir_of(trained)
        genes = [m.encode(trained.modules[name].numbers) for name, m in self.evolving.items()]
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
        return {name: module.prepare() for name, module in self.modules.items()}

    def step(
        self,
        states: NeuronStates,
        sensors: Signals,
        dt: float,
        misreadings: Signals | None = None,
        networks: Networks | None = None,
    ) -> tuple[NeuronStates, dict[str, Array]]:
        """The next states, and every signal: the sensors, and the outputs that the motors get.

        A module's own share of a signal is there too, as `module.signal`. Modules read each
        other's outputs as they stood at the start of the step.
        `misreadings` are added to what the modules read, but not to the signals returned. A loop
        should pass in `networks()`, or XLA builds the weight matrices again in every step.
        """
        networks = networks or self.networks()
        for name in sorted((self.outputs | self.shares) & sensors.keys()):
            raise InputError(
                f"{name!r} is both an output of the network and a signal of the task or its body. "
                "Rename one of them."
            )
        sensed = {name: jnp.asarray(value, float) for name, value in sensors.items()}
        signals = sensed | self._emit(networks, states)
        self._require_inputs(signals)
        read = signals | {name: signals[name] + x for name, x in (misreadings or {}).items()}
        modules = sorted(self.modules.items())
        after = {name: m.advance(networks[name], states[name], read, dt) for name, m in modules}
        if prompt := {name: after[name] for name, m in modules if m.encoding.outputs_after_update}:
            signals = sensed | self._emit(networks, states | prompt)
        return after, signals

    def _emit(self, networks: Networks, states: NeuronStates) -> dict[str, Array]:
        signals: dict[str, Any] = {}
        for name, module in sorted(self.modules.items()):
            for signal, value in module.emit(networks[name], states[name]):
                for label in (signal, f"{name}.{signal}"):
                    signals[label] = signals.get(label, 0.0) + value
        return signals

    def _require_inputs(self, available: Collection[str]) -> None:
        for name, module in self.modules.items():
            for signal in module.wiring.inputs:
                if signal not in available:
                    raise InputError(
                        f"Module {name!r} reads the signal {signal!r}, which no sensor or module "
                        f"provides. There are: {', '.join(sorted(available))}."
                    )
