"""Stage two: a coordinator drives frozen synergies in turn, to go somewhere and draw there."""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import NonNegative, settings, static
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.rollout import Score
from ctrnn_synergies.tasks.arm import workspace
from ctrnn_synergies.tasks.arm.body import Point, length
from ctrnn_synergies.tasks.arm.coordination import UNIT_STEPS, Coordination, TrialLength
from ctrnn_synergies.tasks.arm.task import PRESETS

_TOP_RIGHT = workspace.Starts(max_angle=90.0)
_TEST_STEPS, _SCRIPTED_SWITCH = 7000, 4000
_MIN_DISTANCE = 0.5  # nearer targets would make the ratio S1(t0) / S1(0) meaningless
_STROKE = (0.0, 1.0)


class SequenceTrial(NamedTuple):
    start: Point
    target: Point  # where the stroke should begin
    steps: Int[Array, ""]


class SequenceTally(NamedTuple):
    landing: Point  # follows the hand until t0, the pen's first touch
    touched: Bool[Array, ""]
    lifted_again: Bool[Array, ""]


@settings
class SequenceFitness:
    """`thesis` is Gamma. `tracking` is exp(-error), which is not flat where Gamma is 0."""

    kind: Literal["thesis", "tracking"] = static("thesis")
    k_approach: NonNegative = 0.01  # `thesis`: the reward for approaching without drawing


@settings
class Sequence(Coordination):
    """The thesis's C1: carry the lifted pen to a target, put it down, and draw length 1 upwards.

    `fitness` holds the prices of its faults.
    """

    presets = PRESETS / "sequence.toml"
    starts: workspace.Starts = _TOP_RIGHT
    trials: TrialLength = TrialLength(min_steps=_TEST_STEPS, max_steps=_TEST_STEPS)
    fitness: SequenceFitness = SequenceFitness()

    @property
    def needs(self) -> tuple[str, ...]:
        return "position", "up"

    def script(self, step: Array) -> Signals:
        drawing = (step >= _SCRIPTED_SWITCH) & (step < _SCRIPTED_SWITCH + UNIT_STEPS)
        return {"position": step < _SCRIPTED_SWITCH, "up": drawing}

    def _trial(
        self, starts: workspace.Starts, key: PRNGKeyArray, number: Array, steps: Array
    ) -> SequenceTrial:
        start_key, target_key = jax.random.split(key)
        start = starts.point(start_key, number)

        def margin(target: Point) -> Array:
            room = workspace.room(target, jnp.array(_STROKE))
            return jnp.minimum(room - 1, length(target - start) - _MIN_DISTANCE)

        target = dataclasses.replace(starts, classes=1).point_where(target_key, number, margin)
        return SequenceTrial(start, target, steps)

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> SequenceTrial:
        place_key, steps_key = jax.random.split(key)
        return self._trial(self.starts, place_key, number, self.trials.draw(steps_key))

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> SequenceTrial:
        return self._trial(_TOP_RIGHT, key, number, jnp.int32(_TEST_STEPS))

    def showcase(self) -> SequenceTrial:
        keys = jax.random.split(jax.random.key(0), 8)
        return jax.jit(jax.vmap(self.test_trial))(keys, jnp.arange(len(keys)))

    def wanted_path(self, trial: SequenceTrial) -> Float[Array, "point 2"]:
        return jnp.stack([trial.target, trial.target + jnp.array(_STROKE)])

    def start(self, trial: SequenceTrial) -> tuple[BodyState, SequenceTally]:
        state = self.body.resting_in(self.body.posture_at(trial.start), pen_lifted=True)
        return state, SequenceTally(trial.start, jnp.bool_(False), jnp.bool_(False))

    def observe(
        self,
        trial: SequenceTrial,
        step: Array,
        state: BodyState,
        signals: Signals,
        tally: SequenceTally,
    ) -> SequenceTally:
        down = self.body.pen_is_down(state)
        return SequenceTally(
            jnp.where(tally.touched, tally.landing, self.body.hand(state)),
            tally.touched | down,
            tally.lifted_again | (tally.touched & ~down),
        )

    def score(self, trial: SequenceTrial, state: BodyState, tally: SequenceTally) -> Score:
        drawn = self.body.hand(state) - tally.landing
        ratio = length(tally.landing - trial.target) / length(trial.start - trial.target)
        length_error = jnp.abs(1 - drawn[1])
        metrics = {
            "distance_ratio": ratio,
            "length_error": length_error,
            "end_error": length(drawn - jnp.array(_STROKE)),
            "lifted_again": tally.lifted_again.astype(float),
        }
        error = ratio + (length_error + metrics["end_error"]) / 2 + metrics["lifted_again"]
        if self.fitness.kind == "thesis":
            approach = jnp.maximum(0, 1 - ratio)
            gamma = approach * (jnp.maximum(0, 1 - length_error) + self.fitness.k_approach)
            fitness = jnp.where(tally.lifted_again, gamma / 2, gamma)
        else:
            fitness = jnp.exp(-error - ratio)
        return Score(fitness, error, metrics)
