"""Beer's visual agent: a disc that moves sideways, and sees falling objects along seven rays."""

import abc
from typing import Annotated

import jax
import jax.numpy as jnp
import pydantic
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from ctrnn_synergies.bodies.mjcf import NoBody
from ctrnn_synergies.configuration import Positive, settings, static
from ctrnn_synergies.networks.genome import Encoding
from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.networks.wiring import Wiring, layered
from ctrnn_synergies.rollout.reward_task import RewardTask, RewardTrial, World
from ctrnn_synergies.tasks.cognition import rays

TOP_SPEED, ARENA_HALF_WIDTH = 5.0, 200.0
CLEAR_MISS = 45.0  # a greater final distance earns no more
_STRATA = 8  # successive pairs of training trials come from different eighths of the range
NETWORK = Encoding(
    max_weight=16,
    max_bias=12,
    min_time_constant=1,
    max_time_constant=30,
    max_gain=3,
    initial_spread=0.1,
    centred_biases=True,
    state_noise=0,
    start_at_zero=True,
    outputs_after_update=True,
)


@settings
class VisualAgent(RewardTask):
    """What the tasks of catching and avoiding share. The world's `position` is the agent's.

    Seven sensory neurons feed the interneurons, which all connect and feed two motor neurons.
    """

    body = NoBody(dt=0.1)
    network = NETWORK
    defining_settings = ("fall_speed",)
    interneurons: Annotated[int, pydantic.Field(ge=1, le=1000)] = static(5)
    fall_speed: Positive = 3.0
    # A step lasts this many times `body.dt`. A stage can raise it, to make early generations cheap.
    step_factor: Positive = 1.0

    @abc.abstractmethod
    def _spread_out(self, key: PRNGKeyArray, catches: Array, place: Array) -> dict[str, Array]:
        """The values of a training trial of one kind, at a `place` from 0 to 1 in their range."""

    @abc.abstractmethod
    def _goal(self, signals: Signals) -> tuple[Array, Array, ArrayLike]:
        """Whether to catch the last object, how far away it is, and the distance of touching."""

    @property
    def wiring(self) -> Wiring:  # type: ignore[override]
        return layered(rays.NAMES, self.interneurons, signals=["rightward", "leftward"])

    @property
    def control_period(self) -> float:
        return self.step_factor * super().control_period

    def training_trial(self, key: PRNGKeyArray, number: Array) -> RewardTrial:
        """Where random trials happened to be mostly of one kind, a blind agent would win."""
        place_key, own_key = jax.random.split(jax.random.fold_in(key, 1))
        place = (number // 2 % _STRATA * 3 % _STRATA + jax.random.uniform(place_key)) / _STRATA
        values = self._spread_out(own_key, number % 2 == 0, place)
        return self.chosen_trial(self.test_trial(key, number), values)

    def test_trial(self, key: PRNGKeyArray, number: Array) -> RewardTrial:
        return super().training_trial(key, number)

    def _steps_to_fall(self, height: float) -> Array:
        # The margin keeps float32 from adding a step where the quotient is a whole number.
        return jnp.ceil(height / (self.fall_speed * self.control_period) - 1e-3).astype(jnp.int32)

    @property
    def longest_trial(self) -> int:
        return int(self.steps)

    def next_world(self, signals: Signals) -> World:
        speed = TOP_SPEED * (signals["rightward"] - signals["leftward"])
        position = signals["position"] + self.control_period * speed
        return {"position": jnp.clip(position, -ARENA_HALF_WIDTH, ARENA_HALF_WIDTH)}

    def final_reward(self, signals: Signals) -> ArrayLike:
        should_catch, distance, _ = self._goal(signals)
        miss = jnp.minimum(distance / CLEAR_MISS, 1)
        return jnp.where(should_catch, 1 - miss, miss)

    def final_metrics(self, signals: Signals) -> Signals:
        should_catch, distance, touching = self._goal(signals)
        return {
            "error": 1 - self.final_reward(signals),
            "correct": (distance < touching) == should_catch,
            "distance": distance,
            "position": signals["position"],
        }
