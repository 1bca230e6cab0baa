"""An evolved controller, exported by ctrnn_synergies. It needs only NumPy.

    policy = Policy()
    policy.reset()                  # at the start of each episode
    action = policy(observation)    # once every DT seconds

`observation` is an array in the order of OBSERVATION, or a dict by those names. `action` is an
array in the order of ACTION.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

TASK = ""
DT = 0.0
OBSERVATION: list[str] = []
ACTION: list[str] = []
CONTROLS: dict[str, Any] = {}
MODULES: dict[str, Any] = {}


class Network:
    """A CTRNN: tau dy/dt = -y + sigmoid(y + bias) @ weights + inputs @ sensor_weights."""

    def __init__(self, numbers: Mapping[str, Any]) -> None:
        self.inputs, self.outputs = numbers["inputs"], numbers["outputs"]
        self.method, self.outputs_after_update = numbers["method"], numbers["outputs_after_update"]
        self.arrays = {name: np.array(values, float) for name, values in numbers["arrays"].items()}
        self.states = self.arrays["first_states"]

    def reset(self, random: np.random.Generator) -> None:
        first = self.arrays["first_states"]
        self.states = first + self.arrays["state_noise"] * random.uniform(-1, 1, len(first))

    def rates(self, states: np.ndarray) -> np.ndarray:
        return (1 + np.tanh((states + self.arrays["biases"]) / 2)) / 2

    def emit(self) -> np.ndarray:
        return self.arrays["readout"].reshape(-1, len(self.states)) @ self.rates(self.states)

    def advance(self, signals: Mapping[str, float]) -> None:
        arrays, now = self.arrays, self.states
        sensed = np.array([signals.get(name, 0.0) for name in self.inputs])
        scaled = (sensed - arrays["input_means"]) * arrays["input_scales"]
        drive = scaled @ arrays["sensor_weights"].reshape(-1, len(now))

        def change(states: np.ndarray) -> np.ndarray:
            pull = self.rates(states) @ arrays["weights"] + drive - states
            return DT / arrays["time_constants"] * pull

        first = change(now)
        if self.method == "euler":
            self.states = now + first
        else:
            second = change(now + first / 2)
            third = change(now + second / 2)
            self.states = now + (first + 2 * second + 2 * third + change(now + third)) / 6


class Policy:
    """The modules together. Their outputs of one name are summed."""

    def __init__(self, seed: int = 0) -> None:
        self.networks = {name: Network(numbers) for name, numbers in MODULES.items()}
        self.random = np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        for network in self.networks.values():
            network.reset(self.random)

    def __call__(self, observation: Any) -> np.ndarray:
        if isinstance(observation, Mapping):
            observation = [observation[name] for name in OBSERVATION]
        values = np.asarray(observation, float)
        if values.shape != (len(OBSERVATION),):
            raise ValueError(f"Expected {len(OBSERVATION)} numbers, not the shape {values.shape}.")
        emitted = {name: network.emit() for name, network in self.networks.items()}
        signals = {**dict(zip(OBSERVATION, values, strict=True)), **self.summed(emitted)}
        for name, network in self.networks.items():
            network.advance(signals)
            if network.outputs_after_update:
                emitted[name] = network.emit()
        outputs = self.summed(emitted)
        action = np.array([outputs.get(name, 0.0) for name in ACTION])
        return np.clip(CONTROLS["offsets"] + CONTROLS["slopes"] * action, *CONTROLS["limits"])

    def summed(self, emitted: Mapping[str, np.ndarray]) -> dict[str, float]:
        signals: dict[str, float] = {}
        for name, values in emitted.items():
            for output, value in zip(self.networks[name].outputs, values, strict=True):
                for label in (output, f"{name}.{output}"):
                    signals[label] = signals.get(label, 0.0) + value
        return signals
