"""One controller in one trial."""

import functools
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies import mjx_step
from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.configuration import replace_leaf
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.fuse import exactly
from ctrnn_synergies.networks.controller import Controller, Networks, NeuronStates
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.rollout.task import Score, Tally, Task, Trial


class Simulator(NamedTuple):
    start: Callable[[Body, BodyState], BodyState]
    advance: Callable[[Body, BodyState, Array, int, ArrayLike], BodyState]


class Episode(NamedTuple):
    """Everything that decides a trial's outcome."""

    task: Task
    controller: Controller
    trial: Trial
    neurons: NeuronStates
    key: PRNGKeyArray  # of the noise


class Moment(NamedTuple):
    """One recorded step: the states at its start, and the signals that lead to the next."""

    body: BodyState
    neurons: NeuronStates
    signals: dict[str, Array]

    def __repr__(self) -> str:
        shape, names = jnp.shape(self.body.qpos)[:-1], reprlib.repr([*self.signals])
        return f"Moment(shape={shape}, neurons={[*self.neurons]}, signals={names})"


class Outcome(NamedTuple):
    score: Score
    steps: Float[Array, ""]  # of the controller, up to the trial's end
    # For each module that scales its inputs: their sums less its mean, and the sums of the squares.
    input_sums: dict[str, Float[Array, "2 input"]]


class _Carry(NamedTuple):
    step: Int[Array, ""]
    body: BodyState
    neurons: NeuronStates
    tally: Tally
    input_sums: dict[str, Array]
    sound: Bool[Array, ""]


def with_traits(task: Task, controller: Controller) -> Task:
    """The task as this individual meets it, such as with legs of its own length."""
    for key, trait in controller.traits.items():
        task = replace_leaf(task, key, trait.value)
    return task


def _is_running(episode: Episode, now: _Carry) -> Bool[Array, ""]:
    with exactly():
        is_over = episode.task.is_over(episode.trial, now.tally)
    return (now.step < episode.trial.steps) & jnp.logical_not(is_over)


def _start(simulator: Simulator, episode: Episode) -> _Carry:
    task, controller, trial, neurons, _ = episode
    with exactly():
        body, tally = task.start(trial)
        neurons = task.first_states(trial, neurons)
    if body.qvel.size:
        body = simulator.start(task.body_in(trial), body)
    sums = {
        name: jnp.zeros((2, len(module.wiring.inputs)))
        for name, module in controller.modules.items()
        if module.statistics is not None
    }
    return _Carry(jnp.int32(0), body, neurons, tally, sums, jnp.bool_(True))


def _sensors(episode: Episode, now: _Carry) -> Signals:
    task, controller, trial, *_ = episode
    with exactly():
        sensors = task.sense(trial, now.step, now.body, now.tally)
    for name in sorted(sensors.keys() & task.body.motors):
        raise InputError(
            f"{name!r} is both an actuator and a signal of the task, which would drive it. Rename "
            "one of them."
        )
    for name in sorted(name for name in controller.inputs if jnp.shape(sensors.get(name, 0))):
        raise InputError(
            f"The input {name!r} has several numbers. List them: {name}[0], and so on."
        )
    return {name: 0.0 for name in task.idle_signals if name not in controller.outputs} | {**sensors}


def _disturbances(episode: Episode, now: _Carry) -> tuple[dict[str, Array], ArrayLike, ArrayLike]:
    noise, model = episode.task.noise, episode.task.body.model
    if not noise.enabled:
        return {}, 0.0, 0.0
    key = jax.random.fold_in(episode.key, now.step)
    return noise.draw(key, episode.controller.sensors, model.nu, model.nv)


def _added_inputs(module: Any, sums: Array, signals: Signals, misreadings: Signals) -> Array:
    read = [signals[name] + misreadings.get(name, 0.0) for name in module.wiring.inputs]
    deviations = jnp.array(read, float) - module.statistics.mean
    return sums + jnp.stack([deviations, deviations**2])


def _advance(
    simulator: Simulator, episode: Episode, networks: Networks, now: _Carry
) -> tuple[_Carry, Moment]:
    task, controller, trial, *_ = episode
    misreadings, wobble, kick = _disturbances(episode, now)
    neurons, signals = controller.step(
        now.neurons, _sensors(episode, now), task.control_period, misreadings, networks
    )
    sums = {
        name: _added_inputs(controller.modules[name], x, signals, misreadings)
        for name, x in now.input_sums.items()
    }
    body = now.body._replace(qvel=now.body.qvel + kick)
    if body.qvel.size:
        controls = task.body.controls(now.body, signals) + wobble
        needed = _is_running(episode, now)
        body = simulator.advance(task.body_in(trial), body, controls, task.physics_steps, needed)
    with exactly():
        tally = task.observe(trial, now.step, body, signals, now.tally)
    # MJX has no divergence check. This is C MuJoCo's.
    sound = now.sound & jnp.all(jnp.abs(body.qacc_warmstart) < mujoco.mjMAXVAL)
    moment = Moment(now.body._replace(internal=None), now.neurons, signals)
    return _Carry(now.step + 1, body, neurons, tally, sums, sound), moment


def _finish(episode: Episode, end: _Carry) -> Outcome:
    with exactly():
        score = Score(*episode.task.score(episode.trial, end.body, end.tally))
    for name, value in (*score.metrics.items(), ("fitness", score.fitness), ("error", score.error)):
        if jnp.shape(value):
            raise InputError(f"{name} must be one number, not of shape {jnp.shape(value)}.")
    # A kernel drops the physics' products with zero, so a NaN need not reach the fitness. It does
    # stay in the state where it arose.
    witnesses = jax.tree.leaves((end.body[:5], end.neurons, score.fitness))
    sound = end.sound & jnp.all(jnp.stack([jnp.isfinite(x).all() for x in witnesses]))
    score, sums = jax.tree.map(lambda x: jnp.where(sound, x, jnp.nan), (score, end.input_sums))
    # `vmap` must batch this alike in a rollout and in its gradient, so it too depends on the run.
    steps = jnp.where(sound, end.step, end.step).astype(float)
    return Outcome(score, steps, sums)


def run(simulator: Simulator, episode: Episode) -> Outcome:
    """Run to the trial's end, in memory that does not depend on its length."""
    episode = episode._replace(task=with_traits(episode.task, episode.controller))
    networks = episode.controller.networks()
    end = jax.lax.while_loop(
        # A diverged solver would use all its iterations in every step, and hold up its tile.
        lambda now: _is_running(episode, now) & now.sound,
        lambda now: _advance(simulator, episode, networks, now)[0],
        _start(simulator, episode),
    )
    return _finish(episode, end)


def run_for(
    simulator: Simulator, horizon: int, keep: Callable[[Task, Moment], Any] | None, episode: Episode
) -> tuple[Outcome, Any]:
    """Run a fixed number of steps, which can be recorded and differentiated.

    Everything stands still after the trial's end. A trial beyond the horizon scores NaN.
    """
    episode = episode._replace(task=with_traits(episode.task, episode.controller))
    networks = episode.controller.networks()

    @functools.partial(
        jax.checkpoint,
        policy=jax.checkpoint_policies.save_only_these_names(mjx_step.SOLUTION),
        prevent_cse=False,
    )
    def advance(now: _Carry, _: None) -> tuple[_Carry, Moment]:
        after, moment = _advance(simulator, episode, networks, now)
        running, moment = _is_running(episode, now), keep(episode.task, moment) if keep else moment
        return jax.tree.map(functools.partial(jnp.where, running), after, now), moment

    end, moments = jax.lax.scan(advance, _start(simulator, episode), length=horizon)
    return _finish(episode, end._replace(sound=end.sound & ~_is_running(episode, end))), moments
