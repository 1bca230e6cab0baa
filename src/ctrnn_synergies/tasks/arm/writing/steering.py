"""`trace` on what handwriting is made of: curves, corners, starts, stops and lifts of the pen."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import NonNegative, settings
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Wiring, layered
from ctrnn_synergies.rollout import Score
from ctrnn_synergies.tasks.arm import trace, workspace
from ctrnn_synergies.tasks.arm.body import PEN_LIFT, Point, length
from ctrnn_synergies.tasks.arm.coordination import TrialLength
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP
from ctrnn_synergies.tasks.arm.position import BRISK_LIFT
from ctrnn_synergies.tasks.arm.task import DIRECTIONS, PRESETS, SYNERGIES
from ctrnn_synergies.tasks.arm.writing import motor_plan

_PIECES, _SIDES, _STEPS = 3, 5, 800
_USUAL_SPEED, _SPEED_SPREAD, _SPEEDS = 0.6, 0.4, (0.1, 1.5)
_LONGEST_WAIT, _MOVING_STEPS = 70, (10, 300)
_CARRIED_SHARE, _STRAIGHT_SHARE = 0.25, 0.15
_HALF_WINDOW = 5  # steps, over which the point's velocity is taken, since its path has kinks
_SLIGHT_LIFT = 0.3  # a third of the pen's weight
_PAGE = workspace.Starts(min_radius=1.3, max_radius=3.4, min_angle=25.0, max_angle=155.0)


def velocity_at(point_at: Callable[[Any], Any], step: Any) -> Any:
    """In units of a full signal's."""
    change = point_at(step + _HALF_WINDOW) - point_at(step - _HALF_WINDOW)
    return change / (2 * _HALF_WINDOW * LENGTH_PER_STEP)


class Scribble(NamedTuple):
    """Random pieces of line, each from a standstill to a standstill. None comes from a font."""

    start: Point
    headings: Float[Array, "piece side 2"]
    lengths: Float[Array, " piece"]
    speeds: Float[Array, " piece"]
    onsets: Float[Array, " piece"]  # the steps at which the point sets out
    lifts: Float[Array, "piece 2"]  # the steps between which the pen should be up
    steps: Int[Array, ""]

    def point_at(self, step: ArrayLike) -> Point:
        along = motor_plan.travelled(step - self.onsets, self.lengths, self.speeds)[:, None]
        side = self.lengths[:, None] / _SIDES
        covered = jnp.clip(along - side * jnp.arange(_SIDES), 0, side)
        return self.start + jnp.sum(covered[..., None] * self.headings, (0, 1))

    def is_carrying(self, step: Array) -> Bool[Array, ""]:
        return jnp.any((self.lifts[:, 0] <= step) & (step < self.lifts[:, 1]))


class SteeringTally(NamedTuple):
    path: trace.TraceTally
    wobble: Float[Array, ""]  # the differences between the pen's steps and the point's
    lift_fault: Float[Array, ""]


@settings
class Steering(trace.Trace):
    """Its champions are writers. `error` adds the weighted faults to the pen's mean distance."""

    presets = PRESETS / "steering.toml"
    starts: workspace.Starts = _PAGE
    trials: TrialLength = TrialLength(min_steps=_STEPS, max_steps=_STEPS)
    wobble_weight: NonNegative = 0.05
    lift_weight: NonNegative = 0.02

    @property
    def needs(self) -> tuple[str, ...]:
        return SYNERGIES

    @property
    def own_modules(self) -> dict[str, Wiring]:
        inputs = (*trace.SENSES, "position", *self.senses)
        wiring = layered(inputs, self.hidden_neurons, signals=tuple(DIRECTIONS))
        # With gains, it can ask for more than a full signal's speed.
        outputs = tuple(x._replace(has_gain=True) for x in wiring.outputs)
        return {"coordinator": dataclasses.replace(wiring, outputs=outputs)}

    def _trial(
        self, starts: workspace.Starts, key: PRNGKeyArray, number: Array, steps: ArrayLike
    ) -> Any:
        start_key, piece_key, speed_key, bend_key = jax.random.split(key, 4)
        wait, duration, heading, bend, kind = jax.random.uniform(piece_key, (5, _PIECES))
        spread = jnp.exp(_SPEED_SPREAD * jax.random.normal(speed_key, (_PIECES,)))
        speeds = jnp.clip(_USUAL_SPEED * spread, *_SPEEDS)
        wait = _LONGEST_WAIT * jnp.clip(2 * wait - 0.7, 0, 1)  # a corner has none
        duration = _MOVING_STEPS[0] + (_MOVING_STEPS[1] - _MOVING_STEPS[0]) * duration
        ends = jnp.cumsum(wait + duration + motor_plan.RAMP)
        onsets = ends - duration - motor_plan.RAMP
        is_carried = kind < _CARRIED_SHARE
        lifts = jnp.stack([onsets - wait / 2, ends + jnp.roll(wait, -1) / 2], axis=1)
        kinks = jax.random.uniform(bend_key, (_PIECES, _SIDES), float, -0.3, 0.3)
        turns = motor_plan.CORNER * (0.7 * (2 * bend[:, None] - 1) + kinks)
        turns *= (kind > _CARRIED_SHARE + _STRAIGHT_SHARE)[:, None]
        angles = 2 * jnp.pi * heading[:, None] + jnp.cumsum(turns, axis=1)
        trial: Any = Scribble(
            jnp.zeros(2),
            jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=-1),
            duration * speeds * LENGTH_PER_STEP,
            speeds,
            onsets,
            lifts * is_carried[:, None],
            jnp.asarray(steps, jnp.int32),
        )
        outline = self.wanted_path(trial)[::6]
        start = starts.point_where(start_key, number, lambda at: workspace.clearance(at + outline))
        return trial._replace(start=start)

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> Any:
        return self._trial(_PAGE, key, number, _STEPS)

    def point_at(self, trial: Any, step: ArrayLike) -> Point:
        return trial.point_at(step)

    def start(self, trial: Any) -> tuple[BodyState, Any]:
        state, path = super().start(trial)
        return state, SteeringTally(path, jnp.zeros(()), jnp.zeros(()))

    def sense(self, trial: Any, step: Array, state: BodyState, tally: Any) -> Signals:
        velocity = velocity_at(trial.point_at, step + self.look_ahead / self.control_period)
        seen = trace.seen(tally.path.point - tally.path.hand, velocity)
        return self.sensors(state, tally.path.point, position=trial.is_carrying(step), **seen)

    def observe(
        self, trial: Any, step: Array, state: BodyState, signals: Signals, tally: Any
    ) -> Any:
        before, path = tally.path, super().observe(trial, step, state, signals, tally.path)
        wobble = length((path.hand - before.hand) - (path.point - before.point))
        lift = signals.get(PEN_LIFT, 0.0)
        fault = jnp.where(trial.is_carrying(step), BRISK_LIFT - lift, lift - _SLIGHT_LIFT)
        return SteeringTally(path, tally.wobble + wobble, tally.lift_fault + jnp.maximum(fault, 0))

    def score(self, trial: Any, state: BodyState, tally: Any) -> Score:
        _, distance, metrics = super().score(trial, state, tally.path)
        wobble = tally.wobble / (trial.steps * _USUAL_SPEED * LENGTH_PER_STEP)
        lift_fault = tally.lift_fault / trial.steps
        error = distance + self.wobble_weight * wobble + self.lift_weight * lift_fault
        faults = {"distance": distance, "wobble": wobble, "lift_fault": lift_fault}
        return Score(trace.fitness_of(error), error, metrics | faults)
