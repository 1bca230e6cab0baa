"""Draw a straight line in one direction while a signal is on, and stay still while it is off."""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import Fraction, NonNegative, settings, static
from ctrnn_synergies.networks.module import Module, Signals
from ctrnn_synergies.networks.wiring import Wiring, layered
from ctrnn_synergies.rollout import Score
from ctrnn_synergies.tasks.arm import rest, workspace
from ctrnn_synergies.tasks.arm.body import Point, Posture, length
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP, Line, LineTally
from ctrnn_synergies.tasks.arm.signal_timing import Timing, TrialTimes
from ctrnn_synergies.tasks.arm.task import DIRECTIONS, PRESETS, ArmTask, Direction

_OPPOSITES = {"up": "down", "down": "up", "left": "right", "right": "left"}
_TEST_LENGTHS = (0.75, 1.25)


class StrokeTrial(NamedTuple):
    posture: Posture
    timing: Timing
    level: Float[Array, ""]  # the signal's strength, which the pen's speed should follow
    heading: Point | None = None  # a unit vector, if it is not the task's own direction

    @property
    def steps(self) -> Int[Array, ""]:
        return self.timing.steps

    def phase(self, step: ArrayLike) -> Array:
        """From 0 to 2 pi while the signal is on."""
        onset, duration, _ = self.timing
        return 2 * jnp.pi * jnp.clip((step + 1 - onset) / jnp.maximum(duration, 1), 0, 1)

    def length_after(self, step: ArrayLike) -> Array:
        """How much of the line should exist once this step is done."""
        onset, duration, _ = self.timing
        return LENGTH_PER_STEP * self.level * jnp.clip(step + 1 - onset, 0, duration)


@settings
class StrokeTrials(TrialTimes):
    graded_share: Fraction = 0.0  # trials whose signal has a random strength instead of 1


@settings
class StrokeFitness:
    kind: Literal["thesis", "tracking"] = static("thesis")
    k: NonNegative = 100.0  # against torque at rest
    k1: NonNegative = 10.0  # against a wrong angle
    k2: NonNegative = 100.0  # against a crooked line
    sampling: Literal["time", "distance"] = static("time")  # of the points that a line is fitted to

    def tracking_loss(
        self, distance: Array, line: Line, wanted_length: Array, rest_torque: Array
    ) -> Array:
        """Every step informs this loss. The constants weigh the same faults as in the thesis."""
        crookedness = jnp.sqrt(line.variance + 1e-8)
        faults = (
            line.length_error / 5 + self.k1 * line.angle_error / 50 + self.k2 * crookedness / 200
        )
        return distance + wanted_length * faults + self.k * rest_torque / 100


class StrokeTally(NamedTuple):
    line: LineTally
    rest: rest.RestTally
    squared_distance: Float[Array, ""]  # from a point that moves along the wanted line


@settings
class Stroke(ArmTask):
    """The thesis's modules U, D, L and R. The module and its signal are named by the direction.

    `trials` says when the signal is on, and `fitness` holds the prices of faults. `vision` adds
    inputs that see the `hand` or the `line`, and the speed has a `steady` or a `bell` `profile`.
    """

    presets = PRESETS / "stroke.toml"
    defining_settings = ("profile",)
    direction: Direction = static("up", hidden=True)
    trials: StrokeTrials = StrokeTrials()
    fitness: StrokeFitness = StrokeFitness()
    # More inputs: where the hand is, or how far it is to the left of the wanted line.
    vision: Literal["none", "hand", "line"] = static("none")
    # With `bell`, the signal and the wanted speed rise and fall, and the length stays the same.
    profile: Literal["steady", "bell"] = static("steady")

    @property
    def own_modules(self) -> dict[str, Wiring]:
        return {self.direction: self._wiring(self.direction)}

    def adopt(self, modules: dict[str, Module]) -> dict[str, Module]:
        """For `start_from`: the opposite stroke, reversed, is nearly this one."""
        opposite = _OPPOSITES[self.direction]
        if self.direction in modules or opposite not in modules:
            return modules
        source = _reversed(modules[opposite])
        wiring = dataclasses.replace(source.wiring, inputs=self._wiring(self.direction).inputs)
        return {self.direction: dataclasses.replace(source, wiring=wiring)}

    def _wiring(self, signal: str) -> Wiring:
        seen = {"none": (), "hand": ("hand_x", "hand_y"), "line": ("line_error",)}[self.vision]
        return layered((*self.body.angles, signal, *seen), self.hidden_neurons, self.body.commands)

    @property
    def longest_trial(self) -> int:
        return self.trials.max_steps

    @property
    def heading(self) -> Point:
        return jnp.array(DIRECTIONS[self.direction])

    def heading_in(self, trial: StrokeTrial) -> Point:
        return self.heading if trial.heading is None else trial.heading

    def _signals(self, trial: StrokeTrial, level: Array) -> dict[str, Array]:
        return {self.direction: level}

    def _effort(self, signals: Signals) -> Array:
        return rest.effort(self.body, signals)

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> StrokeTrial:
        return self._training_trial(key, number, self.heading, 1.0)

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> StrokeTrial:
        return self._test_trial(key, number, self.heading, 1.0)

    def _training_trial(
        self, key: PRNGKeyArray, number: Array, heading: Point, full_level: ArrayLike
    ) -> StrokeTrial:
        trials, (start_key, timing_key, kind_key) = self.trials, jax.random.split(key, 3)
        speed = LENGTH_PER_STEP * full_level
        start = self.starts.point_with_room(start_key, number, heading, trials.min_duration * speed)
        timing = trials.draw(timing_key, workspace.room(start, heading) // speed)
        silent, graded, share = jax.random.uniform(kind_key, (3,))
        silent = silent < trials.silent_share
        posture = self.body.some_posture_at(start_key, start)
        return StrokeTrial(
            jnp.where(silent, self.body.any_posture(start_key), posture),
            timing._replace(duration=timing.duration * ~silent),
            full_level * jnp.where(graded < trials.graded_share, share, 1),
        )

    def _test_trial(
        self, key: PRNGKeyArray, number: Array, heading: Point, level: ArrayLike
    ) -> StrokeTrial:
        start_key, length_key = jax.random.split(key)
        wanted = jax.random.uniform(length_key, (), float, *_TEST_LENGTHS)
        start = workspace.Starts().point_with_room(start_key, number, heading, wanted)
        return self.trial_from(start, wanted, level)

    def trial_from(
        self, start: Point, length: ArrayLike = 1.0, level: ArrayLike = 1.0
    ) -> StrokeTrial:
        """A trial with the timing of test trials."""
        timing = Timing.for_test(jnp.round(length / (level * LENGTH_PER_STEP)))
        return StrokeTrial(self.body.posture_at(start), timing, jnp.asarray(level, float))

    def showcase(self) -> StrokeTrial:
        line = np.linspace((0, 0), DIRECTIONS[self.direction], 3)
        return jax.jit(jax.vmap(self.trial_from))(workspace.grid_starts(line))

    def wanted_path(self, trial: StrokeTrial) -> Float[Array, "point 2"]:
        return jnp.stack([self._wanted_point(trial, step) for step in (0, trial.steps)])

    def _wanted_point(self, trial: StrokeTrial, step: ArrayLike) -> Point:
        drawn = trial.length_after(step)
        if self.profile == "bell":
            whole = trial.length_after(trial.steps)
            drawn -= whole * jnp.sin(trial.phase(step)) / (2 * jnp.pi)
        return self.body.hand_in(trial.posture) + self.heading_in(trial) * drawn

    def start(self, trial: StrokeTrial) -> tuple[BodyState, StrokeTally]:
        by_distance = self.fitness.sampling == "distance"
        line = LineTally.at(self.body.hand_in(trial.posture), by_distance=by_distance)
        tally = StrokeTally(line, rest.RestTally.empty(), jnp.zeros(()))
        return self.body.resting_in(trial.posture), tally

    def sense(
        self, trial: StrokeTrial, step: Array, state: BodyState, tally: StrokeTally
    ) -> Signals:
        signal = jnp.where(trial.timing.is_signalled(step), trial.level, 0)
        if self.profile == "bell":
            signal *= 1 - jnp.cos(trial.phase(step))
        start, heading = self.body.hand_in(trial.posture), self.heading_in(trial)
        right, up = self.body.hand(state) - start
        seen = up * heading[0] - right * heading[1]
        return self.sensors(state, start, line_error=seen, **self._signals(trial, signal))

    def observe(
        self,
        trial: StrokeTrial,
        step: Array,
        state: BodyState,
        signals: Signals,
        tally: StrokeTally,
    ) -> StrokeTally:
        hand, timing = self.body.hand(state), trial.timing
        return StrokeTally(
            tally.line.add(
                hand, self.heading_in(trial), step - timing.onset, timing.is_signalled(step)
            ),
            tally.rest.add(self._effort(signals), self.fitness.k, timing, step),
            tally.squared_distance + jnp.sum((hand - self._wanted_point(trial, step)) ** 2),
        )

    def score(self, trial: StrokeTrial, state: BodyState, tally: StrokeTally) -> Score:
        wanted_length = trial.length_after(trial.steps)
        divisor = jnp.maximum(wanted_length, LENGTH_PER_STEP)
        line = tally.line.line(divisor)
        rest_torque = tally.rest.rest_torque
        constants = self.fitness
        tracking_error = jnp.sqrt(tally.squared_distance / trial.steps + 1e-20)
        if constants.kind == "thesis":
            # A silent trial has no line to judge.
            quality = jnp.where(wanted_length > 0, line.quality(constants.k1, constants.k2), 1)
            fitness = tally.rest.psi(trial.steps) * quality
        else:
            # Without the false start, going half way at once and ignoring the signal pays well.
            false_start = length(tally.line.origin - self.body.hand_in(trial.posture))
            distance = tracking_error + false_start
            fitness = jnp.exp(-constants.tracking_loss(distance, line, wanted_length, rest_torque))
        end_error = length(self.body.hand(state) - self._wanted_point(trial, trial.steps)) / divisor
        travel = jnp.abs(self.body.posture(state) - trial.posture)
        metrics = line._asdict() | {
            "end_error": end_error,
            "tracking_error": tracking_error,
            "rest_torque": rest_torque,
            "shoulder_travel": travel[0],
            "elbow_travel": travel[1],
        }
        error = line.angle_error + (line.length_error + end_error) / 2 + 2 * rest_torque
        return Score(fitness, error, metrics)


def _reversed(module: Module) -> Module:
    """The module that pushes the other way: each motor's two neurons change places."""
    partner = np.arange(module.wiring.size)
    for _, neuron, antagonist, _ in module.wiring.outputs:
        if neuron is not None and antagonist is not None:
            partner[[neuron, antagonist]] = antagonist, neuron
    time_constants, biases, _, weights = module.network
    sources, targets = module.wiring.endpoints
    return module.with_numbers(
        weights=weights[partner[sources], partner[targets]],
        biases=biases[partner],
        time_constants=time_constants[partner],
    )


UP, DOWN, LEFT, RIGHT = (Stroke(direction=direction) for direction in DIRECTIONS)
