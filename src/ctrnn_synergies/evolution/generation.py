"""A whole generation as a pure step, and many of them in one dispatch."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ctrnn_synergies import devices
from ctrnn_synergies.evolution import schedule, shaping
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.optimiser import Fitness, Genomes, branch, either
from ctrnn_synergies.evolution.optimiser import Info as Scored
from ctrnn_synergies.evolution.veto import apply_vetoes
from ctrnn_synergies.networks.input_scaling import Statistics
from ctrnn_synergies.rollout import Trials, batch
from ctrnn_synergies.rollout.closed_loop import Outcome

MAX_GENERATIONS_PER_DISPATCH = 256
_VALIDATION_SEED = 0x7A11DA7E


class Champion(NamedTuple):
    genome: Float[Array, " gene"]
    error: Float[Array, ""]  # the task's own, on the validation trials
    generation: Int[Array, ""]
    statistics: Statistics  # by which it scaled its inputs then


class State(NamedTuple):
    generation: Int[Array, ""]  # how many are done
    optimiser: Any
    progress: schedule.Progress
    champion: Champion
    shaping: shaping.State | None
    statistics: Statistics


class Info(NamedTuple):
    best_fitness: Float[Array, ""]
    mean_fitness: Float[Array, ""]  # of those that did not fail
    failures: Int[Array, ""]  # individuals with a rollout that was not finite
    vetoed: Int[Array, ""]
    stage: Int[Array, ""]
    champion: Champion
    steps: Float[Array, ""]  # of the controllers, in all the training trials
    metrics: dict[str, Array]  # the fittest individual's, averaged over its trials
    shaped: dict[str, Array]  # the shaped settings in this generation, and the successes after it


@jax.jit
def init(
    key: PRNGKeyArray,
    experiment: Experiment,
    first_genomes: Genomes | None = None,
    generation: int = 0,
    statistics: Statistics | None = None,
) -> State:
    """Start from random genomes, or from given ones (best first), repeated as needed."""
    genome_key, optimiser_key = jax.random.split(key)
    controller = experiment.task.controller
    if first_genomes is None:
        genomes = jax.vmap(controller.random_genome)(
            jax.random.split(genome_key, experiment.population)
        )
    else:
        genomes = first_genomes[jnp.arange(experiment.population) % len(first_genomes)]
    count = jnp.asarray(generation, jnp.int32)
    statistics = controller.statistics | (statistics or {})
    champion = Champion(genomes[0], jnp.full((), jnp.inf, genomes.dtype), count, statistics)
    # Weak types, as of a plain Python number, would change after one step.
    optimiser = jax.tree.map(_strongly_typed, experiment.optimiser.init(optimiser_key, genomes))
    progress, shaped = schedule.Progress.start(), experiment.shaping.init()
    state = State(count, optimiser, progress, champion, shaped, statistics)
    # A given genome may be better than all its descendants.
    return (
        state
        if first_genomes is None
        else state._replace(champion=choose_champion(state, experiment))
    )


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _strongly_typed(leaf: Any) -> Array:
    leaf = jnp.asarray(leaf)
    return leaf if _is_key(leaf) else leaf.astype(leaf.dtype)


def with_plain_keys(state: State) -> State:
    """With any random keys that the optimiser keeps as their words, which NumPy can hold."""
    return jax.tree.map(lambda x: jax.random.key_data(x) if _is_key(x) else x, state)


def with_keys_as_in(template: State, state: State) -> State:
    return jax.tree.map(
        lambda t, x: jax.random.wrap_key_data(x) if _is_key(t) else x, template, state
    )


def current(state: State, experiment: Experiment, back: int = 0) -> Experiment:
    """The settings that stages and shaping have reached, or had `back` successes ago."""
    staged = schedule.apply(experiment.stages, state.progress, experiment)
    return staged.shaping.apply(state.shaping, staged, back)


def step(key: PRNGKeyArray, state: State, experiment: Experiment) -> tuple[State, Info]:
    """Score one generation on fresh trials, and breed the next."""
    now = current(state, experiment)
    trial_key, optimiser_key = jax.random.split(key)
    count = now.trials_per_evaluation
    trials = now.training_trials(trial_key)
    retains = state.shaping is not None and now.shaping.retain
    if retains:
        earlier = current(state, experiment, back=1).training_trials(trial_key)
        trials = jax.tree.map(lambda *parts: jnp.concatenate(parts), trials, earlier)

    def objective(genomes: Genomes) -> tuple[Fitness, Any]:
        outcomes = batch.outcomes(
            now.task, _in_range(genomes), trials, state.statistics, now.engine, now.horizon
        )
        scores, steps = outcomes.score, outcomes.steps.sum()
        fitness = now.aggregator(scores.fitness[:, :count])
        metrics = {name: values[:, :count] for name, values in scores.metrics.items()}
        forgot = jnp.zeros(len(genomes), bool)
        if retains:
            before = now.aggregator(scores.fitness[:, count:])
            forgot = now.shaping.has_forgotten(state.shaping, fitness, before)
        fitness, struck = apply_vetoes(now.vetoes, fitness, metrics, forgot)
        return fitness, (struck, metrics, steps, updated_statistics(state.statistics, outcomes))

    with devices.full_precision():
        optimiser, scored = now.optimiser.step(optimiser_key, state.optimiser, objective)
    fitness, failures, (struck, metrics, steps, statistics) = Scored.of(
        scored.fitness, scored.details
    )
    shaped = now.shaping.step(state.shaping, fitness)
    progress = schedule.advance(experiment.stages, state.progress, fitness.max())
    after = State(state.generation + 1, optimiser, progress, state.champion, shaped, statistics)
    champion = branch(
        after.generation % experiment.validation.every == 0,
        lambda: choose_champion(after, experiment),
        lambda: state.champion,
    )
    return after._replace(champion=champion), Info(
        best_fitness=fitness.max(),
        mean_fitness=jnp.mean(fitness, where=jnp.isfinite(fitness)),
        failures=failures,
        vetoed=struck.sum(),
        stage=state.progress.stage,
        champion=champion,
        steps=steps,
        metrics={name: values[fitness.argmax()].mean() for name, values in metrics.items()},
        shaped=now.shaping.log(shaped, now),
    )


def _in_range(genomes: Genomes) -> Genomes:
    """An optimiser that strays must not take parameters past their ranges."""
    return jnp.where(genomes < 0, 0, jnp.where(genomes > 1, 1, genomes))


def updated_statistics(statistics: Statistics, outcomes: Outcome) -> Statistics:
    updated = {}
    for name, known in statistics.items():
        sums = outcomes.input_sums[name]
        is_sound = jnp.isfinite(sums).all(axis=(-1, -2))
        total = jnp.sum(sums, (0, 1), where=is_sound[..., None, None])
        updated[name] = known.updated(jnp.sum(outcomes.steps, where=is_sound), total)
    return updated


@jax.jit
def candidates(state: State, experiment: Experiment) -> Genomes:
    return _in_range(experiment.optimiser.candidates(state.optimiser))


@jax.jit
def validation_trials(experiment: Experiment) -> Trials:
    key = jax.random.key(_VALIDATION_SEED)
    return Trials.draw(experiment.judged_task.test_trial, key, experiment.validation.trials)


@jax.jit
def validation_errors(genomes: Genomes, statistics: Statistics, experiment: Experiment) -> Array:
    """Each genome's mean error on the validation trials, or infinity if one diverged."""
    task, trials = experiment.judged_task, validation_trials(experiment)
    errors = batch.outcomes(task, genomes, trials, statistics, experiment.engine).score.error.mean(
        1
    )
    return jnp.where(jnp.isfinite(errors), errors, jnp.inf)


@jax.jit
def choose_champion(state: State, experiment: Experiment) -> Champion:
    """The better of the champion and the optimiser's current candidates."""
    genomes = candidates(state, experiment)[: experiment.validation.candidates]
    errors = validation_errors(genomes, state.statistics, experiment)
    challenger = Champion(
        genomes[errors.argmin()], errors.min(), state.generation, state.statistics
    )
    wins = experiment.validation.latest | (challenger.error < state.champion.error)
    return either(wins, challenger, state.champion)


def run(key: PRNGKeyArray, state: State, experiment: Experiment, count: int) -> tuple[State, Info]:
    """Up to `MAX_GENERATIONS_PER_DISPATCH` generations, with one row of `Info` for each.

    A generation's random numbers derive from `key` and its own number, and one compiled loop
    serves every count. So the result does not depend on how a run is cut into calls.
    """
    count = min(count, MAX_GENERATIONS_PER_DISPATCH)
    state, rows = loop(key, state, experiment, count)
    return state, jax.tree.map(lambda x: x[:count], jax.device_get(rows))


@jax.jit
def loop(key: PRNGKeyArray, state: State, experiment: Experiment, count: Array) -> Any:
    """`run` as a pure function. Rows of `Info` from `count` on are zeros."""
    one_step = jax.jit(step)  # traced once, for its shapes and for the loop

    def advance(row: Array, carry: tuple[State, Info]) -> tuple[State, Info]:
        state, rows = carry
        state, info = one_step(jax.random.fold_in(key, state.generation), state, experiment)
        return state, jax.tree.map(lambda column, x: column.at[row].set(x), rows, info)

    _, shapes = one_step.eval_shape(key, state, experiment)
    rows = jax.tree.map(
        lambda x: jnp.zeros((MAX_GENERATIONS_PER_DISPATCH, *x.shape), x.dtype), shapes
    )
    return jax.lax.fori_loop(0, count, advance, (state, rows))
