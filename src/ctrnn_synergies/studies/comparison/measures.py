"""What is measured on a finished run, beyond its held-out error."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctrnn_synergies import rollout
from ctrnn_synergies.evolution.optimisers.truncation_ga import vector_mutation
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout.batch import outcomes
from ctrnn_synergies.studies.results import Result, fresh_trials

MUTANTS, MUTATION_SIZE, _MUTANT_TRIALS = 63, 0.1, 16


def cost_to_success(result: Result, threshold: float) -> tuple[bool, float]:
    """Whether held-out trials confirm success, and the steps until validation first showed it.

    A failed run costs all that it spent.
    """
    spent = result.history["steps"].astype(float).cumsum().to_numpy()
    error = result.provenance["held_out"]["error"]
    reached = np.flatnonzero(result.history["champion_error"] <= threshold)
    succeeded = error is not None and error <= threshold
    return succeeded, float(spent[reached[0] if succeeded and len(reached) else -1])


def mutational_damage(result: Result) -> float:
    """The median rise in error when all of a champion's parameters, frozen or not, are mutated."""
    task = result.task
    if task.architecture == "as-given":
        task = dataclasses.replace(task, architecture="all-at-once")
    statistics = {
        name: result.controller.modules[name].statistics for name in task.controller.statistics
    }
    trials = fresh_trials(task, _MUTANT_TRIALS)
    errors = np.asarray(
        _mutant_errors(task, result.controller, statistics, trials, result.recipe.experiment.engine)
    )
    errors = np.where(np.isfinite(errors), errors, np.inf)
    return float(np.median(errors[1:]) - errors[0])


@functools.partial(jax.jit, static_argnums=4)
def _mutant_errors(
    task: rollout.Task,
    champion: Controller,
    statistics: Any,
    trials: rollout.Trials,
    engine: rollout.Engine,
) -> jax.Array:
    genome = task.controller.encode(champion)[None]
    mutants = vector_mutation(jax.random.key(0), jnp.repeat(genome, MUTANTS, 0), MUTATION_SIZE)
    return outcomes(
        task, jnp.concatenate([genome, mutants]), trials, statistics, engine
    ).score.error.mean(axis=1)
