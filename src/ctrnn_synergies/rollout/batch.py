"""Controllers times trials, on a chosen engine. This is the one place that fuses and batches."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ctrnn_synergies import fuse
from ctrnn_synergies.bodies import mjx_step, mujoco_step
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout import closed_loop
from ctrnn_synergies.rollout.closed_loop import Episode, Moment
from ctrnn_synergies.rollout.task import Score, Task, Trial

# "mujoco" is C MuJoCo in float64, for confirming results. "auto" is "fused" where that works.
Engine = Literal["auto", "fused", "xla", "mujoco"]

# Larger batches run in chunks. This many rollouts fill any GPU, in a few hundred megabytes.
MAX_BATCH = 262_144


class Trials(NamedTuple):
    """A batch of a task's trials, with the keys for the neurons' first states and for noise."""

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


def _episode(task: Task, controller: Controller, trials: Trials) -> Episode:
    neurons, noise_key = (
        controller.initial_states(trials.key),
        jax.random.fold_in(trials.key, 2**31 - 1),
    )
    return Episode(task, controller, trials.trial, neurons, noise_key)


@functools.lru_cache(maxsize=64)
def _on_engine(engine: Engine, loop: Callable[..., Any], *options: Any) -> Callable[..., Any]:
    """`loop(physics, *options, episode)` as a function of the episode."""
    if engine not in get_args(Engine):
        raise InputError(f"Unknown engine {engine!r}. Choose from {', '.join(get_args(Engine))}.")
    if engine in ("auto", "fused"):
        return fuse.fuse(_on_engine("xla", loop, *options), fallback=engine == "auto")
    return functools.partial(loop, (mujoco_step if engine == "mujoco" else mjx_step).step, *options)


def resolve_engine(task: Task, engine: Engine) -> Engine:
    """The engine that will run this task. "auto" warns if that is XLA, and "fused" raises."""
    if engine not in ("auto", "fused"):
        return engine

    def example(task: Task, key: PRNGKeyArray) -> Episode:
        controller = task.controller.decode(jnp.zeros(task.controller.gene_count))
        return _episode(task, controller, Trials(task.training_trial(key, jnp.int32(0)), key))

    episode = jax.eval_shape(example, task, jax.eval_shape(jax.random.key, 0))
    reason = fuse.obstacle(_on_engine("xla", closed_loop.run), episode)
    if reason is None:
        return "fused"
    fuse.report(reason, fallback=engine == "auto")
    return "xla"


def _score_and_slope(physics: closed_loop.Physics, horizon: int, episode: Episode) -> Any:
    """The score, and its fitness's gradient in the controller and the neurons' first states."""

    def fitness(controller: Controller, neurons: Any) -> tuple[Array, Score]:
        changed = episode._replace(controller=controller, neurons=neurons)
        score, _ = closed_loop.run_for(physics, horizon, None, changed)
        return score.fitness, score

    slope, score = jax.grad(fitness, (0, 1), has_aux=True)(episode.controller, episode.neurons)
    return score, slope


@functools.partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _run(engine: Engine, horizon: int | None, episode: Episode) -> Score:
    return _on_engine(engine, closed_loop.run)(episode)


@_run.defjvp
def _run_jvp(engine: Engine, horizon: int | None, primals: Any, tangents: Any) -> Any:
    """One kernel runs the trial forwards and then backwards, and returns the whole gradient."""
    if horizon is None or engine == "mujoco":
        raise InputError("A gradient needs an MJX engine and a `horizon` that covers every trial.")
    score, slope = _on_engine(engine, _score_and_slope, horizon)(*primals)
    change = (tangents[0].controller, tangents[0].neurons)
    terms = jax.tree.leaves(jax.tree.map(lambda a, b: jnp.sum(a * b), slope, change))
    return score, jax.tree.map(jnp.zeros_like, score)._replace(fitness=sum(terms))


def _float64_if_reference(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run the "mujoco" engine wholly in float64 on the CPU. It returns NumPy arrays."""

    @functools.wraps(function)
    def wrapper(*args: Any, engine: Engine = "auto", **options: Any) -> Any:
        if engine != "mujoco":
            return function(*args, engine=engine, **options)
        cpu = jax.local_devices(backend="cpu")[0]
        with jax.enable_x64(True), jax.default_device(cpu):
            args = jax.tree.map(functools.partial(_widened_on, cpu), args)
            return jax.device_get(function(*args, engine=engine, **options))

    return wrapper


def _widened_on(device: jax.Device, leaf: Any) -> Any:
    if getattr(leaf, "dtype", None) in (np.float32, np.float64):
        # Always a copy: JAX 0.12 confuses an array's types if it sees it with and without x64.
        return np.array(leaf, np.float64)
    return jax.device_put(leaf, device) if isinstance(leaf, jax.Array) else leaf


@_float64_if_reference
@functools.partial(jax.jit, static_argnames=("engine", "horizon", "max_batch"))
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
    # A tile of lanes runs as long as its longest trial, so like lengths go together, and the
    # longest start first.
    order = jnp.argsort(trials.trial.steps, descending=True)
    ordered = jax.tree.map(lambda x: x[order], trials)

    def in_trial(trials: Trials, controller: Controller) -> Score:
        return _run(engine, horizon, _episode(task, controller, trials))

    def in_all_trials(genomes: Array) -> Score:
        controllers = jax.vmap(task.controller.decode)(genomes)
        everyone = jax.vmap(in_trial, (None, 0))
        return jax.vmap(everyone, (0, None), out_axes=1)(ordered, controllers)

    if isinstance(individuals, Controller):
        scores = jax.vmap(in_trial, (0, None))(ordered, individuals)
    else:
        scores = _in_chunks(in_all_trials, individuals, max(1, max_batch // len(order)))
    return jax.tree.map(lambda x: x[..., jnp.argsort(order)], scores)


def _in_chunks(function: Callable[[Array], Score], genomes: Array, limit: int) -> Score:
    count = len(genomes)
    if count <= limit:
        return function(genomes)
    chunks = -(-count // limit)
    padded = jnp.pad(genomes, ((0, -count % chunks), (0, 0)), mode="edge")
    scores = jax.lax.map(function, padded.reshape(chunks, -1, genomes.shape[1]))
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[:count], scores)


@_float64_if_reference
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
    horizon = int(np.max(trials.trial.steps)) if steps is None else steps
    return _record(task, controller, trials, engine, horizon, keep)


@functools.partial(jax.jit, static_argnums=(3, 4, 5))
def _record(
    task: Task, controller: Controller, trials: Trials, engine: Engine, steps: int, keep: Any
) -> Any:
    run_for = _on_engine(engine, closed_loop.run_for, steps, keep)
    return jax.vmap(lambda one: run_for(_episode(task, controller, one)))(trials)
