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
from ctrnn_synergies.networks.constant_inputs import (
    Circuit,
    Inputs,
    bare_network,
    neuron_inputs,
    per_neuron,
)
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.ctrnn import CTRNN
from ctrnn_synergies.networks.wiring import Output

MAX_SIMULATED_VALUES = 100_000_000
MAX_TRIES = 1_000_000


def simulate(
    network: Circuit,
    dt: float,
    steps: int,
    *,
    inputs: Inputs = None,
    start: ArrayLike = 0.0,
    method: ctrnn.Method = "euler",
) -> Float[np.ndarray, "step neuron"]:
    """A `network`'s states after each of some `steps` of `dt` seconds, in float64.

    >>> leak = CTRNN(time_constants=[1], biases=[0], gains=[1], weights=[[0]])
    >>> simulate(leak, dt=0.5, steps=2, inputs=1).tolist()
    [[0.5], [0.75]]

    The `inputs` are constant, and as in `equilibria`. The states begin at `start`, which is one
    number or one for each neuron. The `method` is `euler` or `rk4`.
    """
    network, inputs = bare_network(network), neuron_inputs(network, inputs)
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
    start = per_neuron(network, "start", start)
    with jax.enable_x64(True):
        return np.asarray(_trajectory(network, start, inputs, dt, steps, method))


def settling_path(
    network: CTRNN, inputs: np.ndarray, start: np.ndarray, time_constants: float
) -> np.ndarray:
    """A trajectory that lasts this many of the longest time constant, if that is affordable."""
    dt = float(network.time_constants.min()) / 5
    steps = int(time_constants * min(float(network.time_constants.max()) / dt, 500))
    return simulate(network, dt, steps, inputs=inputs, start=start, method="rk4")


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
    network: Circuit, inputs: Inputs = None, *, tries: int = 500, seed: int = 0
) -> list[Equilibrium]:
    """A `network`'s equilibria, each with `states`, `eigenvalues` and a `kind`, in order of states.

    >>> up = load("pretrained:stroke-up").controller.modules["up"]
    >>> [point.kind for point in equilibria(up, {"up": 1.0}, tries=20)]
    ['stable']

    For a module, `inputs` has sensor values by name, and those that it leaves out are 0. For a bare
    `CTRNN`, it is what the neurons get: one number for all, or one for each.

    A root finder starts from `tries` places that follow from the `seed`. A network of n neurons
    can have 3**n equilibria, so in a large one some may be missed.
    """
    bare, drive = bare_network(network), neuron_inputs(network, inputs)
    guesses = first_guesses(bare, drive, tries, np.random.default_rng(seed))
    return equilibria_from(bare, drive, guesses)


def first_guesses(
    network: CTRNN, inputs: np.ndarray, tries: int, rng: np.random.Generator
) -> np.ndarray:
    if not 1 <= tries <= MAX_TRIES:
        raise InputError(f"tries = {tries} must be from 1 to {MAX_TRIES:,}.")
    # An equilibrium is the drive of its own rates, and it is its rates that vary between them.
    rates = rng.beta(0.5, 0.5, (tries, len(inputs))).clip(1e-9, 1 - 1e-9)
    steepness = np.where(network.gains == 0, 1, network.gains)
    guesses = np.log(rates / (1 - rates)) / steepness - network.biases
    guesses[::2] = (rates @ network.weights + inputs)[::2]
    return guesses


_slope = jax.jit(lambda states, network, inputs: ctrnn.change(network, states, inputs))
_jacobian = jax.jit(jax.jacfwd(_slope))


def equilibria_from(
    network: CTRNN, inputs: np.ndarray, guesses: Iterable[np.ndarray]
) -> list[Equilibrium]:
    from scipy import optimize  # a slow import

    found: list[Equilibrium] = []
    with jax.enable_x64(True):
        given = jax.device_put((bare_network(network), np.array(inputs)))
        for guess in guesses:
            root = optimize.root(_slope, guess, given, jac=_jacobian, tol=1e-12)
            settled = np.abs(root.fun * network.time_constants).max() < 1e-9
            if settled and not any(np.allclose(root.x, x.states, atol=1e-5) for x in found):
                found.append(Equilibrium(root.x, np.linalg.eigvals(_jacobian(root.x, *given))))
    return sorted(found, key=lambda equilibrium: equilibrium.states.tolist())


def lesion(
    controller: Controller,
    module: str,
    *,
    neurons: Iterable[int] = (),
    connections: Iterable[tuple[int, int]] = (),
) -> Controller:
    """A copy of a `controller`, in which the `module` of this name is damaged.

    >>> damaged = lesion(load("pretrained:stroke-up").controller, "up", connections=[(0, 3)])
    >>> float(damaged.modules["up"].network.weights[0, 3])
    0.0

    The `neurons` send nothing, and the `connections`, which are (source, target) pairs, are cut.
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
