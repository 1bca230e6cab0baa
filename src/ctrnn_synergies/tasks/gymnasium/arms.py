"""Reach a target, or push an object to one."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from ctrnn_synergies import BodyState, Encoding, Mjcf, Signals, settings
from ctrnn_synergies.tasks.gymnasium.task import PRESETS, GymnasiumTask, body_from, network_for

_START_SPEED = 0.005


def _with_speeds(key: PRNGKeyArray, state: BodyState, joints: int) -> BodyState:
    speeds = jax.random.uniform(key, (joints,), float, -_START_SPEED, _START_SPEED)
    return state._replace(qvel=state.qvel.at[:joints].add(speeds))


@settings
class Reacher(GymnasiumTask):
    env_id, presets = "Reacher-v5", PRESETS / "reacher.toml"
    observation_size, reset_noise = 10, 0.1
    body: Mjcf = body_from("reacher.xml")
    steps: int = 50
    frame_skip: int = 2
    network: Encoding = network_for(0.02)

    def initial_state(self, key: PRNGKeyArray, state: BodyState) -> BodyState:
        arm_key, goal_key, speed_key = jax.random.split(key, 3)
        arm = state.qpos[:2] + jax.random.uniform(arm_key, (2,), float, -1, 1) * self.reset_noise
        goal = 0.2 * jax.random.ball(goal_key, 2)
        return _with_speeds(speed_key, state._replace(qpos=jnp.concatenate([arm, goal])), 2)

    def _miss(self, signals: Signals) -> Array:
        return signals["fingertip.body_position"] - signals["target.body_position"]

    def observation(self, signals: Signals) -> Array:
        angles, goal = jnp.split(signals["data.qpos"], 2)
        speeds, miss = signals["data.qvel"][:2], self._miss(signals)[:2]
        return jnp.concatenate([jnp.cos(angles), jnp.sin(angles), goal, speeds, miss])

    def reward(self, signals: Signals) -> ArrayLike:
        return -jnp.linalg.norm(self._miss(signals)) - jnp.sum(signals["data.ctrl"] ** 2)


@settings
class Pusher(GymnasiumTask):
    env_id, presets = "Pusher-v5", PRESETS / "pusher.toml"
    observation_size = 23
    body: Mjcf = body_from("pusher_v5.xml")
    steps: int = 100
    frame_skip: int = 5
    network: Encoding = network_for(0.05)

    def initial_state(self, key: PRNGKeyArray, state: BodyState) -> BodyState:
        place_key, speed_key = jax.random.split(key)
        # The first of many places that is not too near the goal. Each is, three times in eight.
        places = jax.random.uniform(
            place_key, (32, 2), float, jnp.array([-0.3, -0.2]), jnp.array([0, 0.2])
        )
        place = places[jnp.argmax(jnp.linalg.norm(places, axis=1) > 0.17)]
        qpos = state.qpos.at[-4:].set(jnp.append(place, jnp.zeros(2)))
        return _with_speeds(speed_key, state._replace(qpos=qpos), 7)

    def _places(self, signals: Signals) -> list[Array]:
        return [signals[f"{body}.body_position"] for body in ("tips_arm", "object", "goal")]

    def observation(self, signals: Signals) -> Array:
        return jnp.concatenate(
            [signals["data.qpos"][:7], signals["data.qvel"][:7], *self._places(signals)]
        )

    def reward(self, signals: Signals) -> ArrayLike:
        hand, thing, goal = self._places(signals)
        distances = jnp.linalg.norm(thing - goal) + 0.5 * jnp.linalg.norm(thing - hand)
        return -distances - 0.1 * jnp.sum(signals["data.ctrl"] ** 2)
