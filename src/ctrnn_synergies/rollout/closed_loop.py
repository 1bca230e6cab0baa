"""One controller in one trial."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from ctrnn_synergies.bodies import mjx_step, mujoco_step
from ctrnn_synergies.bodies.body import Body, BodyState
from ctrnn_synergies.configuration import replace_leaf
from ctrnn_synergies.networks.controller import Controller, Networks, NeuronStates
from ctrnn_synergies.rollout.noise import NO_NOISE
from ctrnn_synergies.rollout.task import Score, Tally, Task, Trial

Physics = Callable[[Body, BodyState, Array], BodyState]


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


class _Carry(NamedTuple):
    step: Int[Array, ""]
    body: BodyState
    neurons: NeuronStates
    tally: Tally
    sound: Bool[Array, ""]


def with_traits(task: Task, controller: Controller) -> Task:
    """The task as this individual meets it, such as with legs of its own length."""
    for key, trait in controller.traits.items():
        task = replace_leaf(task, key, trait.value)
    return task


def _is_running(episode: Episode, now: _Carry) -> Bool[Array, ""]:
    running = now.step < episode.trial.steps
    if hasattr(episode.task, "is_over"):
        running &= ~episode.task.is_over(episode.trial, now.tally)
    return running


def _start(episode: Episode) -> _Carry:
    body, tally = episode.task.start(episode.trial)
    neurons = episode.neurons
    if hasattr(episode.task, "first_states"):
        neurons = episode.task.first_states(episode.trial, neurons)
    return _Carry(jnp.int32(0), body, neurons, tally, jnp.bool_(True))


def _disturbances(episode: Episode, now: _Carry) -> tuple[dict[str, Array], ArrayLike, ArrayLike]:
    noise, model = getattr(episode.task, "noise", NO_NOISE), episode.task.body.model
    if not noise.enabled:
        return {}, 0.0, 0.0
    key = jax.random.fold_in(episode.key, now.step)
    return noise.draw(key, episode.controller.sensors, model.nu, model.nv)


def _advance(
    physics: Physics, episode: Episode, networks: Networks, now: _Carry
) -> tuple[_Carry, Moment]:
    task, controller, trial, *_ = episode
    sensors = task.sense(trial, now.step, now.body, now.tally)
    misreadings, wobble, kick = _disturbances(episode, now)
    neurons, signals = controller.step(
        now.neurons, sensors, task.body.timestep, misreadings, networks
    )
    controls = task.body.controls(now.body, signals)
    body = now.body._replace(qvel=now.body.qvel + kick)
    if physics is mujoco_step.step:  # it skips unsound simulations, and so those that have ended
        controls = jnp.where(_is_running(episode, now), controls, jnp.nan)
    if body.qvel.size:
        body = physics(task.body, body, controls + wobble)
    tally = task.observe(trial, now.step, body, signals, now.tally)
    # MJX has no divergence check. This is C MuJoCo's.
    sound = now.sound & jnp.all(jnp.abs(body.qacc_warmstart) < mujoco.mjMAXVAL)
    return _Carry(now.step + 1, body, neurons, tally, sound), Moment(now.body, now.neurons, signals)


def _finish(episode: Episode, end: _Carry) -> Score:
    score = episode.task.score(episode.trial, end.body, end.tally)
    # A kernel drops products with zero, so a NaN need not reach the fitness. It does stay in
    # the state where it arose.
    witnesses = jax.tree.leaves((end.body, end.neurons, score.fitness))
    sound = end.sound & jnp.all(jnp.stack([jnp.isfinite(x).all() for x in witnesses]))
    return jax.tree.map(lambda x: jnp.where(sound, x, jnp.nan), score)


def run(physics: Physics, episode: Episode) -> Score:
    """Run to the trial's end, in memory that does not depend on its length."""
    episode = episode._replace(task=with_traits(episode.task, episode.controller))
    networks = episode.controller.networks()
    end = jax.lax.while_loop(
        # A diverged solver would use all its iterations in every step, and hold up its tile.
        lambda now: _is_running(episode, now) & now.sound,
        lambda now: _advance(physics, episode, networks, now)[0],
        _start(episode),
    )
    return _finish(episode, end)


def run_for(
    physics: Physics, horizon: int, keep: Callable[[Task, Moment], Any] | None, episode: Episode
) -> tuple[Score, Any]:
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
        after, moment = _advance(physics, episode, networks, now)
        running, moment = _is_running(episode, now), keep(episode.task, moment) if keep else moment
        return jax.tree.map(functools.partial(jnp.where, running), after, now), moment

    end, moments = jax.lax.scan(advance, _start(episode), length=horizon)
    return _finish(episode, end._replace(sound=end.sound & ~_is_running(episode, end))), moments
