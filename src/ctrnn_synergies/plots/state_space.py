"""A network's dynamics under constant inputs: its phase portrait and its bifurcation diagram."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike
from matplotlib.figure import Figure

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks import analysis, ctrnn
from ctrnn_synergies.networks.bifurcation import bifurcations
from ctrnn_synergies.networks.constant_inputs import (
    Circuit,
    Inputs,
    bare_network,
    neuron_inputs,
    neuron_roles,
)
from ctrnn_synergies.plots.figures import ACCENT, FAINT, INK, add_legend, new_figure, plain

_EQUILIBRIUM_FILL = {"stable": "black", "saddle": "grey", "unstable": "white"}
_MOST_PANELS = 4


def _marker(kind: str) -> dict[str, Any]:
    if kind not in _EQUILIBRIUM_FILL:
        return {"color": ACCENT, "marker": "_", "linestyle": "", "label": "range of an oscillation"}
    look = {"markerfacecolor": _EQUILIBRIUM_FILL[kind], "label": f"{kind} equilibrium"}
    edge = "grey" if kind == "saddle" else "black"
    return {"color": edge, "marker": "o", "linestyle": "", "markeredgewidth": 0.7, **look}


def _state_label(network: Circuit, neuron: int, between: str = " ") -> str:
    roles = ", ".join(neuron_roles(network)[neuron])
    return plain(f"state of neuron {neuron}" + f"{between}({roles})" * bool(roles))


def _held(inputs: Inputs) -> str:
    pairs = inputs.items() if isinstance(inputs, Mapping) else ()
    return ", ".join(f"{name} = {value:g}" for name, value in pairs)


def phase_portrait(
    network: Circuit, inputs: Inputs = None, neurons: Sequence[int] = (0, 1), title: str = ""
) -> Figure:
    """Trajectories and equilibria in the plane of two `neurons`' states, under a `title`.

    `network` and `inputs` are as in `equilibria`. A two-neuron network also gets its nullclines.
    A larger one is projected, so its trajectories may cross.
    """
    bare, drive = bare_network(network), neuron_inputs(network, inputs)
    size, plane = len(drive), list(neurons)
    if len(plane) != 2 or len(set(plane) & set(range(size))) != 2:
        raise InputError(f"Choose two of the neurons 0 to {size - 1}, not {plane}.")
    figure = new_figure(title or _held(inputs), 5.5, 6)
    axes = figure.subplots()
    # Every trajectory ends up between these bounds.
    low, high = (drive + limit(bare.weights, 0).sum(axis=0) for limit in (np.minimum, np.maximum))
    low, high = low - 1, high + 1
    for start in np.random.default_rng(0).uniform(low, high, (30, size)):
        path = np.vstack([start, analysis.settling_path(bare, drive, start, 40)])[:, plane]
        axes.plot(*path.T, color=FAINT, linewidth=0.7, label="trajectory")
        axes.plot(*path[len(path) // 2 :].T, color="black", linewidth=1, label="its second half")
    if size == 2:
        grid = np.stack(np.meshgrid(*np.linspace(low, high, 200).T), axis=-1)
        slopes = np.asarray(jax.jit(ctrnn.change)(bare_network(bare), grid, drive))
        for neuron, colour in enumerate((INK, ACCENT)):
            axes.contour(
                *grid[..., plane].T, slopes[..., neuron].T, [0], colors=colour, linewidths=1
            )
            axes.plot([], color=colour, linewidth=1, label=f"nullcline of neuron {neuron}")
    for point in analysis.equilibria(bare, drive):
        axes.plot(*point.states[plane], zorder=5, **_marker(point.kind))
    axes.set(xlabel=_state_label(network, plane[0]), ylabel=_state_label(network, plane[1]))
    add_legend(figure)
    return figure


def bifurcation_diagram(
    network: Circuit,
    along: str | int,
    values: ArrayLike,
    inputs: Inputs = None,
    *,
    neurons: Sequence[int] | None = None,
    title: str = "",
) -> Figure:
    """The states of some `neurons` at equilibrium and in oscillation, against one input.

        up = load("pretrained:stroke-up").controller.modules["up"]
        bifurcation_diagram(up, "up", [0, 0.5, 1], neurons=[3]).savefig("bifurcations.png")

    `network`, `along`, `values` and `inputs` are as in `bifurcations`. By default the figure shows
    the last four neurons, among which the outputs usually are. It has the `title`.
    """
    everyone = range(len(bare_network(network).biases))
    shown = list(everyone[-_MOST_PANELS:] if neurons is None else neurons)
    if not shown or not set(shown) <= set(everyone):
        raise InputError(f"Choose from the neurons 0 to {everyone[-1]}, not {shown}.")
    table = bifurcations(network, along, values, inputs)
    others = {k: x for k, x in inputs.items() if k != along} if isinstance(inputs, Mapping) else {}
    figure = new_figure(title or _held(others), 7, 1.6 + 1.8 * len(shown))
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, neuron in zip(panels, shown, strict=True):
        for kind, rows in table.groupby("kind"):
            axes.plot(rows["value"], rows[f"state_{neuron}"], markersize=4, **_marker(kind))
        axes.set_ylabel(_state_label(network, neuron, "\n"))
    panels[-1].set_xlabel(plain(along) if isinstance(along, str) else f"input to neuron {along}")
    add_legend(figure)
    return figure
