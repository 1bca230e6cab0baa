"""What CTRNN papers do to a network: run it alone, find its equilibria, and lesion it."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Float

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks import ctrnn
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.ctrnn import CTRNN
from ctrnn_synergies.networks.wiring import Output

MAX_SIMULATED_VALUES = 100_000_000


def _per_neuron(network: CTRNN, name: str, values: ArrayLike) -> np.ndarray:
    values, size = np.asarray(values, float), len(network.biases)
    if values.shape not in ((), (size,)) or not np.isfinite(values).all():
        raise InputError(f"Give {name} as one finite number, or as {size}: one for each neuron.")
    return np.broadcast_to(values, size)


def simulate(
    network: CTRNN,
    dt: float,
    steps: int,
    *,
    inputs: ArrayLike = 0.0,
    start: ArrayLike = 0.0,
    method: ctrnn.Method = "euler",
) -> Float[np.ndarray, "step neuron"]:
    """The states after each step, in float64, under constant inputs."""
    fastest = float(np.min(network.time_constants))
    limit = MAX_SIMULATED_VALUES // len(network.biases)
    if method not in ctrnn.STEPS:
        raise InputError(f"Unknown method {method!r}. Choose from {', '.join(ctrnn.STEPS)}.")
    if not 0 < dt <= fastest:
        raise InputError(
            f"dt = {dt:g} must be above 0 and at most {fastest:g}, the least time constant."
        )
    if not 1 <= steps <= limit:
        raise InputError(f"steps = {steps} must be from 1 to {limit:,} for this many neurons.")
    inputs, start = _per_neuron(network, "inputs", inputs), _per_neuron(network, "start", start)
    with jax.enable_x64(True):
        return np.asarray(_trajectory(_in_float64(network), start, inputs, dt, steps, method))


def _in_float64(network: CTRNN) -> CTRNN:
    """A copy: JAX 0.12 confuses a NumPy array's types if it sees it with and without x64."""
    return jax.tree.map(lambda x: np.array(x, float), network)


@functools.partial(jax.jit, static_argnums=(4, 5))
def _trajectory(
    network: CTRNN, start: jax.Array, inputs: jax.Array, dt: float, steps: int, method: str
) -> jax.Array:
    def advance(states: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        states = ctrnn.STEPS[method](network, states, inputs, dt)
        return states, states

    return jax.lax.scan(advance, start, length=steps)[1]


class Equilibrium(NamedTuple):
    states: Float[np.ndarray, " neuron"]
    eigenvalues: np.ndarray  # of the Jacobian, per second

    @property
    def kind(self) -> str:
        """One of stable, unstable and saddle."""
        growing = self.eigenvalues.real > 0
        return "unstable" if growing.all() else "saddle" if growing.any() else "stable"


def equilibria(
    network: CTRNN, inputs: ArrayLike = 0.0, *, tries: int = 500, seed: int = 0
) -> list[Equilibrium]:
    """The equilibria that root finding reaches from many starts, in the order of their states.

    A network of n neurons can have 3**n, so in a large one some may be missed.
    """
    from scipy import optimize  # a slow import

    network, inputs = _in_float64(network), _per_neuron(network, "inputs", inputs)
    # An equilibrium is the drive of its own rates, and it is its rates that vary between them.
    rates = np.random.default_rng(seed).beta(0.5, 0.5, (tries, len(inputs))).clip(1e-9, 1 - 1e-9)
    steepness = np.where(network.gains == 0, 1, network.gains)
    guesses = np.log(rates / (1 - rates)) / steepness - network.biases
    guesses[::2] = (rates @ network.weights + inputs)[::2]
    found: list[Equilibrium] = []
    with jax.enable_x64(True):
        slope = jax.jit(lambda states: ctrnn.change(network, states, inputs))
        jacobian = jax.jit(jax.jacfwd(slope))
        for guess in guesses:
            states = optimize.root(slope, guess, jac=jacobian, tol=1e-12).x
            settled = np.abs(np.asarray(slope(states)) * network.time_constants).max() < 1e-9
            if settled and not any(np.allclose(states, x.states, atol=1e-5) for x in found):
                found.append(Equilibrium(states, np.linalg.eigvals(jacobian(states))))
    return sorted(found, key=lambda equilibrium: equilibrium.states.tolist())


def lesion(
    controller: Controller,
    module: str,
    *,
    neurons: Iterable[int] = (),
    connections: Iterable[tuple[int, int]] = (),
) -> Controller:
    """A copy in which these neurons are silent and these (source, target) connections are cut.

    Only silencing an output neuron changes the wiring, and so costs a compile.
    """
    if module not in controller.modules:
        raise InputError(
            f"There is no module {module!r}. There are: {', '.join(controller.modules)}."
        )
    intact, neurons, connections = controller.modules[module], list(neurons), set(connections)
    wiring = intact.wiring
    for missing in {*neurons} - {*range(wiring.size)} | connections - {*wiring.connections}:
        raise InputError(f"Module {module!r} has no neuron or connection {missing}.")
    kept = [pair not in connections and pair[0] not in neurons for pair in wiring.connections]
    outputs = tuple(_without(output, neurons) for output in wiring.outputs)
    cut = {
        name: jnp.where(np.array(kept, bool), getattr(intact.numbers, name), 0)
        for name, group in intact.genes().items()
        if group.per == "connection"
    }
    wiring = dataclasses.replace(wiring, outputs=outputs)
    changed = dataclasses.replace(intact.with_numbers(**cut), wiring=wiring)
    return controller.with_modules(controller.modules | {module: changed})


def _without(output: Output, neurons: list[int]) -> Output:
    sides = {"neuron": output.neuron, "antagonist": output.antagonist}
    return output._replace(**{side: None for side, n in sides.items() if n in neurons})  # type: ignore[arg-type]
