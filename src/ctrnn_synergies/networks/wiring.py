"""Which neurons of a module connect, and which named signals go in and come out."""

import functools
import itertools
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ctrnn_synergies.errors import InputError

MAX_NEURONS = 2000


class Output(NamedTuple):
    """A signal that a module emits: one neuron's rate, less its antagonist's if it has one.

    `Output("push", 3, 4)` is gain x (rate 3 - rate 4), and `Output("go", 3, has_gain=False)` is
    plainly the rate of neuron 3.
    """

    signal: str
    neuron: int | None  # None once it has been lesioned
    antagonist: int | None = None
    has_gain: bool = True  # whether an evolved motor gain scales it


@dataclass(frozen=True)
class Wiring:
    """A module's shape: `size` neurons, their `connections`, its `inputs` and its `outputs`.

    Input i feeds neuron i, through an evolved positive gain. With `sensor_connections`, inputs
    instead feed any neurons, through signed weights.

    For a symmetric animal, `twin_neurons` and `twin_inputs` give each one's mirror image, which
    may be itself. Twins share the genes of their connections, biases, time constants and gains.

        Wiring(2, [(0, 1), (1, 0)], ["left_eye", "right_eye"],
               [Output("left_wheel", 0), Output("right_wheel", 1)],
               twin_neurons=(1, 0), twin_inputs=(1, 0))
    """

    size: int
    connections: tuple[tuple[int, int], ...]  # (source, target)
    inputs: tuple[str, ...]
    outputs: tuple[Output, ...]
    sensor_connections: tuple[tuple[int, int], ...] = ()  # (input, target)
    twin_neurons: tuple[int, ...] = ()
    twin_inputs: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        _require_size(self.size)
        # Lists are welcome, but a compiled program is looked up by the wiring's hash.
        for name in ("connections", "sensor_connections"):
            vars(self)[name] = tuple(map(tuple, getattr(self, name)))
        for name in ("inputs", "outputs", "twin_neurons", "twin_inputs"):
            vars(self)[name] = _listed(getattr(self, name), name)
        for output in self.outputs:
            if not isinstance(output, Output):
                raise InputError(f"Give each output with its neuron, as Output({output!r}, 0).")
        if len(self.inputs) > self.size and not self.sensor_connections:
            raise InputError(
                f"Each of the {len(self.inputs)} inputs needs a neuron of its own, and there are "
                f"{self.size}. Add neurons, or use `dense`, which feeds every input to them all."
            )
        driving = [n for out in self.outputs for n in (out.neuron, out.antagonist) if n is not None]
        for neuron in (*itertools.chain(*self.connections), *self.sensor_endpoints[1], *driving):
            if not 0 <= neuron < self.size:
                raise InputError(f"The wiring uses neuron {neuron} of a module of {self.size}.")
        if len(set(self.connections)) != len(self.connections):
            raise InputError("The wiring lists a connection twice.")
        if not all(0 <= source < len(self.inputs) for source, _ in self.sensor_connections):
            raise InputError(f"A sensor connection names none of the {len(self.inputs)} inputs.")
        if self.twin_neurons or self.twin_inputs:
            for twins, count in (
                (self.twin_neurons, self.size),
                (self.twin_inputs, len(self.inputs)),
            ):
                if sorted(twins) != list(range(count)) or any(
                    twins[twin] != n for n, twin in enumerate(twins)
                ):
                    raise InputError(f"{twins} does not pair off {count} neurons or inputs.")

    def __repr__(self) -> str:
        inputs, outputs = map(reprlib.repr, ([*self.inputs], [x.signal for x in self.outputs]))
        counts = f"{self.size} neurons, {len(self.connections)} connections"
        return f"Wiring({counts}, inputs={inputs}, outputs={outputs})"

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.size, self.connections, self.inputs, self.outputs))

    @property
    def endpoints(self) -> tuple[np.ndarray, np.ndarray]:
        """The connections' sources and targets, as an index into a weight matrix."""
        sources, targets = np.array(self.connections, int).reshape(-1, 2).T
        return sources, targets

    @property
    def sensor_endpoints(self) -> tuple[np.ndarray, np.ndarray]:
        """The input and the neuron of each sensor gain."""
        pairs = self.sensor_connections or [(n, n) for n in range(len(self.inputs))]
        inputs, targets = np.array(pairs, int).reshape(-1, 2).T
        return inputs, targets

    @property
    def motor_gain_count(self) -> int:
        return sum(output.has_gain for output in self.outputs)

    @functools.cached_property
    def has_dense_inputs(self) -> bool:
        return self.sensor_connections == connect(range(len(self.inputs)), range(self.size))

    @property
    def twin_motors(self) -> list[int]:
        """For each output with a gain, the place among them of the one that its twins drive."""
        driving = [{x.neuron, x.antagonist} - {None} for x in self.outputs if x.has_gain]
        twins = []
        for place, neurons in enumerate(driving):
            mirrored = {self.twin_neurons[n] for n in neurons if n is not None}
            matches = [n for n, other in enumerate(driving) if other == mirrored]
            turn = driving[:place].count(neurons)  # one neuron may drive several outputs
            twins.append(matches[turn] if turn < len(matches) else place)
        return twins


def _require_size(size: int) -> None:
    if not 1 <= size <= MAX_NEURONS:
        raise InputError(f"A module has 1 to {MAX_NEURONS} neurons, not {size}.")


def _listed[T](members: Iterable[T], what: str) -> tuple[T, ...]:
    if isinstance(members, str):  # it would pass for a list of its letters
        raise InputError(f"Give the {what} as a list, such as [{members!r}].")
    return tuple(members)


def connect(sources: Iterable[int], targets: Iterable[int]) -> tuple[tuple[int, int], ...]:
    """Every source to every target."""
    return tuple(itertools.product(sources, targets))


def masked(mask: np.ndarray, inputs: Sequence[str], outputs: Sequence[Output]) -> Wiring:
    """Any topology, from a Boolean `mask` with one row per source neuron.

    >>> masked([[0, 1], [0, 1]], ["eye"], [Output("wheel", 1)]).connections
    ((0, 1), (1, 1))

    The nth of the `inputs` feeds neuron n, and each of the `outputs` is an `Output`.
    """
    mask = np.asarray(mask, bool)
    if mask.ndim != 2 or mask.shape[0] != mask.shape[1]:
        raise InputError(f"A connection mask must be square, not of shape {mask.shape}.")
    connections = tuple((source, target) for source, target in np.argwhere(mask).tolist())
    return Wiring(len(mask), connections, _listed(inputs, "inputs"), _listed(outputs, "outputs"))


def fully_connected(inputs: Sequence[str], size: int, signals: Sequence[str]) -> Wiring:
    """Beer's usual shape, of `size` neurons.

    >>> fully_connected(["eye"], 3, ["go"])
    Wiring(3 neurons, 9 connections, inputs=['eye'], outputs=['go'])

    The first neurons take the `inputs`, and the last give their rates as the `signals`.
    """
    _require_size(size)
    if (first := size - len(_listed(signals, "signals"))) < 0:
        raise InputError(f"{len(signals)} signals need as many neurons, and there are {size}.")
    rates = tuple(Output(name, first + n, has_gain=False) for n, name in enumerate(signals))
    return Wiring(size, connect(range(size), range(size)), _listed(inputs, "inputs"), rates)


def dense(inputs: Sequence[str], hidden: int, signals: Sequence[str]) -> Wiring:
    """`hidden` neurons and one for each of the `signals`, which all get all the `inputs`.

    >>> dense(["left_eye", "right_eye"], 2, ["go"]).size
    3

    The neurons all connect. Inputs have signed weights and no neurons of their own, so this suits a
    body with many sensors. Each signal is one neuron's rate, from 0 to 1.
    """
    wiring = fully_connected((), hidden + len(signals), signals)
    feeds = connect(range(len(inputs)), range(wiring.size))
    return Wiring(wiring.size, wiring.connections, _listed(inputs, "inputs"), wiring.outputs, feeds)


def layered(
    inputs: Sequence[str], hidden: int, motors: Sequence[str] = (), signals: Sequence[str] = ()
) -> Wiring:
    """The thesis's shape: `inputs` feed `hidden` neurons, which connect and feed the outputs.

    >>> layered(["eye"], 2, motors=["wheel"], signals=["call"]).size
    6

    Each of the `motors` gets an antagonistic pair of neurons and a gain. Each of the `signals` is
    one neuron's rate.
    """
    inputs, motors = _listed(inputs, "inputs"), _listed(motors, "motors")
    signals, first_motor = _listed(signals, "signals"), len(inputs) + hidden
    first_signal = first_motor + 2 * len(motors)
    size, middle = first_signal + len(signals), range(len(inputs), first_motor)
    _require_size(size)
    pairs = [Output(m, first_motor + 2 * i, first_motor + 2 * i + 1) for i, m in enumerate(motors)]
    rates = [Output(s, first_signal + i, has_gain=False) for i, s in enumerate(signals)]
    connections = connect(range(first_motor), middle) + connect(middle, range(first_motor, size))
    return Wiring(size, connections, inputs, (*pairs, *rates))
