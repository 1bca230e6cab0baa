"""Write a controller as a Python file that needs only NumPy."""

import dataclasses
import pprint
import types
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.rollout import Task, with_traits

_TEMPLATE = Path(__file__).with_name("policy_template.py")
_NO_LIMIT = 1e300  # `inf` is no Python literal


def policy_source(task: Task, controller: Controller, task_name: str) -> str:
    task = with_traits(task, controller)
    trial = task.test_trial(jax.random.key(0), np.int32(0))
    for name, module in controller.modules.items():
        if type(module) is not Module:
            raise InputError(f"Only CTRNNs can be exported, and {name!r} is a {module.kind}.")
    quiet = {
        name: dataclasses.replace(x, encoding=dataclasses.replace(x.encoding, state_noise=0.0))
        for name, x in controller.modules.items()
    }
    first = task.first_states(
        trial, controller.with_modules(quiet).initial_states(jax.random.key(0))
    )
    action, controls = _action(task, controller, trial)
    modules = {name: _numbers(module, first[name]) for name, module in controller.modules.items()}
    # `repr` writes every value, so a user's names stay text.
    constants = [
        ("TASK", task_name, ""),
        ("DT", task.control_period, "Seconds between calls."),
        ("OBSERVATION", list(task.policy_inputs(controller)), "The signals that it is given."),
        ("ACTION", action, "The actuators, or else the signals, that it drives."),
        ("CONTROLS", controls, "An action is offset + slope x output, within the limits."),
        ("MODULES", modules, "Matrices have a row for each source; a readout, for each output."),
    ]
    lines = [
        f"# {comment}\n" * bool(comment)
        + f"{name} = {pprint.pformat(value, width=90, compact=True, sort_dicts=False)}\n"
        for name, value, comment in constants
    ]
    template = _TEMPLATE.read_text("utf-8")
    head, tail = template[: template.index('TASK = ""')], template[template.index("\n\nclass ") :]
    return head + "".join(lines) + tail


def policy_of(task: Task, controller: Controller, seed: int = 0) -> Any:
    """The exported file's `Policy`, without a file."""
    script = types.ModuleType("policy")
    exec(policy_source(task, controller, ""), vars(script))
    return script.Policy(seed)


def _numbers(module: Module, first_states: Any) -> dict[str, Any]:
    wiring, network, known = module.wiring, module.network, module.statistics
    sensor_weights = np.zeros((len(wiring.inputs), wiring.size))
    np.add.at(sensor_weights, wiring.sensor_endpoints, np.asarray(module.numbers.sensor_gains))
    readout = np.zeros((len(wiring.outputs), wiring.size))
    gains = iter(np.asarray(module.numbers.motor_gains))
    for row, (_, neuron, antagonist, has_gain) in zip(readout, wiring.outputs, strict=True):
        gain = next(gains) if has_gain else 1
        for place, sign in ((neuron, 1), (antagonist, -1)):
            if place is not None:
                row[place] += sign * gain
    arrays = {
        "time_constants": network.time_constants,
        "biases": network.biases,
        "weights": network.weights,
        "input_means": 0.0 if known is None else known.mean,
        "input_scales": 1.0 if known is None else known.scale,
        "sensor_weights": sensor_weights,
        "readout": readout,
        "first_states": first_states,
        "state_noise": module.encoding.state_noise,
    }
    return {
        "inputs": list(wiring.inputs),
        "outputs": [output.signal for output in wiring.outputs],
        "method": module.encoding.method,
        "outputs_after_update": module.encoding.outputs_after_update,
        # Nine digits hold a float32 exactly.
        "arrays": {
            name: np.char.mod("%.9g", x).astype(float).tolist() for name, x in arrays.items()
        },
    }


def _action(task: Task, controller: Controller, trial: Any) -> tuple[list[str], dict[str, Any]]:
    """The actuators' controls, if each follows from its own signal alone. Or else the outputs."""
    body, rng = task.body, np.random.default_rng(0)
    state, tally = task.start(trial)
    sensors = {
        **dict.fromkeys(task.idle_signals, 0.0),
        **task.sense(trial, np.int32(0), state, tally),
    }
    outputs = sorted(controller.outputs)

    def controls(values: Any, state: Any) -> np.ndarray:
        given = dict(zip(outputs, np.broadcast_to(values, len(outputs)), strict=True))
        return np.asarray(body.controls(state, sensors | given), float)

    offsets = controls(0.0, state)
    slopes, values = controls(1.0, state) - offsets, rng.normal(0, 3, len(outputs))
    elsewhere = state._replace(qpos=state.qpos + 0.3, qvel=state.qvel + 0.3)
    own = np.array([values[outputs.index(x)] if x in outputs else 0 for x in body.motors])
    if body.motors and np.allclose(controls(values, elsewhere), offsets + slopes * own, 1e-4, 1e-5):
        model = body.model
        limits = np.where(
            model.actuator_ctrllimited, model.actuator_ctrlrange.T, [[-_NO_LIMIT], [_NO_LIMIT]]
        )
        return list(body.motors), {
            "offsets": offsets.tolist(),
            "slopes": slopes.tolist(),
            "limits": limits.tolist(),
        }
    emitted = (x.signal for module in controller.modules.values() for x in module.wiring.outputs)
    names = list(dict.fromkeys(emitted))
    return names, {"offsets": 0.0, "slopes": 1.0, "limits": [-_NO_LIMIT, _NO_LIMIT]}
