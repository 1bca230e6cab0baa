"""Follow a network's equilibria and oscillations as one input changes."""

import numpy as np
import pandas as pd
from jaxtyping import ArrayLike

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks import analysis
from ctrnn_synergies.networks.constant_inputs import Circuit, Inputs, bare_network, neuron_inputs
from ctrnn_synergies.networks.ctrnn import CTRNN

MAX_VALUES = 10_000
_LEAST_SWING = 1e-3  # of a state, in an oscillation
_SUSTAINED = 0.98  # the share of its swing that an oscillation keeps from one quarter to the next


def bifurcations(
    network: Circuit,
    along: str | int,
    values: ArrayLike,
    inputs: Inputs = None,
    *,
    tries: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """A table of the equilibria and oscillations of a `network`, at several `values` of one input.

    >>> switch = CTRNN(time_constants=[1], biases=[-4], gains=[1], weights=[[8]])
    >>> bifurcations(switch, along=0, values=[-2, 0, 2])["kind"].tolist()
    ['stable', 'stable', 'unstable', 'stable', 'stable']

    The input `along` is one of a module's sensors by name, or a neuron of a bare CTRNN by number.
    The other `inputs` are held as in `equilibria`. The columns are `value`, `kind`, and `state_0`,
    `state_1` and so on. An oscillation has two rows, of the kinds `lowest` and `highest`.

    The search at each value starts from the equilibria of its neighbours, and from `tries` random
    places that follow from the `seed`. Oscillations are sought from one start for each value.
    """
    bare, values = bare_network(network), np.asarray(values, float)
    if values.ndim != 1 or not 1 <= len(values) <= MAX_VALUES or not np.isfinite(values).all():
        raise InputError(f"Give 1 to {MAX_VALUES:,} finite values, as in np.linspace(0, 1, 50).")
    values, rng = np.sort(values), np.random.default_rng(seed)
    drives = [_drive(network, along, value, inputs) for value in values]
    found: list[list[analysis.Equilibrium]] = [[] for _ in values]
    places = range(len(values))
    for order, count in ((places, tries), (places[::-1], 0)):  # back again, for branches found late
        nearby: list[analysis.Equilibrium] = []
        for n in order:
            guesses = [x.states for x in (*found[n], *nearby)]
            guesses += list(analysis.first_guesses(bare, drives[n], count, rng)) if count else []
            found[n] = nearby = analysis.equilibria_from(bare, drives[n], guesses)
    rows = []
    for value, drive, points in zip(values, drives, found, strict=True):
        rows += [(value, point.kind, *point.states) for point in points]
        rows += [(value, kind, *states) for kind, states in _oscillation(bare, drive, points, rng)]
    return pd.DataFrame(rows, columns=["value", "kind", *(f"state_{n}" for n in range(len(drive)))])


def _drive(network: Circuit, along: str | int, value: float, inputs: Inputs) -> np.ndarray:
    drive = np.array(neuron_inputs(network, inputs))
    if not isinstance(network, CTRNN):
        return neuron_inputs(network, {**(inputs or {}), along: value})  # type: ignore[dict-item]
    if along not in range(len(drive)):
        raise InputError(
            f"A bare CTRNN's input is a neuron from 0 to {len(drive) - 1}, not {along!r}. To name "
            "a sensor, pass the module itself."
        )
    drive[along] = value
    return drive


def _oscillation(
    network: CTRNN, drive: np.ndarray, points: list[analysis.Equilibrium], rng: np.random.Generator
) -> list[tuple[str, np.ndarray]]:
    """The extremes of a lasting oscillation, from beside an equilibrium that is not stable."""
    unstable = [x for x in points if x.kind != "stable"]
    if not unstable:
        return []
    spirals = [x for x in unstable if (x.eigenvalues.imag[x.eigenvalues.real > 0] != 0).any()]
    start = (spirals or unstable)[0].states + rng.normal(0, 0.1, len(drive))
    path = analysis.settling_path(network, drive, start, time_constants=400)
    earlier, later = np.array_split(path, 4)[2:]
    swing = np.ptp(later, axis=0).max()
    # A slow drift has a swing too, but does not come back.
    returns = np.abs(np.diff(later, axis=0)).sum(axis=0).max() > 2 * swing
    if swing > max(_LEAST_SWING, _SUSTAINED * np.ptp(earlier, axis=0).max()) and returns:
        return [("lowest", later.min(axis=0)), ("highest", later.max(axis=0))]
    return []
