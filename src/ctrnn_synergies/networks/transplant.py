"""Put a bare CTRNN in the place of the module that a task evolves."""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import ArrayLike

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.ctrnn import CTRNN
from ctrnn_synergies.networks.module import Module

_RANGE_SETTINGS = {
    "weights": "network.max_weight",
    "biases": "network.max_bias",
    "time_constants": "network.min_time_constant or network.max_time_constant",
}
_TOLERANCE = 1e-4  # in genes


def transplanted(
    network: CTRNN,
    trailing: Sequence[float] | np.ndarray,
    blank: Controller,
    sensor_gains: ArrayLike | None = None,
    motor_gains: ArrayLike | None = None,
) -> Controller:
    """The controller, frozen, with the network's neurons in place of its evolving module's.

    Modules have no gain inside the sigmoid. A neuron's state is multiplied by its gain instead,
    and so are its bias and all that feeds it, which gives the same rates.
    """
    network = CTRNN(*(np.asarray(x, float) for x in network))
    name, module = _host_for(network, blank)
    wiring = module.wiring
    fed, motors = wiring.sensor_endpoints[1], wiring.motor_gain_count
    has_gains = len(trailing) == len(fed) + motors
    if sensor_gains is None and wiring.sensor_connections and not has_gains:
        raise InputError(
            f"The task feeds its inputs through {len(fed)} weights, which the network lacks. Give "
            "them to `import_network` as sensor_gains, with all of the first input's first."
        )
    usual = np.asarray(trailing) if has_gains else np.ones(len(fed) + motors)
    sensor_gains = _gains("sensor_gains", sensor_gains, usual[: len(fed)])
    frozen = module.with_numbers(
        weights=(network.weights * network.gains)[wiring.endpoints],
        biases=network.biases * network.gains,
        time_constants=network.time_constants,
        sensor_gains=sensor_gains * network.gains[fed],
        motor_gains=_gains("motor_gains", motor_gains, usual[len(fed) :]),
    )
    traits = {key: dataclasses.replace(x, value=x.usual) for key, x in blank.traits.items()}
    return Controller(modules=blank.modules | {name: frozen}, traits=traits)


def _host_for(network: CTRNN, blank: Controller) -> tuple[str, Module]:
    if len(blank.evolving) != 1:
        raise InputError(
            f"A network replaces one module, and this task evolves {len(blank.evolving)}."
        )
    [(name, module)] = blank.evolving.items()
    if type(module) is not Module:
        raise InputError(f"The network is a plain CTRNN, and the task's module is a {module.kind}.")
    if module.encoding.scale_inputs:
        raise InputError(
            "The network takes its inputs as they are. Set network.scale_inputs = false."
        )
    if (size := len(network.biases)) != module.wiring.size:
        raise InputError(
            f"The network has {size} neurons, and the task's wiring has {module.wiring.size}. "
            "Change the task's size to fit."
        )
    strays = network.weights.copy()
    strays[module.wiring.endpoints] = 0
    for source, target in np.argwhere(strays):
        raise InputError(
            f"The network connects neuron {source} to neuron {target}, counting from 0, and the "
            "task's wiring does not. Give the task a wiring that does, such as `fully_connected`."
        )
    return name, module


def _gains(name: str, given: ArrayLike | None, usual: np.ndarray) -> np.ndarray:
    values = usual if given is None else np.asarray(given, float).ravel()
    if len(values) not in (1, len(usual)) or not np.isfinite(values).all():
        raise InputError(f"Give {name} as one finite number, or as {len(usual)}.")
    return values * np.ones(len(usual))


def require_encodable(module: Module) -> None:
    """Refuse a frozen module that no genome stands for, since a search would begin elsewhere."""
    values = module.numbers._asdict()
    if is_centred := module.encoding.centred_biases:
        values["biases"] = values["biases"] - module.centring_biases(values)
    genes = {name: group.encode(values[name]) for name, group in module.genes().items()}
    for name, group in module.genes().items():
        if not np.all(np.abs(genes[name] - 0.5) <= 0.5 + _TOLERANCE):
            signed = name == "sensor_gains" and module.wiring.sensor_connections
            key = _RANGE_SETTINGS.get("weights" if signed else name)
            centred = ", less the centring ones," * (is_centred and name == "biases")
            raise InputError(
                f"The network's {name.replace('_', ' ')}{centred} run from "
                f"{values[name].min():.4g} to {values[name].max():.4g}, and the search's from "
                f"{group.low:g} to {group.high:g}. Change "
                f"{key or 'network.min_gain or network.max_gain'}."
            )
    each, layout = np.concatenate(jax.device_get(list(genes.values()))), module.layout
    if not np.allclose(each[layout.firsts][layout.genes], each, atol=_TOLERANCE):
        raise InputError("The task's twin neurons share their genes, and the network's differ.")
