"""The chapter's monolithic controller: motor neurons that all connect, and all get every sensor."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.wiring import Output, Wiring, connect
from ctrnn_synergies.tasks.legged.body import Legged

SensorSet = Literal["basic", "spine", "front", "middle", "rear", "angles", "touch", "near"]

RING = 4  # hidden neurons that a primed network needs
_BASIC = ("left_touch", "right_touch", "left_distance", "right_distance", "back_distance")


def _other_side(name: str) -> str:
    return name.replace("left", "right") if "left" in name else name.replace("right", "left")


def _sensor_names(body: Legged, extra: SensorSet) -> list[str]:
    names = [*_BASIC, *(["claw_base_angle"] if body.robot != "hexapod" else [])]
    if extra == "near":
        return [*names, "back_near"]
    if extra == "touch":
        return names + body.feet
    part = {"basic": " ", "angles": "", "spine": "spine"}.get(extra, f"{extra}_left")
    added = [f"{joint}_angle" for joint in body.motors if part in joint]
    if extra != "basic" and not added:
        raise InputError(f"The robot {body.robot!r} has no joints for sensors = {extra!r}.")
    return list(dict.fromkeys(names + added))


def _twins(names: Sequence[str]) -> tuple[int, ...]:
    return tuple(names.index(_other_side(x) if _other_side(x) in names else x) for x in names)


def monolith(body: Legged, sensors: SensorSet, hidden: int, symmetric: bool) -> Wiring:
    """Both pincers share their neurons, and so do the hexapod's left and right legs."""

    def neuron_of(motor: str) -> str:
        shared = body.robot == "hexapod" or motor.endswith(("claw", "tip"))
        return motor.replace("right", "left") if shared else motor

    neurons = list(dict.fromkeys(map(neuron_of, body.motors)))
    neurons += [f"hidden {n // 2} {('left', 'right')[n % 2]}" for n in range(hidden)]
    outputs = [Output(x, neurons.index(neuron_of(x)), has_gain=False) for x in body.motors]
    inputs, everyone = _sensor_names(body, sensors), range(len(neurons))
    return Wiring(
        len(neurons),
        connect(everyone, everyone),
        tuple(inputs),
        tuple(outputs),
        connect(range(len(inputs)), everyone),
        *((_twins(neurons), _twins(inputs)) if symmetric else ()),
    )


def primed(wiring: Wiring) -> dict[str, np.ndarray]:
    """A quadruped's first parameters: a trot that veers to the object, and a crude grasp.

    From random weights, evolution is several times slower, and ends with a less reliable grasp.
    """
    neuron = {output.signal: output.neuron for output in wiring.outputs}
    base, pincers = neuron["claw_base"], neuron["left_claw"]
    weights, biases = np.zeros((wiring.size,) * 2), np.zeros(wiring.size)
    sensed = np.zeros((len(wiring.inputs), wiring.size))
    eyes = [wiring.inputs.index(f"{side}_distance") for side in ("left", "right")]
    # A ring of four, a quarter of a cycle apart, so that twins alternate.
    ring = wiring.size - RING + np.array([0, 2, 1, 3])
    for offset, weight in enumerate((8, 9, -8, -9)):
        weights[ring, np.roll(ring, -offset)] = weight
    # Diagonal legs swing together. Only with bent knees does that move the body.
    for leg, sign in {"front_left": 1, "front_right": -1, "rear_left": -1, "rear_right": 1}.items():
        hip, knee = neuron[f"{leg}_hip"], neuron[f"{leg}_knee"]
        weights[ring, hip] = sign * np.array([4, 0, -4, 0])
        weights[ring, knee], biases[knee] = sign * np.array([1.5, 2, -1.5, -2]), 1.5
        sensed[eyes, knee] = (-2, 2) if "left" in leg else (2, -2)  # the nearer side slows
    # The claws close as the object nears the back, and rise when both tips touch.
    biases[[base, pincers]], weights[base, base] = (-4, -3.5), 4
    reflex = {"left_touch": (2.5, 3), "right_touch": (2.5, 3), "back_near": (0, 15)}
    sensed[:, [base, pincers]] = [reflex.get(name, (0, 0)) for name in wiring.inputs]
    time_constants = np.full(wiring.size, 0.11)
    numbers = {
        "weights": weights[wiring.endpoints],
        "biases": biases,
        "time_constants": time_constants,
    }
    numbers |= {"sensor_gains": sensed.ravel(), "motor_gains": np.zeros(0)}
    return {name: values.astype(np.float32) for name, values in numbers.items()}
