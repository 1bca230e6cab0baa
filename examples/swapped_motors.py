"""Plastic and fixed networks on a task whose motors are swapped partway through each trial.

An agent on a ring follows a swaying target, and senses its offset from it and its own speed.
Nothing tells it of the swap, after which the motor that drove it left drives it right.
"""

import jax
import jax.numpy as jnp

import ctrnn_synergies as cs

RING = 4.0  # its length


@cs.settings
class Swapped(cs.RewardTask):
    body = cs.NoBody(dt=0.2)
    wiring = cs.dense(["offset", "speed"], hidden=2, signals=["left", "right"])
    network = cs.Encoding(
        max_weight=16,
        min_time_constant=0.3,
        max_time_constant=20,
        initial_spread=0.3,
        centred_biases=True,
    )
    steps = 300

    def initial_world(self, key):
        phase, moment = jax.random.uniform(key, (2,))
        start = {"position": 0, "speed": 0}
        return {"phase": 2 * jnp.pi * phase, "swap_time": 15 + 30 * moment, **start}

    def computed_signals(self, signals):
        ahead = jnp.sin(signals["time"] / 4 + signals["phase"]) - signals["position"]
        return {"offset": ahead - RING * jnp.round(ahead / RING)}

    def next_world(self, signals):
        sign = jnp.where(signals["time"] < signals["swap_time"], 1, -1)
        speed = 2 * sign * (signals["right"] - signals["left"])
        return {"position": signals["position"] + self.body.dt * speed, "speed": speed}

    def reward(self, signals):
        # It is bounded, or the cost of running away after the swap would favour standing still.
        return 1 - jnp.minimum(jnp.abs(signals["offset"]) / 0.5, 1)

    def metrics(self, signals):
        return {"error": 1 - self.reward(signals)}

    def final_metrics(self, signals):
        return {"last_error": 1 - self.reward(signals)}


MODELS = [
    cs.Module(),
    cs.Plastic(),
    cs.Plastic(max_learning_rate=1.0),
    cs.Plastic(hebbian=False, homeostatic=True),
]

if __name__ == "__main__":
    settings = {"generations": 2000, "trials_per_evaluation": 8, "optimiser.decompose_every": 20}
    grid = {"neuron_model": MODELS}
    table = cs.sweep(Swapped(), grid, seeds=8, settings=settings, out="runs/swapped")
    scores = table.groupby("neuron_model", sort=False)[["error", "last_error"]]
    print(scores.agg(["median", "min", "max"]).round(3).to_string())
