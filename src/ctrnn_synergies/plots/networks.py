"""Look inside a network: its traces and its wiring."""

from typing import Any

import jax
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, Patch

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.constant_inputs import neuron_roles, require_module
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.plots.figures import ACCENT, FAINT, INK, add_legend, new_figure, plain
from ctrnn_synergies.rollout import Moment

_MOST_LABELLED = 70  # neurons; more rows than this are too thin for text
_MOST_SIGNALS = 10  # the colours repeat after this many


def neuron_traces(
    controller: Controller, moments: Moment, trial: int = 0, title: str = ""
) -> Figure:
    """A `controller`'s sensors, firing rates and outputs in one `trial` of `record`'s `moments`.

        result = load("pretrained:stroke-up")
        neuron_traces(result.controller, record(result), title="up").savefig("traces.png")

    The figure has the `title`. Beyond ten sensors or outputs, it draws the first ten.
    """
    if not isinstance(controller, Controller):
        raise InputError(f"Give result.controller, not this {type(controller).__name__}.")
    if trial not in range(count := len(jax.tree.leaves(moments.neurons)[0])):
        raise InputError(f"The recorded trials are 0 to {count - 1}, so there is no trial {trial}.")
    sizes = [module.wiring.size + 2 for module in controller.modules.values()]
    heights = np.array(sizes) * min(0.17, 14 / sum(sizes))
    sensors = sorted(controller.sensors)
    heights = [*[1.5] * bool(sensors), *heights, 1.5]
    figure = new_figure(title, 10, 1 + sum(heights))
    *panels, last = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    if sensors:
        _draw_signals(panels.pop(0), "sensors", sensors, moments, trial)
    _draw_signals(last, "outputs", sorted(controller.outputs), moments, trial)
    for axes, (name, module) in zip(panels, controller.modules.items(), strict=True):
        states = jax.tree.map(lambda x: x[trial], moments.neurons[name])
        rates = jax.vmap(module.rates, (None, 0))(module.prepare(), states)
        limits = {"vmin": min(0, rates.min()), "vmax": max(1, rates.max())}
        image = axes.imshow(rates.T, aspect="auto", interpolation="nearest", **limits)
        figure.colorbar(image, axes.inset_axes((1.015, 0, 0.015, 1)), label="firing rate")
        axes.set_ylabel(plain(name))
        if sum(sizes) <= _MOST_LABELLED:
            labels = [f"{', '.join(x)}  {n}" for n, x in enumerate(neuron_roles(module))]
            axes.set_yticks(range(len(labels)), map(plain, labels), fontsize="small")
        else:
            axes.yaxis.get_major_locator().set_params(integer=True)
    last.set_xlabel("step")
    return figure


def _draw_signals(axes: Axes, label: str, names: list[str], moments: Moment, trial: int) -> None:
    names = names[:_MOST_SIGNALS]
    lines = [axes.plot(moments.signals[name][trial], linewidth=1)[0] for name in names]
    beside: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "frameon": False}
    axes.legend(lines, map(plain, names), fontsize="x-small", labelspacing=0.2, **beside)
    axes.set_ylabel(label)


def wiring_diagram(module: Module, title: str = "") -> Figure:
    """A `module`'s neurons on a ring, with its sensors and outputs, under a `title`.

        wiring_diagram(load("pretrained:stroke-up").controller.modules["up"]).savefig("wiring.png")

    Blue excites and red inhibits, the more the thicker the line.
    """
    require_module(module)
    wiring, numbers = module.wiring, module.numbers
    figure = new_figure(title, 8, 6)
    axes = figure.subplots()
    own_inputs = 0 if wiring.sensor_connections else len(wiring.inputs)
    angles = np.pi * (1 - 2 * (np.arange(wiring.size) - own_inputs / 2 + 0.5) / wiring.size)
    places, radius = np.stack([np.cos(angles), np.sin(angles)], 1), min(0.08, 2 / wiring.size)
    nodes = [
        Circle(tuple(at), radius, facecolor="white", edgecolor="black", zorder=3) for at in places
    ]
    for neuron, (node, (x, y), roles) in enumerate(
        zip(nodes, places, neuron_roles(module), strict=True)
    ):
        axes.add_patch(node)
        axes.text(x, y, str(neuron), ha="center", va="center", fontsize="small", zorder=4)
        side = "left" if x > 0 else "right"
        axes.text(1.2 * x, 1.2 * y, plain("\n".join(roles)), ha=side, va="center")
    ends: list[tuple[Any, Patch | None]] = list(zip(places, nodes, strict=True))
    links = [
        (ends[a], ends[b], w) for (a, b), w in zip(wiring.connections, numbers.weights, strict=True)
    ]
    if wiring.sensor_connections:
        sensors = _draw_sensors(axes, wiring.inputs)
        feeds = zip(wiring.sensor_connections, numbers.sensor_gains, strict=True)
        links += [(sensors[a], ends[b], weight) for (a, b), weight in feeds]
    strongest = max((abs(float(weight)) for *_, weight in links), default=0) or 1
    for source, target, weight in links:
        _draw_link(axes, source, target, float(weight) / strongest, radius)
    key = {INK: "excites", ACCENT: "inhibits", FAINT: f"as thick as a weight of {strongest:.3g}"}
    for colour, label in key.items():
        axes.plot([], color=colour, linewidth=2.5, label=label)
    axes.set(
        aspect="equal", xlim=(-2.6 if wiring.sensor_connections else -2, 2), ylim=(-1.35, 1.35)
    )
    axes.set_axis_off()
    add_legend(figure)
    return figure


def _draw_sensors(axes: Axes, names: tuple[str, ...]) -> list[tuple[Any, None]]:
    """In a column at the left, for a wiring in which each sensor feeds several neurons."""
    places = [np.array([-1.9, y]) for y in np.linspace(1.3, -1.3, len(names) + 2)[1:-1]]
    for name, (x, y) in zip(names, places, strict=True):
        axes.text(x - 0.03, y, plain(name), ha="right", va="center", size=min(10, 250 / len(names)))
    return [(place, None) for place in places]


def _draw_link(axes: Axes, source: Any, target: Any, share: float, radius: float) -> None:
    (start, first), (end, second) = source, target
    colour = INK if share > 0 else ACCENT
    style: dict[str, Any] = {"color": colour, "linewidth": 2.5 * abs(share), "alpha": 0.7}
    if source is target:
        axes.add_patch(Circle(tuple(start * (1 + radius)), 0.7 * radius, fill=False, **style))
    elif share:
        style |= {"patchA": first, "patchB": second, "mutation_scale": 9}
        style |= {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.12"}
        axes.add_patch(FancyArrowPatch(start, end, **style))
