"""Turn what an analysis is given, a module and sensor values or a bare CTRNN, into plain arrays."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.ctrnn import CTRNN
from ctrnn_synergies.networks.module import Module

Circuit = Module | CTRNN
# A module's sensor values by name, or what each neuron of a bare CTRNN gets.
Inputs = Mapping[str, float] | ArrayLike | None


def require_module(given: Any) -> None:
    if not isinstance(given, Module):
        raise InputError(
            "Give one module, such as result.controller.modules['brain'], not this "
            f"{type(given).__name__}."
        )


def bare_network(circuit: Circuit) -> CTRNN:
    """In float64, and a copy: JAX 0.12 confuses an array's types with and without x64."""
    if not isinstance(circuit, CTRNN):
        if hasattr(circuit, "trailing"):
            raise InputError("Give the file's network, as in read_network(path).network.")
        require_module(circuit)
        circuit = circuit.network
    return CTRNN(*(np.array(x, float) for x in circuit))


def per_neuron(network: CTRNN, name: str, values: Any) -> np.ndarray:
    values, size = np.asarray(values, float), len(network.biases)
    if values.shape not in ((), (size,)) or not np.isfinite(values).all():
        raise InputError(f"Give {name} as one finite number, or as {size}: one for each neuron.")
    return np.broadcast_to(values, size)


def neuron_inputs(circuit: Circuit, inputs: Inputs) -> np.ndarray:
    """What each neuron gets. A module's sensors go through its scaling and its sensor gains."""
    if isinstance(circuit, CTRNN):
        if isinstance(inputs, Mapping):
            raise InputError(
                "A bare CTRNN has no sensors. To give their values by name, pass the module "
                "itself, and not its `network`."
            )
        return per_neuron(circuit, "inputs", 0.0 if inputs is None else inputs)
    names, given = circuit.wiring.inputs, {} if inputs is None else inputs
    choices = f"The module's sensors are: {', '.join(names) or 'none'}."
    if not isinstance(given, Mapping):
        raise InputError(
            f"Give a module's inputs as a dict of sensor values by name. {choices} To feed its "
            "neurons directly, pass `module.network`."
        )
    for name, value in given.items():
        if name not in names:
            raise InputError(f"There is no sensor {name!r}. {choices}")
        if np.shape(value) or np.asarray(value).dtype.kind not in "biuf" or not np.isfinite(value):
            raise InputError(f"The sensor {name!r} needs one finite number, not {value!r}.")
    with jax.enable_x64(True):
        wide = jax.tree.map(lambda x: np.array(x, float), circuit)
        return np.array(wide.drive(dict.fromkeys(names, 0.0) | {**given}))


def neuron_roles(circuit: Circuit) -> list[list[str]]:
    """For each neuron, the sensor that it alone takes and the outputs that it drives."""
    if isinstance(circuit, CTRNN):
        return [[] for _ in circuit.biases]
    wiring = circuit.wiring
    roles: list[list[str]] = [[] for _ in range(wiring.size)]
    if not wiring.sensor_connections:  # those would label every neuron with every sensor
        for role, name in zip(roles, wiring.inputs, strict=False):
            role.append(f"from {name}")
    for signal, neuron, antagonist, _ in wiring.outputs:
        signs = ("", "") if antagonist is None else (" (+)", " (-)")
        for sign, place in zip(signs, (neuron, antagonist), strict=True):
            if place is not None:
                roles[place].append(f"to {signal}{sign}")
    return roles
