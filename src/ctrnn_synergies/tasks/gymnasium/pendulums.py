"""Balance one pole on a cart, or two."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from ctrnn_synergies import Encoding, Mjcf, Signals, settings
from ctrnn_synergies.tasks.gymnasium.task import PRESETS, GymnasiumTask, body_from, network_for


@settings
class InvertedPendulum(GymnasiumTask):
    env_id, presets = "InvertedPendulum-v5", PRESETS / "inverted_pendulum.toml"
    observation_size, reset_noise = 4, 0.01
    body: Mjcf = body_from("inverted_pendulum.xml")
    frame_skip: int = 2
    network: Encoding = network_for(0.04)

    def observation(self, signals: Signals) -> Array:
        return jnp.concatenate([signals["data.qpos"], signals["data.qvel"]])

    def ends_trial(self, signals: Signals) -> Array:
        return jnp.abs(signals["hinge.position"]) > 0.2

    def reward(self, signals: Signals) -> ArrayLike:
        return 1.0 - self.ends_trial(signals)


@settings
class InvertedDoublePendulum(GymnasiumTask):
    env_id, presets = "InvertedDoublePendulum-v5", PRESETS / "inverted_double_pendulum.toml"
    observation_size, reset_noise, has_normal_speeds = 9, 0.1, True
    body: Mjcf = body_from("inverted_double_pendulum.xml")
    frame_skip: int = 5
    network: Encoding = network_for(0.05)

    def observation(self, signals: Signals) -> Array:
        cart, angles = signals["data.qpos"][:1], signals["data.qpos"][1:]
        bounded = jnp.clip(
            jnp.append(signals["data.qvel"], signals["data.qfrc_constraint[0]"]), -10, 10
        )
        return jnp.concatenate([cart, jnp.sin(angles), jnp.cos(angles), bounded])

    def ends_trial(self, signals: Signals) -> Array:
        return signals["tip.site_position[2]"] <= 1

    def reward(self, signals: Signals) -> ArrayLike:
        (x, _, height), (lower, upper) = signals["tip.site_position"], signals["data.qvel"][1:]
        cost = 0.01 * x**2 + (height - 2) ** 2 + 1e-3 * lower**2 + 5e-3 * upper**2
        return 10.0 * ~self.ends_trial(signals) - cost
