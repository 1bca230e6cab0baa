"""Choose what runs a rollout. This is the one place that fuses."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, Literal, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from ctrnn_synergies import devices, fuse
from ctrnn_synergies.bodies import agreement, mjx_step, mujoco_step, suspects
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.fuse.jax_versions import in_float64
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout import closed_loop
from ctrnn_synergies.rollout.closed_loop import Episode, Outcome, Simulator
from ctrnn_synergies.rollout.task import Task, as_task
from ctrnn_synergies.rollout.trials import Trials, episode_of

# "mujoco" is C MuJoCo. "auto" is the fastest engine that has C MuJoCo's physics on the model.
Engine = Literal["auto", "fused", "xla", "mujoco"]

_MJX, _C = (Simulator(x.start, x.advance) for x in (mjx_step, mujoco_step))
# On the CPU the engines tie at just over 400 neurons on the arm, with 32 trials.
_WEIGHTS_PER_DOF_SQUARED, _MANY_TRIALS = 20_000, 16
# A first-use check runs whole trials up to this length, and some that end before chaos sets in.
_MOST_CHECKED_STEPS, _FEW_CHECKED_STEPS = 4000, 12


@functools.lru_cache(maxsize=64)
def on_engine(engine: Engine, loop: Callable[..., Any], *options: Any) -> Callable[..., Any]:
    """`loop(simulator, *options, episode)` as a function of the episode."""
    if engine in ("auto", "fused"):
        plain = on_engine("xla", loop, *options)
        return fuse.fuse(plain, fallback=engine == "auto", effort=lambda x: x.trial.steps)

    def run(episode: Episode) -> Any:
        with devices.full_precision():
            return loop(_C if engine == "mujoco" else _MJX, *options, episode)

    return run


def outcome_and_slope(simulator: Simulator, horizon: int, episode: Episode) -> Any:
    """The outcome, and its fitness's gradient in the controller and the neurons' first states."""

    def fitness(controller: Controller, neurons: Any) -> tuple[Array, Outcome]:
        changed = episode._replace(controller=controller, neurons=neurons)
        outcome, _ = closed_loop.run_for(simulator, horizon, None, changed)
        return outcome.score.fitness, outcome

    slope, outcome = jax.grad(fitness, (0, 1), has_aux=True)(episode.controller, episode.neurons)
    return outcome, slope


def suited_to(task: Task, engine: Engine, trials: int, *, for_gradient: bool = False) -> Engine:
    """The engine, or another in place of "auto" if a kernel would be wrong or slow on this task.

    Raises `InputError` if an engine that was asked for by name cannot be right.
    """
    if engine not in get_args(Engine):
        raise InputError(f"Unknown engine {engine!r}. Choose from {', '.join(get_args(Engine))}.")
    if engine == "mujoco":
        if for_gradient:
            raise InputError('C MuJoCo has no gradients. Use the engine "auto".')
        return engine
    may_leave_mjx = engine == "auto" and not for_gradient
    slow = suspects.slowness(task.body.model) if may_leave_mjx else None
    if cause := slow or agreement.difference(task.body):
        if not may_leave_mjx:
            user = "A gradient" if engine == "auto" else f"The engine {engine!r}"
            remedy = "an optimiser without gradients" if engine == "auto" else 'the engine "auto"'
            raise InputError(f"{user} would get this model wrong: {cause} Or use {remedy}.")
        _warn(f"This model runs on C MuJoCo, not on the fused engine, because {cause}")
        return "mujoco"
    # Each lane of a kernel reads its own copy of the weights, where XLA shares them between
    # trials. That pays once reading them takes longer than XLA's physics.
    weights = sum(len(module.wiring.connections) for module in task.controller.modules.values())
    is_huge = weights > _WEIGHTS_PER_DOF_SQUARED * max(task.body.model.nv, 2) ** 2
    return "xla" if engine == "auto" and is_huge and trials >= _MANY_TRIALS else engine


@functools.cache
def _warn(message: str) -> None:
    warnings.warn(message, fuse.FallbackWarning, stacklevel=1)


def resolve_engine(
    task: Task, engine: Engine, trials: int = 1, *, horizon: int | None = None
) -> Engine:
    """What scores this task's trials, or with a `horizon` gives their gradients.

    A new kernel is first checked on real trials. If the task cannot be fused or its
    kernel fails, "auto" warns and "fused" raises.
    """
    task = as_task(task)
    engine = suited_to(task, engine, trials, for_gradient=horizon is not None)
    if engine not in ("auto", "fused"):
        return engine
    loops = {"rollout": on_engine("xla", closed_loop.run)}
    if horizon is not None:
        loops["gradient"] = on_engine("xla", outcome_and_slope, horizon)
    for kind, loop in loops.items():
        if reason := fuse.checked_obstacle(loop, _example, task, kind=kind):
            fuse.report(reason, fallback=engine == "auto")
            return "xla"
    return "fused"


def _example(number: Array, task: Task) -> tuple[Episode]:
    genome_key, trial_key, neuron_key = jax.random.split(jax.random.key(number), 3)
    blank = task.controller
    controller = blank.with_statistics(blank.statistics).decode(blank.random_genome(genome_key))
    trial = task.training_trial(trial_key, number)
    most = jnp.where(number % 3 == 0, _FEW_CHECKED_STEPS, _MOST_CHECKED_STEPS)
    shortened = jax.tree.map_with_path(
        lambda path, x: jnp.minimum(x, most) if jax.tree_util.keystr(path) == ".steps" else x, trial
    )
    return (episode_of(task, controller, Trials(shortened, neuron_key)),)


def float64_if_reference(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run the "mujoco" engine wholly in float64 on the CPU. It returns NumPy arrays."""

    @functools.wraps(function)
    def wrapper(task: Task, *others: Any, engine: Engine = "auto", **options: Any) -> Any:
        args = as_task(task), *others
        if engine != "mujoco":
            return function(*args, engine=engine, **options)
        cpu = devices.host()
        with in_float64(), jax.default_device(cpu):
            args = jax.tree.map(functools.partial(_widened_on, cpu), args)
            return jax.device_get(function(*args, engine=engine, **options))

    return wrapper


def _widened_on(device: jax.Device, leaf: Any) -> Any:
    if getattr(leaf, "dtype", None) in (np.float32, np.float64):
        # Always a copy: JAX 0.12 confuses an array's types if it sees it with and without x64.
        return np.array(leaf, np.float64)
    return jax.device_put(leaf, device) if isinstance(leaf, jax.Array) else leaf
