"""Plastic and fixed networks on a task whose motors are swapped partway through each trial.

An agent on a line follows a swaying target, and senses only its offset from it. Nothing tells it
of the swap, after which the motor that drove it left drives it right.
"""

import jax
import jax.numpy as jnp

import ctrnn_synergies as cs


@cs.settings
class Swapped(cs.RewardTask):
    body = cs.NoBody(dt=0.1)
    network = cs.Encoding(min_time_constant=0.2, initial_spread=0.3, centred_biases=True)
    steps = 600
    neurons: int = cs.static(4)

    @property
    def wiring(self):
        return cs.fully_connected(["offset"], self.neurons, ["left", "right"])

    def initial_world(self, key):
        phase, moment = jax.random.uniform(key, (2,))
        return {"phase": 2 * jnp.pi * phase, "swap_time": 15 + 30 * moment, "position": 0.0}

    def computed_signals(self, signals):
        return {"offset": jnp.sin(signals["time"] / 2 + signals["phase"]) - signals["position"]}

    def next_world(self, signals):
        sign = jnp.where(signals["time"] < signals["swap_time"], 1, -1)
        speed = 2 * sign * (signals["right"] - signals["left"])
        return {"position": jnp.clip(signals["position"] + self.body.dt * speed, -3, 3)}

    def reward(self, signals):
        return -jnp.abs(signals["offset"])  # standing still gives -0.64


if __name__ == "__main__":
    grid = {"neuron_model.name": ["ctrnn", "plastic"], "neurons": [4, 8]}
    table = cs.sweep(
        Swapped(), grid, seeds=8, generations=1000, trials_per_evaluation=8, out="runs/swapped"
    )
    print(cs.by_setting(table).to_string(index=False))
