"""Look inside a network: its traces, its phase portrait and its wiring."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks import analysis, ctrnn
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.plots.figures import ACCENT, FAINT, INK, new_figure, plain
from ctrnn_synergies.rollout import Moment

_EQUILIBRIUM_FILL = {"stable": "black", "saddle": "grey", "unstable": "white"}


def neuron_traces(
    controller: Controller, moments: Moment, trial: int = 0, title: str = ""
) -> Figure:
    """Every neuron's firing rate through one recorded trial, module by module."""
    sizes = [module.wiring.size + 2 for module in controller.modules.values()]
    figure = new_figure(title, 9, 1.2 + min(0.16 * sum(sizes), 14))
    grid = figure.subplots(len(sizes), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
    for axes, (name, module) in zip(grid, controller.modules.items(), strict=True):
        states = jax.tree.map(lambda x: x[trial], moments.neurons[name])
        rates = jax.vmap(module.rates, (None, 0))(module.prepare(), states)
        image = axes.imshow(
            rates.T,
            aspect="auto",
            vmin=min(0, rates.min()),
            vmax=max(1, rates.max()),
            interpolation="nearest",
        )
        axes.set_ylabel(plain(name))
        axes.yaxis.get_major_locator().set_params(integer=True)
    grid[-1].set_xlabel("step")
    figure.colorbar(image, ax=grid, label="firing rate")
    return figure


def phase_portrait(
    network: ctrnn.CTRNN, inputs: ArrayLike = 0.0, neurons: Sequence[int] = (0, 1), title: str = ""
) -> Figure:
    """Trajectories and equilibria in the plane of two neurons' states.

    Stable equilibria are black, saddles grey and unstable ones white. A two-neuron network also
    gets its nullclines. A larger one is projected, so its trajectories may cross.
    """
    size, plane = len(network.biases), list(neurons)
    if len(set(plane)) != 2 or not set(plane) <= set(range(size)):
        raise InputError(f"Choose two of the neurons 0 to {size - 1}, not {plane}.")
    figure = new_figure(title, 5.5, 5.5)
    axes, weights = figure.subplots(), np.asarray(network.weights)
    # Every trajectory ends up between these bounds.
    low, high = (inputs + limit(weights, 0).sum(axis=0) for limit in (np.minimum, np.maximum))
    low, high = low - 1, high + 1
    dt = float(np.min(network.time_constants)) / 5
    steps = min(int(40 * np.max(network.time_constants) / dt), 20_000)
    for start in np.random.default_rng(0).uniform(low, high, (30, size)):
        path = analysis.simulate(network, dt, steps, inputs=inputs, start=start, method="rk4")
        axes.plot(*np.vstack([start, path])[:, plane].T, color=FAINT, linewidth=0.7)
        axes.plot(*path[steps // 2 :, plane].T, color="black", linewidth=1)
    if size == 2:
        grid = np.stack(np.meshgrid(*np.linspace(low, high, 200).T), axis=-1)
        slopes = np.asarray(jax.jit(ctrnn.change)(network, grid, inputs))
        for neuron, colour in enumerate((INK, ACCENT)):
            axes.contour(
                *grid[..., plane].T, slopes[..., neuron].T, [0], colors=colour, linewidths=1
            )
    for point in analysis.equilibria(network, inputs):
        fill = _EQUILIBRIUM_FILL[point.kind]
        axes.plot(*point.states[plane], "o", color="black", markerfacecolor=fill, zorder=5)
    axes.set(xlabel=f"state of neuron {plane[0]}", ylabel=f"state of neuron {plane[1]}")
    return figure


def wiring_diagram(module: Module, title: str = "") -> Figure:
    """Neurons on a ring. Blue excites and red inhibits, the more the thicker the line."""
    wiring, weights = module.wiring, np.asarray(module.numbers.weights)
    figure = new_figure(title, 7, 6)
    axes = figure.subplots()
    angles = np.pi * (1 - 2 * (np.arange(wiring.size) - len(wiring.inputs) / 2 + 0.5) / wiring.size)
    places, radius = np.stack([np.cos(angles), np.sin(angles)], 1), min(0.08, 2 / wiring.size)
    nodes = [
        Circle(tuple(at), radius, facecolor="white", edgecolor="black", zorder=3) for at in places
    ]
    strengths = abs(weights) / max(abs(weights).max(initial=0), 1e-9)
    for (source, target), weight, strength in zip(
        wiring.connections, weights, strengths, strict=True
    ):
        style: dict[str, Any] = {
            "color": INK if weight > 0 else ACCENT,
            "linewidth": 2.5 * strength,
            "alpha": 0.7,
        }
        if source == target:
            axes.add_patch(
                Circle(tuple(places[source] * (1 + radius)), 0.7 * radius, fill=False, **style)
            )
        else:
            style |= {"patchA": nodes[source], "patchB": nodes[target], "mutation_scale": 9}
            style |= {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.12"}
            axes.add_patch(FancyArrowPatch(places[source], places[target], **style))
    labels: list[list[str]] = [[] for _ in places]
    if not wiring.sensor_connections:  # those would label every neuron with every sensor
        for label, name in zip(labels, wiring.inputs, strict=False):
            label.append(f"from {name}")
    for output in wiring.outputs:
        for sign, neuron in (("+", output.neuron), ("-", output.antagonist)):
            if neuron is not None:
                labels[neuron].append(f"{sign} {output.signal}")
    for neuron, (node, (x, y)) in enumerate(zip(nodes, places, strict=True)):
        axes.add_patch(node)
        axes.text(x, y, str(neuron), ha="center", va="center", fontsize="small", zorder=4)
        side = "left" if x > 0 else "right"
        axes.text(1.2 * x, 1.2 * y, plain("\n".join(labels[neuron])), ha=side, va="center")
    axes.set(aspect="equal", xlim=(-2, 2), ylim=(-1.35, 1.35))
    axes.set_axis_off()
    return figure
