"""A task, a neuron model and an optimiser of a user's own, from the public names alone."""

import jax
import jax.numpy as jnp

import ctrnn_synergies as cs


@cs.settings
class Follow(cs.RewardTask):
    """A puck with no MuJoCo body must stay at a random goal."""

    wiring = cs.dense(["gap"], hidden=1, signals=["speed"])
    network = cs.Encoding(scale_inputs=True)
    steps = 30
    effort_cost: float = 0.01

    def initial_world(self, key):
        return {"gap": jax.random.uniform(key, minval=-1, maxval=1)}

    def next_world(self, signals):
        return {"gap": signals["gap"] - 0.2 * signals["speed"]}

    def reward(self, signals):
        return -jnp.abs(signals["gap"]) - self.effort_cost * signals["speed"] ** 2


@cs.settings
class EchoState(cs.Module):
    """Each neuron mixes its old state with the tanh of its inputs, in its own evolved share."""

    sharpness: float = 1.0

    def genes(self):
        return {
            "weights": cs.Genes("connection", -1, 1),
            "sensor_gains": cs.Genes("sensor", -2, 2),
            "leaks": cs.Genes("neuron", 0.1, 1),
        }

    def prepare(self):
        return self.matrix(self.numbers.weights)

    def initial_states(self, key):
        return jnp.zeros(self.wiring.size)

    def rates(self, network, states):
        return states

    def advance(self, network, states, signals, dt):
        target = jnp.tanh(self.sharpness * (states @ network + self.drive(signals)))
        return states + self.numbers.leaks * (target - states)


@cs.settings
class CrossEntropy(cs.Optimiser):
    """Samples around the mean of the best quarter. It keeps a random key of its own."""

    step_size: float = 0.1

    def init(self, key, genomes):
        return genomes, key

    def step(self, key, state, objective):
        ranked, own_key = state
        own_key, noise_key = jax.random.split(own_key)
        centre = ranked[: len(ranked) // 4].mean(axis=0)
        genomes = jnp.clip(
            centre + self.step_size * jax.random.normal(noise_key, ranked.shape), 0, 1
        )
        info = cs.Info.of(*objective(genomes))
        return (genomes[jnp.argsort(-info.fitness)], own_key), info

    def candidates(self, state):
        return state[0]
