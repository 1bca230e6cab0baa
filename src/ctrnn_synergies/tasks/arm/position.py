"""Lift the pen and carry it to a target while a signal is on, and stay still while it is off."""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import NonNegative, settings, static
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Output, Wiring, connect, layered
from ctrnn_synergies.rollout import Score
from ctrnn_synergies.tasks.arm import rest
from ctrnn_synergies.tasks.arm.body import PEN_LIFT, Point, Posture, length
from ctrnn_synergies.tasks.arm.signal_timing import Timing, TrialTimes
from ctrnn_synergies.tasks.arm.task import PRESETS, ArmTask, HiddenNeurons
from ctrnn_synergies.tasks.arm.workspace import Starts

_INPUTS = ("target_distance", "target_angle_at_elbow", "target_angle_at_shoulder", "position")
_TEST_DURATION = 4000
_MIN_DISTANCE = 0.5  # nearer targets would make the ratios S1 / S1(0) meaningless
# The pen weighs 0.98 N. The tracking loss asks for half as much again, so that it lifts briskly.
BRISK_LIFT = 1.5


class PositionTrial(NamedTuple):
    posture: Posture
    target: Point
    timing: Timing

    @property
    def steps(self) -> Int[Array, ""]:
        return self.timing.steps


def start_and_target(starts: Starts, key: PRNGKeyArray, number: Array) -> tuple[Point, Point]:
    """Trial n starts in class n, and its target may be in any class."""
    start_key, target_key = jax.random.split(key)
    start, anywhere = starts.point(start_key, number), dataclasses.replace(starts, classes=1)
    return start, anywhere.point_where(
        target_key, number, lambda at: length(at - start) - _MIN_DISTANCE
    )


@settings
class PositionFitness:
    kind: Literal["thesis", "tracking"] = static("thesis")
    k: NonNegative = 100.0  # against torque at rest
    k_near: NonNegative = 0.1  # `thesis`: against torque near the target, which stops oscillation

    def approach(self, distance: Array, initial: Array, effort: Array, pen_up: Array) -> Array:
        """One step of equation 7, with its factor (1 - S1^2 / S1(0)^2) clamped at 0."""
        closeness = jnp.maximum(0, 1 - (distance / initial) ** 2)
        return pen_up * closeness * distance / (distance + self.k_near * effort)


class PositionTally(NamedTuple):
    rest: rest.RestTally
    approach: Float[Array, ""]  # the sum behind equation 7
    distance: Float[Array, ""]  # S1 when the signal was last on
    late_distance: Float[Array, ""]  # summed with weights that grow during the signal
    weak_lift: Float[Array, ""]
    hand: Point
    ink: Float[Array, ""]  # the length of the marks that the pen left


@settings
class Position(ArmTask):
    """The thesis's module P. Its pen neuron is wired from the inputs alone.

    `trials` says how long a trial and its signal last, and `fitness` holds the prices of faults.
    """

    presets = PRESETS / "position.toml"
    hidden_neurons: HiddenNeurons = static(5)
    trials: TrialTimes = TrialTimes(
        min_steps=5000, max_steps=7000, min_duration=4000, max_duration=6000
    )
    fitness: PositionFitness = PositionFitness()

    @property
    def own_modules(self) -> dict[str, Wiring]:
        base = layered(_INPUTS, self.hidden_neurons, self.body.commands)
        pen = base.size
        connections = base.connections + connect(range(len(_INPUTS)), [pen])
        outputs = (*base.outputs, Output(PEN_LIFT, pen))
        return {"position": Wiring(pen + 1, connections, _INPUTS, outputs)}

    @property
    def longest_trial(self) -> int:
        return self.trials.max_steps

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> PositionTrial:
        place_key, timing_key, silent_key, posture_key = jax.random.split(key, 4)
        start, target = start_and_target(self.starts, place_key, number)
        timing = self.trials.draw(timing_key, self.trials.max_duration)
        silent = jax.random.uniform(silent_key) < self.trials.silent_share
        posture = jnp.where(silent, self.body.any_posture(posture_key), self.body.posture_at(start))
        return PositionTrial(posture, target, timing._replace(duration=timing.duration * ~silent))

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> PositionTrial:
        start, target = start_and_target(Starts(), key, number)
        return PositionTrial(self.body.posture_at(start), target, Timing.for_test(_TEST_DURATION))

    def showcase(self) -> PositionTrial:
        keys = jax.random.split(jax.random.key(0), 12)
        return jax.jit(jax.vmap(self.test_trial))(keys, jnp.arange(len(keys)))

    def wanted_path(self, trial: PositionTrial) -> Float[Array, "point 2"]:
        return trial.target[None]

    def _initial_distance(self, trial: PositionTrial) -> Array:
        return length(self.body.hand_in(trial.posture) - trial.target)

    def start(self, trial: PositionTrial) -> tuple[BodyState, PositionTally]:
        zero, distance = jnp.zeros(()), self._initial_distance(trial)
        hand = self.body.hand_in(trial.posture)
        tally = PositionTally(rest.RestTally.empty(), zero, distance, zero, zero, hand, zero)
        return self.body.resting_in(trial.posture), tally

    def sense(
        self, trial: PositionTrial, step: Array, state: BodyState, tally: PositionTally
    ) -> Signals:
        return self.sensors(state, trial.target, position=trial.timing.is_signalled(step))

    def observe(
        self,
        trial: PositionTrial,
        step: Array,
        state: BodyState,
        signals: Signals,
        tally: PositionTally,
    ) -> PositionTally:
        timing = trial.timing
        effort = rest.effort(self.body, signals)
        down = self.body.pen_is_down(state)
        hand, on = self.body.hand(state), timing.is_signalled(step)
        distance = length(hand - trial.target)
        lateness = jnp.clip((step - timing.onset) / jnp.maximum(timing.duration, 1), 0, 1)
        return PositionTally(
            tally.rest.add(effort, self.fitness.k, timing, step),
            tally.approach
            + self.fitness.approach(distance, self._initial_distance(trial), effort, ~down),
            jnp.where(on, distance, tally.distance),
            tally.late_distance + lateness**4 * distance,
            tally.weak_lift + on * jnp.maximum(BRISK_LIFT - signals[PEN_LIFT], 0),
            hand,
            tally.ink + down * length(hand - tally.hand),
        )

    def score(self, trial: PositionTrial, state: BodyState, tally: PositionTally) -> Score:
        onset, duration, steps = trial.timing
        signalled, duration = duration > 0, jnp.maximum(duration, 1)
        rest_torque = tally.rest.rest_torque
        if self.fitness.kind == "thesis":
            fitness = tally.rest.psi(steps) * jnp.where(signalled, tally.approach / steps, 1)
        else:
            late_distance = tally.late_distance / (steps - onset - 0.8 * duration)
            effort_loss = tally.weak_lift / duration + self.fitness.k * rest_torque / 100
            fitness = jnp.exp(-signalled.astype(float) * late_distance - effort_loss - tally.ink)
        final_distance = length(self.body.hand(state) - trial.target)
        metrics = {
            "distance": tally.distance,
            "distance_ratio": tally.distance / self._initial_distance(trial),
            "final_distance": final_distance,
            "ink": tally.ink,
            "rest_torque": rest_torque,
        }
        error = (tally.distance + final_distance) / 2 + tally.ink + 2 * rest_torque
        return Score(fitness, error, metrics)
