"""A coordinator signals two strokes at once, to draw a diagonal or an arc."""

import abc
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import NonNegative, settings, static
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.rollout import Score
from ctrnn_synergies.tasks.arm import workspace
from ctrnn_synergies.tasks.arm.body import Point, length
from ctrnn_synergies.tasks.arm.coordination import UNIT_STEPS, Coordination, TrialLength
from ctrnn_synergies.tasks.arm.line import LineTally
from ctrnn_synergies.tasks.arm.task import PRESETS

_TEST_STEPS = 2000


class ShapeTrial(NamedTuple):
    start: Point
    target: Point  # the shape's end
    steps: Int[Array, ""]


@settings
class _Shape(Coordination):
    """A figure that begins where the pen is, and ends one unit up and one unit to the side."""

    defining_settings = ("side",)
    side: Literal["left", "right"] = static("left")
    trials: TrialLength = TrialLength(min_steps=_TEST_STEPS, max_steps=_TEST_STEPS)

    @property
    def needs(self) -> tuple[str, ...]:
        return self.side, "up"

    @abc.abstractmethod
    def _leftward_outline(self) -> np.ndarray: ...

    @property
    def _mirror(self) -> np.ndarray:
        return np.array([1.0 if self.side == "left" else -1.0, 1.0])

    @property
    def outline(self) -> np.ndarray:
        """Points along the figure, relative to its start."""
        return self._leftward_outline() * self._mirror

    def trial_from(self, start: Point, steps: Any = _TEST_STEPS) -> ShapeTrial:
        return ShapeTrial(start, start + self.outline[-1], jnp.asarray(steps, jnp.int32))

    def _start(self, starts: workspace.Starts, key: PRNGKeyArray, number: Array) -> Point:
        return starts.point_where(key, number, lambda at: workspace.clearance(at + self.outline))

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> ShapeTrial:
        start_key, steps_key = jax.random.split(key)
        return self.trial_from(
            self._start(self.starts, start_key, number), self.trials.draw(steps_key)
        )

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> ShapeTrial:
        return self.trial_from(self._start(workspace.Starts(), key, number))

    def showcase(self) -> ShapeTrial:
        return jax.jit(jax.vmap(self.trial_from))(workspace.grid_starts(self.outline))

    def wanted_path(self, trial: ShapeTrial) -> Float[Array, "point 2"]:
        return trial.start + self.outline


@settings
class DiagonalFitness:
    """`thesis` is Lambda. `tracking` is exp(-error), which is not flat where Lambda is 0."""

    kind: Literal["thesis", "tracking"] = static("thesis")
    k1: NonNegative = 10.0
    k2: NonNegative = 100.0


@settings
class Diagonal(_Shape):
    """The thesis's C2: a diagonal of length sqrt(2), drawn with no sensory feedback.

    `fitness` holds the prices of its faults.
    """

    presets = PRESETS / "diagonal.toml"
    fitness: DiagonalFitness = DiagonalFitness()

    def _leftward_outline(self) -> np.ndarray:
        return np.linspace((0.0, 0.0), (-1.0, 1.0), 9)

    def script(self, step: Array) -> Signals:
        return dict.fromkeys(self.needs, step < UNIT_STEPS)

    def sense(self, trial: ShapeTrial, step: Array, state: BodyState, tally: LineTally) -> Signals:
        return {**super().sense(trial, step, state, tally), "target_distance": 0.0}

    def start(self, trial: ShapeTrial) -> tuple[BodyState, LineTally]:
        return self.body.resting_in(self.body.posture_at(trial.start)), LineTally.at(trial.start)

    def observe(
        self, trial: ShapeTrial, step: Array, state: BodyState, signals: Signals, tally: LineTally
    ) -> LineTally:
        heading = jnp.array(self.outline[-1] / np.sqrt(2))
        return tally.add(self.body.hand(state), heading, step, drawing=jnp.bool_(True))

    def score(self, trial: ShapeTrial, state: BodyState, tally: LineTally) -> Score:
        line, constants = tally.line(np.sqrt(2)), self.fitness
        end_error = length(self.body.hand(state) - trial.target) / np.sqrt(2)
        if constants.kind == "thesis":
            fitness = line.quality(constants.k1, constants.k2)
        else:
            crookedness = jnp.sqrt(line.variance + 1e-8)
            faults = constants.k1 * line.angle_error / 10 + constants.k2 * crookedness / 100
            fitness = jnp.exp(-end_error - faults)
        error = line.angle_error + (line.length_error + end_error) / 2
        return Score(fitness, error, line._asdict() | {"end_error": end_error})


class ArcTally(NamedTuple):
    hand: Point
    ink: Float[Array, ""]  # the length of the pen's path
    ink_times_distance: Float[Array, ""]


@settings
class Curve(_Shape):
    """Overlapping activation: a quarter circle of radius 1 that sets off upwards and bends.

    The target is the arc's end, so S1 tells the coordinator how far along it is.
    """

    presets = PRESETS / "curve.toml"

    def _leftward_outline(self) -> np.ndarray:
        return np.array([(np.cos(a) - 1, np.sin(a)) for a in np.linspace(0, np.pi / 2, 25)])

    def script(self, step: Array) -> Signals:
        turned = step / UNIT_STEPS
        on = turned < jnp.pi / 2
        return {"up": on * jnp.cos(turned), self.side: on * jnp.sin(turned)}

    def start(self, trial: ShapeTrial) -> tuple[BodyState, ArcTally]:
        state = self.body.resting_in(self.body.posture_at(trial.start))
        return state, ArcTally(trial.start, jnp.zeros(()), jnp.zeros(()))

    def observe(
        self, trial: ShapeTrial, step: Array, state: BodyState, signals: Signals, tally: ArcTally
    ) -> ArcTally:
        hand = self.body.hand(state)
        # Distance is averaged over the ink, so that standing on the arc earns nothing.
        ink = length(hand - tally.hand)
        distance = distance_from_arc((hand - trial.start) * self._mirror)
        return ArcTally(hand, tally.ink + ink, tally.ink_times_distance + ink * distance)

    def score(self, trial: ShapeTrial, state: BodyState, tally: ArcTally) -> Score:
        metrics = {
            "arc_distance": tally.ink_times_distance / tally.ink,
            "end_error": length(tally.hand - trial.target),
            "length_error": jnp.abs(tally.ink / (jnp.pi / 2) - 1),
        }
        error = metrics["arc_distance"] + (metrics["end_error"] + metrics["length_error"]) / 4
        return Score(jnp.exp(-error), error, metrics)


def distance_from_arc(offset: Point) -> Float[Array, ""]:
    """The distance from the leftward arc, of a point given relative to the arc's start."""
    from_centre = offset + jnp.array([1.0, 0.0])
    from_ends = jnp.minimum(length(offset), length(from_centre - jnp.array([0.0, 1.0])))
    return jnp.where((from_centre >= 0).all(), jnp.abs(length(from_centre) - 1), from_ends)
