"""The robots that move in three dimensions."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from ctrnn_synergies import Encoding, Mjcf, Signals, settings, static
from ctrnn_synergies.tasks.gymnasium.runners import Upright
from ctrnn_synergies.tasks.gymnasium.task import PRESETS, body_from, network_for


@settings
class Spatial(Upright):
    hidden_positions = 2
    joint_count: ClassVar[int]  # of the positions and speeds, with which the observation begins
    # Whether the network also reads the hundreds of inertias and forces that follow them.
    full_observation: bool = static(False)

    def forces(self, signals: Signals) -> list[Array]:
        return []

    @property
    def input_count(self) -> int:
        return self.observation_size if self.full_observation else self.joint_count

    def observation(self, signals: Signals) -> Array:
        further = self.forces(signals) if self.full_observation else []
        return jnp.concatenate([super().observation(signals), *map(jnp.ravel, further)])


@settings
class Ant(Spatial):
    env_id, presets = "Ant-v5", PRESETS / "ant.toml"
    observation_size, joint_count = 105, 27
    reset_noise, has_normal_speeds, control_cost = 0.1, True, 0.5
    body: Mjcf = body_from("ant.xml")
    frame_skip: int = 5
    network: Encoding = network_for(0.05)

    def forces(self, signals: Signals) -> list[Array]:
        return [jnp.clip(signals["data.cfrc_ext"][1:], -1, 1)]

    def speed(self, signals: Signals) -> Array:
        moved = signals["torso.body_position[0]"] - signals["previous.torso.body_position[0]"]
        return moved / self.control_period

    def pay_for_moving(self, signals: Signals) -> ArrayLike:
        contact_cost = 5e-4 * jnp.sum(jnp.clip(signals["data.cfrc_ext"], -1, 1) ** 2)
        return super().pay_for_moving(signals) - contact_cost

    def is_healthy(self, signals: Signals) -> Array:
        height = signals["data.qpos"][2]
        return (height >= 0.2) & (height <= 1)


@settings
class Humanoid(Spatial):
    env_id, presets = "Humanoid-v5", PRESETS / "humanoid.toml"
    observation_size, joint_count = 348, 45
    reset_noise, control_cost, healthy_reward = 0.01, 0.1, 5.0
    body: Mjcf = body_from("humanoid.xml")
    frame_skip: int = 5
    network: Encoding = network_for(0.015)

    def forces(self, signals: Signals) -> list[Array]:
        inertias, speeds, contacts = (
            signals[f"data.{x}"][1:] for x in ("cinert", "cvel", "cfrc_ext")
        )
        return [inertias, speeds, signals["data.qfrc_actuator"][6:], contacts]

    def speed(self, signals: Signals) -> Array:
        moved = (signals["data.xipos"] - signals["previous.data.xipos"])[:, 0]
        masses = self.body.array("body_mass")
        return 1.25 * jnp.sum(masses * moved) / masses.sum() / self.control_period

    def pay_for_moving(self, signals: Signals) -> ArrayLike:
        impact_cost = jnp.minimum(5e-7 * jnp.sum(signals["data.cfrc_ext"] ** 2), 10)
        return super().pay_for_moving(signals) - impact_cost

    def is_healthy(self, signals: Signals) -> Array:
        height = signals["data.qpos"][2]
        return (height > 1) & (height < 2)


@settings
class HumanoidStandup(Humanoid):
    """It is paid for height in place of speed, and never falls."""

    env_id, presets = "HumanoidStandup-v5", PRESETS / "humanoid_standup.toml"
    healthy_reward = 1.0
    body: Mjcf = body_from("humanoidstandup.xml")

    def speed(self, signals: Signals) -> Array:
        return signals["data.qpos"][2] / self.body.timestep

    def is_healthy(self, signals: Signals) -> Array:
        return jnp.bool_(True)
