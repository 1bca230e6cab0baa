"""Follow a point that wanders smoothly, given the offset from it and its velocity."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from ctrnn_synergies.bodies.body import BodyState
from ctrnn_synergies.configuration import NonNegative, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Wiring, layered
from ctrnn_synergies.rollout import Score
from ctrnn_synergies.tasks.arm import workspace
from ctrnn_synergies.tasks.arm.body import FULL_SPEED, Point, length
from ctrnn_synergies.tasks.arm.coordination import Coordination, TrialLength
from ctrnn_synergies.tasks.arm.task import DIRECTIONS, PRESETS, HiddenNeurons

SENSES = ("offset_x", "offset_y", "velocity_x", "velocity_y")
_CAPITAL = 0.5  # errors are shares of this, the height of a written capital
_OFFSET_GAIN = 4.0  # so that the offsets that matter are within the reach of a sensor's gain
_TEST_STEPS, _OUTLINE_POINTS = 600, 61
_WAIT, _EASING = 0.5, 0.35  # seconds, before the point moves and while it gathers speed
_FREQUENCIES, _WAVE_SPEED = (0.3, 2.0), 0.1  # radians a second, and each wave's top speed at most
_TEST_STARTS = workspace.Starts(min_radius=1.6, max_radius=3.1, min_angle=20.0, max_angle=160.0)


class TraceTrial(NamedTuple):
    """Each coordinate of the point is the sum of two sine waves."""

    start: Point
    amplitudes: Float[Array, "wave 2"]
    frequencies: Float[Array, "wave 2"]
    phases: Float[Array, "wave 2"]
    steps: Int[Array, ""]

    def point_at(self, time: ArrayLike) -> Point:
        moving = jnp.maximum(time - _WAIT, 0)
        angles = self.frequencies * moving**2 / (moving + _EASING) + self.phases
        return self.start + jnp.sum(self.amplitudes * (jnp.sin(angles) - jnp.sin(self.phases)), 0)


class TraceTally(NamedTuple):
    hand: Point
    point: Point
    distance: Float[Array, ""]  # summed over the steps
    ink: Float[Array, ""]
    wanted_ink: Float[Array, ""]


def seen(offset: Point, velocity: Point) -> dict[str, Array]:
    """What a network reads, given the point's velocity in units of a full signal's."""
    return dict(zip(SENSES, (*(_OFFSET_GAIN * offset), *velocity), strict=True))


def fitness_of(error: ArrayLike) -> Array:
    """Halving the error pays alike at any size, down to about a hundredth."""
    return -jnp.log(jnp.add(error, 0.01))


@settings
class Trace(Coordination):
    """A coordinator steers the four strokes. `error` is the pen's mean distance from the point.

    The network reads the velocity that the point will have `look_ahead` seconds later.
    """

    presets = PRESETS / "trace.toml"
    defining_settings = ("look_ahead",)
    success_threshold = 0.02
    comparison_budget = 6e7
    network: Encoding = Encoding()
    starts: workspace.Starts = _TEST_STARTS
    trials: TrialLength = TrialLength(min_steps=_TEST_STEPS, max_steps=_TEST_STEPS)
    hidden_neurons: HiddenNeurons = static(8)
    # The velocity that the network reads is that of so many seconds later, since the arm lags.
    look_ahead: NonNegative = 0.25

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(DIRECTIONS)

    @property
    def own_modules(self) -> dict[str, Wiring]:
        inputs = (*SENSES, *self.senses)
        return {"coordinator": layered(inputs, self.hidden_neurons, signals=self.needs)}

    def script(self, step: Array) -> Signals:
        raise InputError("trace has no fixed script, since each trial has another line.")

    def shaping_stages(self) -> list[dict[str, Any]]:
        success = float(fitness_of(2 * self.success_threshold))
        return [stage | {"success": success} for stage in super().shaping_stages()]

    def _trial(
        self, starts: workspace.Starts, key: PRNGKeyArray, number: Array, steps: ArrayLike
    ) -> TraceTrial:
        start_key, wave_key = jax.random.split(key)
        frequency, speed, phase = jax.random.uniform(wave_key, (3, 2, 2))
        frequency = _FREQUENCIES[0] + np.ptp(_FREQUENCIES) * frequency
        waves = _WAVE_SPEED * speed / frequency, frequency, 2 * jnp.pi * phase
        trial = TraceTrial(jnp.zeros(2), *waves, jnp.asarray(steps, jnp.int32))
        outline = self.wanted_path(trial)[::6]
        start = starts.point_where(start_key, number, lambda at: workspace.clearance(at + outline))
        return trial._replace(start=start)

    def training_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> TraceTrial:
        key, steps_key = jax.random.split(key)
        return self._trial(self.starts, key, number, self.trials.draw(steps_key))

    def test_trial(self, key: PRNGKeyArray, number: Int[Array, ""]) -> TraceTrial:
        return self._trial(_TEST_STARTS, key, number, _TEST_STEPS)

    def showcase(self) -> TraceTrial:
        keys = jax.random.split(jax.random.key(0), 16)
        return jax.jit(jax.vmap(self.test_trial))(keys, jnp.arange(len(keys)))

    def wanted_path(self, trial: TraceTrial) -> Float[Array, "point 2"]:
        steps = jnp.linspace(0, 1, _OUTLINE_POINTS) * trial.steps
        return jax.vmap(self.point_at, (None, 0))(trial, steps)

    def point_at(self, trial: TraceTrial, step: ArrayLike) -> Point:
        return trial.point_at(step * self.control_period)

    def start(self, trial: TraceTrial) -> tuple[BodyState, TraceTally]:
        state, zero = self.body.resting_in(self.body.posture_at(trial.start)), jnp.zeros(())
        return state, TraceTally(trial.start, trial.start, zero, zero, zero)

    def sense(self, trial: TraceTrial, step: Array, state: BodyState, tally: TraceTally) -> Signals:
        later = step * self.control_period + self.look_ahead
        _, velocity = jax.jvp(trial.point_at, (later,), (jnp.ones_like(later),))
        senses = seen(tally.point - tally.hand, velocity / FULL_SPEED)
        return self.sensors(state, tally.point, **senses)

    def observe(
        self, trial: TraceTrial, step: Array, state: BodyState, signals: Signals, tally: TraceTally
    ) -> TraceTally:
        hand, point = self.body.hand(state), self.point_at(trial, step + 1)
        return TraceTally(
            hand,
            point,
            tally.distance + length(hand - point),
            tally.ink + length(hand - tally.hand),
            tally.wanted_ink + length(point - tally.point),
        )

    def score(self, trial: TraceTrial, state: BodyState, tally: TraceTally) -> Score:
        error = tally.distance / trial.steps / _CAPITAL
        return Score(fitness_of(error), error, {"excess_ink": tally.ink / tally.wanted_ink - 1})
