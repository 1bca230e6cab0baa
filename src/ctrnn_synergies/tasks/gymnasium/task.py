"""What Gymnasium's tasks share: where the model comes from, the network, and the final score."""

import abc
import contextlib
import dataclasses
import functools
import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar

import jax
import mujoco
import numpy as np
import pydantic
from jaxtyping import Array, ArrayLike, PRNGKeyArray

from ctrnn_synergies import (
    BodyState,
    Controller,
    Encoding,
    InputError,
    Mjcf,
    RewardTask,
    Signals,
    Wiring,
    dense,
    settings,
    static,
)
from ctrnn_synergies.storage.policy_script import policy_of

PRESETS = Path(__file__).with_name("presets")
EPISODES = 20


@settings
class GymnasiumBody(Mjcf):
    float32_tolerance = 1e-5  # these robots weigh tens of kilograms, and a tighter one is noise


def body_from(file: str) -> Any:
    """A field whose default is one of Gymnasium's models, which is loaded once it is needed."""
    return dataclasses.field(default_factory=functools.partial(_load, file))


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """The cheetah's MJCF is deprecated, which MuJoCo would log in the user's working folder."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


@functools.cache
@_without_warnings()
def _load(file: str) -> Mjcf:
    package = importlib.util.find_spec("gymnasium")
    if package is None or package.origin is None:
        raise InputError(
            'Gymnasium\'s tasks need that package. In a clone: pip install ".[gymnasium]"'
        )
    assets = Path(package.origin).parent / "envs" / "mujoco" / "assets"
    return GymnasiumBody.from_file(assets / file, control_range="0..1")


def network_for(period: float) -> Encoding:
    """A CTRNN that starts out as a nearly linear policy with no lag, and outputs near zero."""
    return Encoding(
        max_weight=6.0,
        max_bias=6.0,
        min_time_constant=period,
        max_time_constant=100 * period,
        initial_spread=0.0,
        state_noise=0.0,
        centred_biases=True,
        outputs_after_update=True,
        scale_inputs=True,
    )


@settings
class GymnasiumTask(RewardTask):
    """Fitness is an episode's return. The network reads the signals `observation[i]`."""

    env_id: ClassVar[str]
    observation_size: ClassVar[int]
    # Gymnasium's noise at a reset: uniform on each position, and on each speed uniform or normal.
    reset_noise: ClassVar[float]
    has_normal_speeds: ClassVar[bool] = False

    steps: int = 1000
    sum_rewards: bool = True
    hidden_neurons: Annotated[int, pydantic.Field(ge=0, le=1000)] = static(4)

    @abc.abstractmethod
    def observation(self, signals: Signals) -> Array:
        """Gymnasium's observation, or as much of its beginning as the network reads."""

    @property
    def input_count(self) -> int:
        return self.observation_size

    @property
    def wiring(self) -> Wiring:  # type: ignore[override]
        return dense(_names(self.input_count), self.hidden_neurons, self.body.motors)

    def computed_signals(self, signals: Signals) -> dict[str, ArrayLike]:
        return dict(zip(_names(self.input_count), self.observation(signals), strict=True))

    def initial_state(self, key: PRNGKeyArray, state: BodyState) -> BodyState:
        place_key, speed_key = jax.random.split(key)
        offsets = jax.random.uniform(place_key, state.qpos.shape, float, -1, 1)
        speeds = jax.random.uniform(speed_key, state.qvel.shape, float, -1, 1)
        if self.has_normal_speeds:
            speeds = jax.random.normal(speed_key, state.qvel.shape)
        size = self.reset_noise
        return state._replace(qpos=state.qpos + size * offsets, qvel=state.qvel + size * speeds)

    def policy_inputs(self, controller: Controller) -> tuple[str, ...]:
        for name in sorted(controller.sensors - {*_names(self.observation_size)}):
            raise InputError(f"The network reads {name!r}, which Gymnasium's observation lacks.")
        return _names(self.observation_size)

    def further_scores(self, controller: Controller, seed: int) -> dict[str, Any]:
        """The exported policy's return in Gymnasium's own environment, as that is registered."""
        import gymnasium

        if controller.sensors - {*_names(self.observation_size)} or any(
            module.kind != "ctrnn" for module in controller.modules.values()
        ):
            return {}  # it cannot be exported
        policy, returns = policy_of(self, controller, seed), np.zeros(EPISODES)
        with _without_warnings():
            env = gymnasium.make(self.env_id)
        with env:
            for episode in range(EPISODES):
                (observation, _), is_over = env.reset(seed=seed * EPISODES + episode), False
                policy.reset()
                while not is_over:
                    observation, reward, has_ended, is_out_of_time, _ = env.step(
                        policy(observation)
                    )
                    returns[episode] += float(reward)
                    is_over = has_ended or is_out_of_time
        return {
            "gymnasium_return": float(returns.mean()),
            "gymnasium_return_sd": float(returns.std()),
        }


def _names(count: int) -> tuple[str, ...]:
    return tuple(f"observation[{place}]" for place in range(count))
