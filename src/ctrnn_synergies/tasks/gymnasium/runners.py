"""The planar robots, which are paid for speed along x."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from ctrnn_synergies import Encoding, Mjcf, Signals, settings
from ctrnn_synergies.configuration import NonNegative
from ctrnn_synergies.tasks.gymnasium.task import PRESETS, GymnasiumTask, body_from, network_for


@settings
class Runner(GymnasiumTask):
    hidden_positions: ClassVar[int] = 1  # the first positions, which the observation leaves out
    control_cost: ClassVar[float]

    def observation(self, signals: Signals) -> Array:
        return jnp.concatenate(
            [signals["data.qpos"][self.hidden_positions :], signals["data.qvel"]]
        )

    def speed(self, signals: Signals) -> Array:
        return (signals["data.qpos"][0] - signals["previous.data.qpos"][0]) / self.control_period

    def reward(self, signals: Signals) -> ArrayLike:
        return self.speed(signals) - self.control_cost * jnp.sum(signals["data.ctrl"] ** 2)


@settings
class Swimmer(Runner):
    env_id, presets = "Swimmer-v5", PRESETS / "swimmer.toml"
    observation_size, hidden_positions, reset_noise, control_cost = 8, 2, 0.1, 1e-4
    body: Mjcf = body_from("swimmer.xml")
    frame_skip: int = 4
    network: Encoding = network_for(0.04)


@settings
class HalfCheetah(Runner):
    env_id, presets = "HalfCheetah-v5", PRESETS / "half_cheetah.toml"
    observation_size, reset_noise, has_normal_speeds, control_cost = 17, 0.1, True, 0.1
    body: Mjcf = body_from("half_cheetah.xml")
    frame_skip: int = 5
    network: Encoding = network_for(0.05)


@settings
class Upright(Runner):
    """A runner that is also paid for each step until it falls. Its `error` is minus the return."""

    healthy_reward: ClassVar[float] = 1.0
    # The share of that pay which counts in training. In full, it makes standing still a trap.
    survival_share: NonNegative = 1.0

    def is_healthy(self, signals: Signals) -> Array:
        return jnp.bool_(True)

    def reward(self, signals: Signals) -> ArrayLike:
        survival = self.survival_share * self.healthy_reward * self.is_healthy(signals)
        return self.pay_for_moving(signals) + survival

    def pay_for_moving(self, signals: Signals) -> ArrayLike:
        return super().reward(signals)

    def metrics(self, signals: Signals) -> Signals:
        survival = self.healthy_reward * self.is_healthy(signals)
        return {
            "error": -(self.pay_for_moving(signals) + survival),
            "duration": self.control_period,
        }

    def ends_trial(self, signals: Signals) -> ArrayLike:
        return ~self.is_healthy(signals)


@settings
class Walker2d(Upright):
    env_id, presets = "Walker2d-v5", PRESETS / "walker2d.toml"
    observation_size, reset_noise, control_cost = 17, 0.005, 1e-3
    body: Mjcf = body_from("walker2d_v5.xml")
    frame_skip: int = 4
    network: Encoding = network_for(0.008)

    def observation(self, signals: Signals) -> Array:
        return jnp.concatenate([signals["data.qpos"][1:], jnp.clip(signals["data.qvel"], -10, 10)])

    def is_healthy(self, signals: Signals) -> Array:
        height, angle = signals["data.qpos"][1:3]
        return (height > 0.8) & (height < 2) & (jnp.abs(angle) < 1)


@settings
class Hopper(Walker2d):
    env_id, presets = "Hopper-v5", PRESETS / "hopper.toml"
    observation_size = 11
    body: Mjcf = body_from("hopper.xml")

    def is_healthy(self, signals: Signals) -> Array:
        positions, speeds = signals["data.qpos"], signals["data.qvel"]
        is_bounded = (jnp.abs(jnp.concatenate([positions[2:], speeds])) < 100).all()
        return is_bounded & (positions[1] > 0.7) & (jnp.abs(positions[2]) < 0.2)
