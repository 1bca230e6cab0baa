"""A batch of trials, and the episode that one of them makes with a controller."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout.closed_loop import Episode
from ctrnn_synergies.rollout.task import Task, Trial


class Trials(NamedTuple):
    """A batch of a task's trials, with the keys for the neurons' first states and for noise.

    `trial` is the task's own pytree, and `key` holds those keys. Both have a row for each trial.
    """

    trial: Trial
    key: PRNGKeyArray

    @classmethod
    def draw(
        cls, make: Callable[[PRNGKeyArray, Int[Array, ""]], Trial], key: PRNGKeyArray, count: int
    ) -> "Trials":
        """`make` is a task's `training_trial` or `test_trial`."""
        trial_keys, neuron_keys = jax.random.split(key, (2, count))
        return cls(jax.vmap(make)(trial_keys, jnp.arange(count)), neuron_keys)

    @classmethod
    def of(cls, trial: Trial, seed: int = 0) -> "Trials":
        """A batch of trials that was put together by hand."""
        return cls(trial, jax.random.split(jax.random.key(seed), len(trial.steps)))

    def take(self, numbers: ArrayLike) -> "Trials":
        """The trials in these places."""
        return jax.tree.map(lambda x: x[numbers], self)


def episode_of(task: Task, controller: Controller, trials: Trials) -> Episode:
    neurons = controller.initial_states(trials.key)
    noise_key = jax.random.fold_in(trials.key, 2**31 - 1)
    return Episode(task, controller, trials.trial, neurons, noise_key)
