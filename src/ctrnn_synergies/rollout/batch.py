"""Controllers times trials, on a chosen engine. This is the one place that batches."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.input_scaling import Statistics
from ctrnn_synergies.rollout import closed_loop
from ctrnn_synergies.rollout.closed_loop import Episode, Moment, Outcome
from ctrnn_synergies.rollout.engines import (
    Engine,
    float64_if_reference,
    on_engine,
    outcome_and_slope,
    suited_to,
)
from ctrnn_synergies.rollout.task import Score, Task
from ctrnn_synergies.rollout.trials import Trials, episode_of

# Larger batches run in chunks. This many rollouts fill any GPU, in a few hundred megabytes.
MAX_BATCH = 262_144


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _run(engine: Engine, horizon: int | None, episode: Episode) -> Outcome:
    return on_engine(engine, closed_loop.run)(episode)


@_run.defjvp
def _run_jvp(engine: Engine, horizon: int | None, primals: Any, tangents: Any) -> Any:
    """One kernel runs the trial forwards and then backwards, and returns the whole gradient."""
    if horizon is None or engine == "mujoco":
        raise InputError(
            "A gradient needs an MJX engine and a `horizon` that covers every trial. An optimiser "
            "gets one if its class has `uses_gradients = True`."
        )
    outcome, slope = on_engine(engine, outcome_and_slope, horizon)(*primals)
    change = (tangents[0].controller, tangents[0].neurons)
    terms = jax.tree.leaves(jax.tree.map(lambda a, b: jnp.sum(a * b), slope, change))
    zeros = jax.tree.map(jnp.zeros_like, outcome)
    return outcome, zeros._replace(score=zeros.score._replace(fitness=sum(terms)))


@float64_if_reference
def evaluate(
    task: Task,
    individuals: Controller | Float[Array, "individual gene"],
    trials: Trials,
    *,
    engine: Engine = "auto",
    horizon: int | None = None,
    max_batch: int = MAX_BATCH,
) -> Score:
    """Score one controller ([trial]) or many genomes ([individual, trial]) on the same trials.

    With a `horizon` of at least the longest trial's steps, `jax.grad` can differentiate the
    fitness with respect to the genomes or the controller. The task, the trials and the other
    parts of the score count as constants.
    """
    return outcomes(task, individuals, trials, {}, engine, horizon, max_batch).score


@functools.partial(jax.jit, static_argnums=(4, 5, 6))
def outcomes(
    task: Task,
    individuals: Controller | Float[Array, "individual gene"],
    trials: Trials,
    statistics: Statistics,
    engine: Engine,
    horizon: int | None = None,
    max_batch: int = MAX_BATCH,
) -> Outcome:
    """`evaluate` with all that a search needs, where the genomes scale inputs by `statistics`."""
    engine = suited_to(task, engine, len(trials.key), for_gradient=horizon is not None)
    # A tile of lanes runs as long as its longest trial, so like lengths go together, and the
    # longest start first.
    order = jnp.argsort(trials.trial.steps, descending=True)
    ordered = trials.take(order)

    def in_trial(trials: Trials, controller: Controller) -> Outcome:
        return _run(engine, horizon, episode_of(task, controller, trials))

    def in_all_trials(genomes: Array) -> Outcome:
        controllers = jax.vmap(task.controller.with_statistics(statistics).decode)(genomes)
        everyone = jax.vmap(in_trial, (None, 0))
        return jax.vmap(everyone, (0, None), out_axes=1)(ordered, controllers)

    if isinstance(individuals, Controller):
        results, axis = jax.vmap(in_trial, (0, None))(ordered, individuals), 0
    else:
        results, axis = _in_chunks(in_all_trials, individuals, max(1, max_batch // len(order))), 1
    return jax.tree.map(lambda x: jnp.take(x, jnp.argsort(order), axis, mode="clip"), results)


def _in_chunks(function: Callable[[Array], Outcome], genomes: Array, limit: int) -> Outcome:
    count = len(genomes)
    if count <= limit:
        return function(genomes)
    chunks = -(-count // limit)
    padded = jnp.pad(genomes, ((0, -count % chunks), (0, 0)), mode="edge")
    scores = jax.lax.map(function, padded.reshape(chunks, -1, genomes.shape[1]))
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:count], scores)


def record(
    task: Task,
    controller: Controller,
    trials: Trials,
    *,
    engine: Engine = "auto",
    steps: int | None = None,
    keep: Callable[[Task, Moment], Any] | None = None,
) -> tuple[Score, Any]:
    """Scores ([trial]) and every `Moment` ([trial, step]), or what `keep` makes of each.

    Inside `jit`, give the number of `steps`.
    """
    outcome, moments = record_outcomes(
        task, controller, trials, engine=engine, steps=steps, keep=keep
    )
    return outcome.score, moments


@float64_if_reference
def record_outcomes(
    task: Task,
    controller: Controller,
    trials: Trials,
    *,
    engine: Engine = "auto",
    steps: int | None = None,
    keep: Callable[[Task, Moment], Any] | None = None,
) -> tuple[Outcome, Any]:
    """`record`, with the step at which each trial ended too."""
    horizon = int(np.max(trials.trial.steps)) if steps is None else steps
    return _record(task, controller, trials, engine, horizon, keep)


@functools.partial(jax.jit, static_argnums=(3, 4, 5))
def _record(
    task: Task, controller: Controller, trials: Trials, engine: Engine, steps: int, keep: Any
) -> Any:
    run_for = on_engine(suited_to(task, engine, 1), closed_loop.run_for, steps, keep)
    return jax.vmap(lambda one: run_for(episode_of(task, controller, one)))(trials)
